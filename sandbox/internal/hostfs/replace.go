package hostfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// replaceFile writes name atomically. A zero Perm leaves the mode to the umask. It does not use renameio,
// which always waits for the disk, and after a crash leaves a file that a walk would take for somebody's work.
func replaceFile(ctx context.Context, dir *os.Root, name string, content io.Reader, opts sandbox.WriteOptions) (err error) {
	staging, initial := tree.StagingName(), fs.FileMode(0o666)
	if opts.Perm != 0 {
		initial = 0o600
	}
	file, link := createUnnamed(dir, initial)
	if file == nil {
		if file, err = dir.OpenFile(staging, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial); err != nil {
			return err
		}
	}
	defer func() {
		file.Close()
		if err != nil {
			_ = dir.Remove(staging)
		}
	}()
	err = fillFile(ctx, file, content, opts.Perm)
	if err == nil && !opts.NoSync {
		err = file.Sync()
	}
	if err == nil && link != nil {
		err = link(staging)
	}
	if err == nil && !opts.ModTime.IsZero() {
		err = dir.Chtimes(staging, time.Time{}, opts.ModTime)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return dir.Rename(staging, name)
}

// fillFile gives a new file its content and, unless perm is zero, its permissions.
func fillFile(ctx context.Context, file *os.File, content io.Reader, perm fs.FileMode) error {
	if _, err := tree.Pour(file, Cancellable(ctx, content)); err != nil || perm == 0 {
		return err
	}
	return file.Chmod(perm)
}

// Cancellable returns a reader that fails once ctx has ended.
func Cancellable(ctx context.Context, reader io.Reader) io.Reader { return cancellable{ctx, reader} }

type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(p)
}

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
