package hostfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// SyncFolder puts a folder's names and mode on the disk. Until then a power cut can take back a rename in it.
func (h *FS) SyncFolder(ctx context.Context, path string) error {
	dir, _, err := h.openFolder(ctx, "sync", path, resolveOptions{})
	if err != nil {
		return err
	}
	return Failure("sync", path, syncAndClose(dir, nil))
}

// Sync puts a host file, or the names in a host folder, on the disk.
func Sync(path string) error { return syncAndClose(os.Open(path)) }

// syncAndClose takes the results of opening a file or folder.
func syncAndClose(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) { // Some network file systems have no such call.
		return err
	}
	return nil
}

// makePrivateFolder is os.MkdirAll, for folders that must outlast a power cut.
func makePrivateFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makePrivateFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return Sync(parent)
}
