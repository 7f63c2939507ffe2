package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// makeTemp makes a sandbox's /tmp, somewhere outside its root.
func makeTemp(root string) (string, error) {
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		if _, inRoot := under(realPath(root), realPath(parent)); !inRoot {
			return os.MkdirTemp(parent, "baton-tmp-")
		}
	}
	return "", fmt.Errorf("every temporary folder is inside %s: use a narrower root", root)
}

// ensureTemp brings back a /tmp that a reboot or a cleaner removed. Its name is
// no secret by then, so another user may have put something there.
func ensureTemp(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of yours: remove it", dir)
	}
	return nil
}

// removeTree also removes read-only folders, such as those of Go's module cache.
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

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
