package hostfs

import (
	"context"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
)

// A cursor keeps the folder of its last file open, since resolving a path costs
// more than copying a small file. It takes one name at a time in that folder and
// follows no link there. Whatever is not that simple goes to FS.
type cursor struct {
	*FS
	dirPath string
	dir     *os.File
	fd      int
}

// Cursor returns a view that is faster for a short run of neighbouring files, on
// one goroutine. Others can see a new file while it is still being written.
func (h *FS) Cursor() (view sandbox.FS, done func()) {
	c := &cursor{FS: h}
	return c, c.leave
}

func (c *cursor) leave() {
	if c.dir != nil {
		c.dir.Close()
		c.dir = nil
	}
}

// enter opens the folder that a file is in, and returns the file's name.
func (c *cursor) enter(ctx context.Context, file string) (name string, ok bool) {
	dirPath, name := path.Split(file)
	if ctx.Err() != nil || path.IsAbs(file) || strings.EqualFold(name, PrivateDir) {
		return "", false
	}
	if c.dir != nil && c.dirPath == dirPath {
		return name, true
	}
	c.leave()
	dir, _, err := c.openFolder(ctx, "open", dirPath+".", resolveOptions{followLast: true})
	if err != nil {
		return "", false
	}
	c.dir, c.dirPath, c.fd = dir, dirPath, int(dir.Fd())
	return name, true
}

func (c *cursor) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if name, ok := c.enter(ctx, path); ok {
		dir := folder{fd: c.fd}
		if fd, err := dir.open(name, 0, unix.S_IFREG); err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
	}
	return c.FS.Open(ctx, path)
}

func (c *cursor) WriteFile(ctx context.Context, path string, content io.Reader, opts sandbox.WriteOptions) error {
	if name, ok := c.enter(ctx, path); ok && opts.NoSync && opts.Perm != 0 {
		// O_EXCL refuses a link too, and means that there is no old file that a failed write could spoil.
		if fd, err := unix.Openat(c.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600); err == nil {
			if err = c.fill(ctx, os.NewFile(uintptr(fd), name), content, opts); err != nil {
				_ = unix.Unlinkat(c.fd, name, 0)
			}
			return Failure("write", path, err)
		}
	}
	return c.FS.WriteFile(ctx, path, content, opts)
}

func (c *cursor) fill(ctx context.Context, file *os.File, content io.Reader, opts sandbox.WriteOptions) error {
	defer file.Close()
	if err := fillFile(ctx, file, content, opts.Perm); err != nil || opts.ModTime.IsZero() {
		return err
	}
	modified, err := unix.TimeToTimespec(opts.ModTime)
	if err != nil {
		return err
	}
	times := []unix.Timespec{unix.NsecToTimespec(time.Now().UnixNano()), modified}
	return unix.UtimesNanoAt(c.fd, file.Name(), times, unix.AT_SYMLINK_NOFOLLOW)
}
