package hostfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
)

// at resolves a path and runs one file call on it. It tries again if something in the path was replaced meanwhile.
func (h *FS) at(ctx context.Context, op, path string, opts resolveOptions, call func(place) error) error {
	err := errSwapped
	for try := 0; try < maxLinks && errors.Is(err, errSwapped); try++ {
		err = h.tryAt(ctx, path, opts, call)
	}
	return Failure(op, path, err)
}

func (h *FS) tryAt(ctx context.Context, path string, opts resolveOptions, call func(place) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if h.Use != nil {
		if err := h.Use(); err != nil {
			return err
		}
	}
	if near, ok := h.placeNear(ctx, path, opts); ok {
		return call(near)
	}
	resolved, err := h.resolve(path, opts)
	if err != nil {
		return err
	}
	defer resolved.dir.Close()
	return call(resolved)
}

// Failure gives an error its class, and the path as the caller wrote it.
func Failure(op, path string, err error) error {
	if err == nil {
		return nil
	}
	// The inner error names a host path or a temporary file; the caller knows neither.
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		err = sandbox.ErrNotDir
	case errors.Is(err, syscall.EISDIR):
		err = sandbox.ErrNotFile
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		err = sandbox.Unavailablef("%w: free some space, and try again", err)
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.ESTALE):
		err = sandbox.Unavailablef("%w", err)
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// Open implements [sandbox.FS].
func (h *FS) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	var file *os.File
	err := h.at(ctx, "read", path, resolveOptions{followLast: true}, func(at place) (err error) {
		file, err = at.openFile()
		return err
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

// WriteFile implements [sandbox.FS].
func (h *FS) WriteFile(ctx context.Context, path string, content io.Reader, opts sandbox.WriteOptions) error {
	return h.at(ctx, "write", path, resolveOptions{followLast: !opts.ReplaceLink, makeParents: true}, func(at place) error {
		if at.info != nil && at.info.Mode()&fs.ModeSymlink == 0 {
			if !at.info.Mode().IsRegular() {
				return sandbox.ErrNotFile
			}
			opts.Perm = cmp.Or(opts.Perm, at.info.Mode())
		}
		return replaceFile(ctx, at.dir, at.name, content, opts)
	})
}

// ReadDir implements [sandbox.FS].
func (h *FS) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	var listing []sandbox.FileInfo
	err := h.at(ctx, "list", path, resolveOptions{followLast: true}, func(at place) error {
		dir, err := at.openDir()
		if err != nil {
			return err
		}
		defer dir.Close()
		file, err := dir.Open(".")
		if err != nil {
			return err
		}
		defer file.Close()
		infos, err := file.Readdir(0)
		if err != nil {
			return err
		}
		root, _ := os.Stat(h.Root)
		state, _ := h.hidden()
		listing = make([]sandbox.FileInfo, 0, len(infos))
		for _, info := range infos {
			if !os.SameFile(info, state) && (info.Name() != PrivateDir || !os.SameFile(at.info, root)) {
				listing = append(listing, describe(place{dir: dir, name: info.Name(), info: info}))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listing, func(a, b sandbox.FileInfo) int { return strings.Compare(a.Name, b.Name) })
	return listing, nil
}

// Lstat implements [sandbox.FS].
func (h *FS) Lstat(ctx context.Context, path string) (info sandbox.FileInfo, err error) {
	err = h.at(ctx, "stat", path, resolveOptions{}, func(at place) error {
		if at.info == nil {
			return syscall.ENOENT
		}
		info = describe(at)
		return nil
	})
	return info, err
}

func describe(at place) sandbox.FileInfo {
	info := sandbox.FileInfo{Name: at.name, Mode: at.info.Mode(), Size: at.info.Size(), ModTime: at.info.ModTime()}
	if info.Mode&fs.ModeSymlink != 0 {
		info.LinkTarget, _ = at.dir.Readlink(at.name) // Empty if the link has just gone.
	}
	return info
}

// MkdirAll implements [sandbox.FS].
func (h *FS) MkdirAll(ctx context.Context, path string) error {
	return h.at(ctx, "mkdir", path, resolveOptions{followLast: true, makeParents: true}, func(at place) error {
		if at.info != nil && !at.info.IsDir() {
			return sandbox.ErrNotDir
		}
		return at.dir.MkdirAll(at.name, 0o777)
	})
}

// Chmod implements [sandbox.FS].
func (h *FS) Chmod(ctx context.Context, path string, perm fs.FileMode) error {
	return h.at(ctx, "chmod", path, resolveOptions{followLast: true}, func(at place) error { return at.dir.Chmod(at.name, perm) })
}

// Symlink implements [sandbox.FS].
func (h *FS) Symlink(ctx context.Context, target, path string) error {
	return h.at(ctx, "link", path, resolveOptions{makeParents: true}, func(at place) error {
		return at.dir.Symlink(target, at.name)
	})
}

// Remove implements [sandbox.FS].
func (h *FS) Remove(ctx context.Context, path string) error {
	return h.unlink(ctx, "remove", path, func(at place) error { return at.dir.Remove(at.name) })
}

// RemoveAll implements [sandbox.FS].
func (h *FS) RemoveAll(ctx context.Context, path string) error {
	return h.unlink(ctx, "remove", path, func(at place) error { return at.dir.RemoveAll(at.name) })
}

// Rename implements [sandbox.FS].
func (h *FS) Rename(ctx context.Context, from, to string) error {
	return h.unlink(ctx, "move", from, func(source place) error {
		return MoveFailure(h.at(ctx, "to", to, resolveOptions{makeParents: true}, func(target place) error {
			return move(ctx, source, target)
		}))
	})
}

// MoveFailure wraps the error about a Rename's target, so that [Failure] keeps the target's path in the message.
func MoveFailure(err error) error {
	if err == nil {
		return nil
	}
	return moveError{err}
}

type moveError struct{ err error }

func (e moveError) Error() string        { return e.err.Error() }
func (e moveError) Is(target error) bool { return errors.Is(e.err, target) }

// unlink runs a call that takes a path away. It refuses the top folder, and any that holds baton's own state.
func (h *FS) unlink(ctx context.Context, op, path string, call func(place) error) error {
	return h.at(ctx, op, path, resolveOptions{}, func(at place) error {
		switch {
		case at.info == nil:
			return syscall.ENOENT
		case at.name == ".":
			return fmt.Errorf("%w: it is the top folder", fs.ErrInvalid)
		case h.Hidden != "" && at.info.IsDir() && isAncestor(at.info, h.Hidden):
			return errState
		}
		return call(at)
	})
}

func move(ctx context.Context, source, target place) error {
	fromDir, err := source.dir.Open(".")
	if err != nil {
		return err
	}
	defer fromDir.Close()
	toDir, err := target.dir.Open(".")
	if err != nil {
		return err
	}
	defer toDir.Close()

	err = unix.Renameat(int(fromDir.Fd()), source.name, int(toDir.Fd()), target.name)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if !source.info.Mode().IsRegular() {
		return fmt.Errorf("%w: only a regular file can move between file systems", sandbox.ErrUnsupported)
	}
	file, err := source.openFile()
	if err != nil {
		return err
	}
	defer file.Close()
	if err := replaceFile(ctx, target.dir, target.name, file, sandbox.WriteOptions{Perm: source.info.Mode()}); err != nil {
		return err
	}
	if err := syncAndClose(target.dir.Open(".")); err != nil { // The new name must last before the old one goes.
		return err
	}
	return source.dir.Remove(source.name)
}
