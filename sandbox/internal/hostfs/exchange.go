package hostfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/tree"
)

// Exchange swaps two names in one folder, in one step where the file system can.
func (h *FS) Exchange(ctx context.Context, a, b string) error {
	return h.inFolder(ctx, a, b, func(dir int, a, b string) error {
		err := renameWithin(dir, a, b, true)
		if !lacksCall(err) {
			return err
		}
		spare := tree.StagingName()
		if err := unix.Linkat(dir, b, dir, spare, 0); err != nil {
			if err := unix.Renameat(dir, b, dir, spare); err != nil { // It has no hard links either.
				return err
			}
		}
		return errors.Join(unix.Renameat(dir, a, dir, b), unix.Renameat(dir, spare, dir, a))
	})
}

// RenameNew gives a file another name in its folder, and fails with [fs.ErrExist] if that is taken.
func (h *FS) RenameNew(ctx context.Context, from, to string) error {
	return h.inFolder(ctx, from, to, func(dir int, from, to string) error {
		err := renameWithin(dir, from, to, false)
		if !lacksCall(err) {
			return err
		}
		if unix.Fstatat(dir, to, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil {
			return fs.ErrExist
		}
		return unix.Renameat(dir, from, dir, to)
	})
}

// AwaitWriters waits a moment for the processes that have a file open for writing to close it, if that can be told.
func (h *FS) AwaitWriters(ctx context.Context, path string) {
	const patience = 250 * time.Millisecond
	_ = h.at(ctx, "read", path, resolveOptions{}, func(at place) error { // Whatever cannot be opened is not waited for.
		file, err := at.openFile()
		if err != nil {
			return err
		}
		defer file.Close()
		for until := time.Now().Add(patience); hasWriter(file) && time.Now().Before(until); {
			time.Sleep(time.Millisecond)
		}
		return nil
	})
}

// Append adds to the end of a file.
func (h *FS) Append(ctx context.Context, path string, content io.Reader) error {
	return h.at(ctx, "write", path, resolveOptions{}, func(at place) error {
		file, err := at.dir.OpenFile(at.name, os.O_WRONLY|os.O_APPEND|unix.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_, err = tree.Pour(file, content)
		return errors.Join(err, file.Close())
	})
}

func lacksCall(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

func (h *FS) inFolder(ctx context.Context, from, to string, rename func(dir int, from, to string) error) error {
	dir, _, err := h.openFolder(ctx, "write", path.Dir(to), resolveOptions{})
	if err != nil {
		return err
	}
	defer dir.Close()
	return Failure("write", to, rename(int(dir.Fd()), path.Base(from), path.Base(to)))
}
