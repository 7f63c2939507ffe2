package hostfs

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// replaceFile writes name atomically. A zero Perm leaves the mode to the umask.
func replaceFile(ctx context.Context, dir *os.Root, name string, content io.Reader, opts sandbox.WriteOptions) (err error) {
	draft, initial := tree.DraftName(), fs.FileMode(0o666)
	if opts.Perm != 0 {
		initial = 0o600
	}
	file, link := createUnnamed(dir, initial)
	if file == nil {
		if file, err = dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, initial); err != nil {
			return err
		}
	}
	defer func() {
		file.Close()
		if err != nil {
			_ = dir.Remove(draft)
		}
	}()
	err = pour(ctx, file, content, opts.Perm)
	if err == nil && !opts.NoSync {
		err = file.Sync()
	}
	if err == nil && link != nil {
		err = link(draft)
	}
	if err == nil && !opts.ModTime.IsZero() {
		err = dir.Chtimes(draft, time.Time{}, opts.ModTime)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return dir.Rename(draft, name)
}

// pour gives a new file its content and, unless perm is zero, its permissions.
func pour(ctx context.Context, file *os.File, content io.Reader, perm fs.FileMode) error {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(struct{ io.Writer }{file}, Cancellable(ctx, content), buffer[:]); err != nil || perm == 0 {
		return err
	}
	return file.Chmod(perm)
}

const bufferSize = 128 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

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
