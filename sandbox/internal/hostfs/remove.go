package hostfs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is os.RemoveAll that also removes read-only folders, such as those of Go's module cache.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports whatever stays in its way.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
