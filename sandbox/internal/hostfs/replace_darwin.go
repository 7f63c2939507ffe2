package hostfs

import (
	"io/fs"
	"os"
)

// createUnnamed returns nil, since macOS has no files without names.
func createUnnamed(*os.Root, fs.FileMode) (file *os.File, link func(name string) error) {
	return nil, nil
}
