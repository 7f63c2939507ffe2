package hostfs

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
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
