// Package netfs tells whether a folder is on a network file system.
package netfs

import (
	"os"
	"path/filepath"
)

// Of names the network file system that a folder is on, or will be made on. It is empty for a local one, and where that cannot be told.
func Of(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir); err == nil {
			break
		}
	}
	return kind(dir)
}
