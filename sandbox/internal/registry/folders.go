package registry

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// The folders that the provider makes, and the only ones that it ever deletes.
const (
	tempPrefix = "baton-tmp-"
	rootPrefix = "baton-root-"
)

// makeTemp makes a sandbox's /tmp, somewhere outside its root.
func makeTemp(root string) (string, error) {
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		if _, inRoot := hostfs.Under(hostfs.RealPath(root), hostfs.RealPath(parent)); !inRoot {
			return os.MkdirTemp(parent, tempPrefix)
		}
	}
	return "", fmt.Errorf("every temporary folder is inside %s: use a narrower root", root)
}

// removeTree is os.RemoveAll that also removes read-only folders, such as those of Go's module cache.
func removeTree(dir string) error {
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
