package viewfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

func byName(a, b sandbox.FileInfo) int { return strings.Compare(a.Name, b.Name) }

// Open implements [sandbox.FS].
func (f *FS) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return read(ctx, f, "read", name, true, func(layer *hostfs.FS, e *entry) (io.ReadCloser, error) { return layer.Open(ctx, e.path) })
}

// Lstat implements [sandbox.FS].
func (f *FS) Lstat(ctx context.Context, name string) (sandbox.FileInfo, error) {
	return read(ctx, f, "stat", name, false, func(layer *hostfs.FS, e *entry) (sandbox.FileInfo, error) { return layer.Lstat(ctx, e.path) })
}

// WriteFile implements [sandbox.FS].
func (f *FS) WriteFile(ctx context.Context, name string, content io.Reader, opts sandbox.WriteOptions) error {
	return f.at(ctx, "write", name, !opts.ReplaceLink, func(e *entry) error {
		if e.layer == f.Checkout && !e.isLink() {
			if !e.info.Mode().IsRegular() {
				return sandbox.ErrNotFile
			}
			opts.Perm = cmp.Or(opts.Perm, e.info.Mode())
		}
		return f.put(ctx, e, func(layer *hostfs.FS) error { return layer.WriteFile(ctx, e.path, content, opts) })
	})
}

// MkdirAll implements [sandbox.FS].
func (f *FS) MkdirAll(ctx context.Context, name string) error {
	return f.at(ctx, "mkdir", name, true, func(e *entry) error {
		switch {
		case !e.overlaid:
			return f.Tree.MkdirAll(ctx, e.path)
		case e.info == nil:
			return f.copyUp(ctx, e)
		case !e.isDir():
			return sandbox.ErrNotDir
		}
		return nil
	})
}

// Chmod implements [sandbox.FS].
func (f *FS) Chmod(ctx context.Context, name string, perm fs.FileMode) error {
	return f.at(ctx, "chmod", name, true, func(e *entry) error {
		switch {
		case !e.overlaid:
			return f.Tree.Chmod(ctx, e.path, perm)
		case e.info == nil:
			return syscall.ENOENT
		}
		if err := f.copyUp(ctx, e); err != nil {
			return err
		}
		return f.Upper.Chmod(ctx, e.path, perm)
	})
}

// Symlink implements [sandbox.FS].
func (f *FS) Symlink(ctx context.Context, target, name string) error {
	return f.at(ctx, "link", name, false, func(e *entry) error {
		if e.layer == f.Checkout {
			return syscall.EEXIST
		}
		return f.put(ctx, e, func(layer *hostfs.FS) error { return layer.Symlink(ctx, target, e.path) })
	})
}

// Remove implements [sandbox.FS].
func (f *FS) Remove(ctx context.Context, name string) error {
	return f.at(ctx, "remove", name, false, func(e *entry) error {
		if !e.overlaid {
			return f.Tree.Remove(ctx, e.path)
		}
		if listing, _ := f.ReadDir(ctx, e.path); e.isDir() && len(listing) > 0 {
			return syscall.ENOTEMPTY
		}
		return f.remove(ctx, e)
	})
}

// RemoveAll implements [sandbox.FS]. The top of an overlay stays, empty.
func (f *FS) RemoveAll(ctx context.Context, name string) error {
	return f.at(ctx, "remove", name, false, func(e *entry) error { return f.remove(ctx, e) })
}

func (f *FS) remove(ctx context.Context, e *entry) error {
	switch {
	case !e.overlaid:
		return f.Tree.RemoveAll(ctx, e.path)
	case e.info == nil:
		return syscall.ENOENT
	case e.isOverlayTop():
		return f.each(ctx, e, func(name string) error { return f.remove(ctx, f.child(e, name)) })
	}
	err := f.copyUp(ctx, e.parent)
	if err == nil && e.layer == f.Upper {
		err = f.Upper.RemoveAll(ctx, e.path)
	}
	if err == nil && e.below {
		err = f.whiteOut(e.path)
	}
	return err
}

func (f *FS) each(ctx context.Context, dir *entry, visit func(name string) error) error {
	listing, err := f.ReadDir(ctx, dir.path)
	for _, info := range listing {
		if err == nil {
			err = visit(info.Name)
		}
	}
	return err
}

// Rename implements [sandbox.FS]. Into, out of or within an overlay it copies, as mv does there.
func (f *FS) Rename(ctx context.Context, from, to string) error {
	return f.at(ctx, "move", from, false, func(source *entry) error {
		target, err := f.resolve(to, false)
		switch {
		case err != nil:
			return hostfs.MoveFailure(hostfs.Failure("to", to, err))
		case !source.overlaid && !target.overlaid:
			return f.Tree.Rename(ctx, source.path, target.path)
		case source.path == target.path && source.info != nil:
			return nil
		case source.path == "." || strings.HasPrefix(target.path, source.path+"/"):
			return fmt.Errorf("%w: a folder cannot move into itself", fs.ErrInvalid)
		case source.isDir() && target.info != nil:
			return hostfs.MoveFailure(hostfs.Failure("to", to, syscall.EEXIST))
		}
		if err := f.copy(ctx, source.path, target.path); err != nil {
			return hostfs.MoveFailure(err)
		}
		return f.remove(ctx, source)
	})
}

func (f *FS) copy(ctx context.Context, from, to string) error {
	info, err := f.Lstat(ctx, from)
	switch {
	case err != nil:
		return err
	case info.Mode.IsDir():
		if err := f.MkdirAll(ctx, to); err != nil {
			return err
		}
		return f.each(ctx, &entry{path: from}, func(name string) error { return f.copy(ctx, path.Join(from, name), path.Join(to, name)) })
	case info.Mode&fs.ModeSymlink != 0:
		if err := f.Remove(ctx, to); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return f.Symlink(ctx, info.LinkTarget, to)
	}
	file, err := f.Open(ctx, from)
	if err != nil {
		return err
	}
	defer file.Close()
	return f.WriteFile(ctx, to, file, sandbox.WriteOptions{Perm: info.Mode, ModTime: info.ModTime, ReplaceLink: true})
}

// put makes something at a path, in the layer that takes its changes.
func (f *FS) put(ctx context.Context, e *entry, create func(*hostfs.FS) error) error {
	if !e.overlaid {
		return create(f.Tree)
	}
	err := f.copyUp(ctx, e.parent)
	if err == nil && e.whitedOut {
		err = f.Upper.Remove(ctx, e.path)
	}
	if err != nil {
		return err
	}
	if err = create(f.Upper); err != nil && e.whitedOut {
		return errors.Join(err, f.whiteOut(e.path))
	}
	return err
}

// copyUp copies a path up, as an overlay does before it changes one: the upper layer gets the checkout's file, or its folder without
// the content. If nothing is there, it makes an opaque folder.
func (f *FS) copyUp(ctx context.Context, e *entry) error {
	switch {
	case !e.overlaid || e.layer == f.Upper:
		return nil
	case e.info != nil && !e.isDir():
		return f.copy(ctx, e.path, e.path)
	}
	return f.put(ctx, e, func(layer *hostfs.FS) error {
		err := layer.MkdirAll(ctx, e.path)
		switch {
		case err != nil:
			return err
		case e.info != nil:
			return layer.Chmod(ctx, e.path, e.info.Mode().Perm())
		}
		return f.inUpper(e.path, makeOpaque)
	})
}

// whiteOut hides what the checkout has at a path, with a whiteout in the upper layer.
func (f *FS) whiteOut(at string) error {
	return f.inUpper(path.Dir(at), func(dir *os.File) error { return makeWhiteout(dir, path.Base(at)) })
}

func (f *FS) inUpper(at string, call func(dir *os.File) error) error {
	dir, err := os.OpenInRoot(f.Upper.Root, at)
	if err != nil {
		return err
	}
	defer dir.Close()
	return call(dir)
}
