// Package viewfs serves a draft's files as its programs see them, to a process that has none of their mounts.
// In an overlaid folder it reads and writes the layers as the kernel does, so either can go on from the other's work.
package viewfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// An FS is a draft's tree, with some of the checkout's folders laid in.
type FS struct {
	// Tree has all that is not overlaid, and the sandbox's /tmp. An overlaid folder has
	// the same path in Upper, which takes the changes, and in Checkout, which is only read.
	Tree, Upper, Checkout *hostfs.FS
	// Overlaid reports whether a path is the top of an overlay.
	Overlaid func(path string) bool
}

var _ sandbox.FS = (*FS)(nil)

// An entry is what the view has at a path that is free of links.
type entry struct {
	path   string
	parent *entry
	// layer has it, and info describes it. Both are nil if it is missing.
	layer *hostfs.FS
	info  fs.FileInfo
	// overlaid means that it is in an overlay, or the top of one.
	overlaid bool
	// merged means that it is a folder in which the checkout's entries show.
	merged bool
	// below means that the checkout has something here, and whitedOut that a whiteout hides that.
	below, whitedOut bool
}

func (e *entry) isDir() bool { return e.info != nil && e.info.IsDir() }

func (e *entry) isLink() bool { return e.info != nil && e.info.Mode()&fs.ModeSymlink != 0 }

func (e *entry) isOverlayTop() bool { return e.overlaid && !e.parent.overlaid }

// lstat leaves errors to the call that follows, which meets them again.
func lstat(layer *hostfs.FS, at string) fs.FileInfo {
	info, _ := os.Lstat(filepath.Join(layer.Root, at))
	return info
}

func (f *FS) child(dir *entry, name string) *entry {
	e := &entry{path: path.Join(dir.path, name), parent: dir, overlaid: dir.overlaid}
	if !dir.overlaid {
		if e.info = lstat(f.Tree, e.path); e.info != nil {
			e.layer = f.Tree
		}
		e.overlaid = e.isDir() && f.Overlaid(e.path)
		if !e.overlaid {
			return e
		}
	}
	var lower fs.FileInfo
	if dir.merged || !dir.overlaid {
		lower = lstat(f.Checkout, e.path)
	}
	e.below = lower != nil
	switch upper := lstat(f.Upper, e.path); {
	case upper != nil && IsWhiteout(upper.Mode()):
		e.whitedOut = true
	case upper != nil:
		e.layer, e.info = f.Upper, upper
		e.merged = upper.IsDir() && e.below && lower.IsDir() && !isOpaque(filepath.Join(f.Upper.Root, e.path))
	case e.below:
		e.layer, e.info, e.merged = f.Checkout, lower, lower.IsDir()
	}
	return e
}

// IsWhiteout reports whether a file of an upper layer stands for a deletion. An overlay can make no other device.
func IsWhiteout(mode fs.FileMode) bool { return mode&fs.ModeCharDevice != 0 }

// hostNames returns the host paths that stand for the view's top.
func (f *FS) hostNames() []string {
	return []string{f.Tree.Root, hostfs.RealPath(f.Tree.Root), f.Checkout.Root, hostfs.RealPath(f.Checkout.Root)}
}

// resolve follows a sandbox's path. For one in /tmp, which no draft changes, it returns an entry of Tree with no info.
func (f *FS) resolve(name string, followLast bool) (*entry, error) {
	var aliases []hostfs.Alias
	if path.IsAbs(name) {
		for _, top := range append(f.hostNames(), sandbox.WorkspaceDir) {
			aliases = append(aliases, hostfs.Alias{Name: top, Area: sandbox.WorkspaceDir})
		}
		for _, temp := range []string{f.Tree.Temp, sandbox.TempDir} {
			aliases = append(aliases, hostfs.Alias{Name: temp, Area: sandbox.TempDir})
		}
	}
	area, rel, err := hostfs.Locate(name, sandbox.WorkspaceDir, aliases)
	if err != nil {
		return nil, err
	}
	if area == sandbox.TempDir {
		return &entry{path: path.Join(area, rel)}, nil
	}
	route, dirs := hostfs.Route{Names: hostfs.Components(rel)}, []*entry{{path: ".", layer: f.Tree, info: lstat(f.Tree, ".")}}
	for {
		name, err := route.Next()
		if err != nil {
			return nil, err
		}
		dirs = dirs[:route.Depth+1]
		if name == "." {
			return dirs[route.Depth], nil
		}
		switch e, last := f.child(dirs[route.Depth], name), len(route.Names) == 0; {
		case e.isLink() && (followLast || !last):
			if err := f.follow(&route, e); err != nil {
				return nil, err
			}
		case last:
			return e, nil
		case e.info != nil && !e.isDir():
			return nil, sandbox.ErrNotDir
		default:
			dirs = append(dirs, e)
			route.Depth++
		}
	}
}

func (f *FS) follow(route *hostfs.Route, link *entry) error {
	target, err := os.Readlink(filepath.Join(link.layer.Root, link.path))
	if err != nil {
		return err
	}
	if f.Tree.Mounted {
		return route.Follow(path.Base(link.path), target, sandbox.WorkspaceDir)
	}
	return route.Follow(path.Base(link.path), target, f.hostNames()...)
}

// at runs one file call on what a path leads to.
func (f *FS) at(ctx context.Context, op, name string, followLast bool, call func(*entry) error) error {
	err := ctx.Err()
	if err == nil {
		var e *entry
		if e, err = f.resolve(name, followLast); err == nil {
			err = call(e)
		}
	}
	return hostfs.Failure(op, name, err)
}

// read runs a call on the layer that has a path.
func read[T any](ctx context.Context, f *FS, op, name string, followLast bool, call func(*hostfs.FS, *entry) (T, error)) (got T, _ error) {
	err := f.at(ctx, op, name, followLast, func(e *entry) (err error) {
		switch {
		case !e.overlaid:
			got, err = call(f.Tree, e)
		case e.layer == nil:
			err = syscall.ENOENT
		default:
			got, err = call(e.layer, e)
		}
		return err
	})
	return got, err
}

// ReadDir implements [sandbox.FS].
func (f *FS) ReadDir(ctx context.Context, name string) ([]sandbox.FileInfo, error) {
	return read(ctx, f, "list", name, true, func(layer *hostfs.FS, e *entry) ([]sandbox.FileInfo, error) {
		listing, err := layer.ReadDir(ctx, e.path)
		if err != nil || layer != f.Upper {
			return listing, err
		}
		if e.merged {
			lower, err := f.Checkout.ReadDir(ctx, e.path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			listing = append(listing, lower...)
			slices.SortStableFunc(listing, byName)
			listing = slices.CompactFunc(listing, func(a, b sandbox.FileInfo) bool { return a.Name == b.Name })
		}
		return slices.DeleteFunc(listing, func(info sandbox.FileInfo) bool { return IsWhiteout(info.Mode) }), nil
	})
}

// HostDir returns the host path of a folder, for a command that finds the workspace at root.
func (f *FS) HostDir(ctx context.Context, root, name string) (string, error) {
	return read(ctx, f, "run in", name, true, func(layer *hostfs.FS, e *entry) (string, error) {
		dir, err := layer.HostDir(ctx, e.path)
		if path.IsAbs(e.path) {
			return dir, err
		}
		return filepath.Join(root, e.path), err
	})
}

// OnHost returns where this process finds what a path of the workspace has, or "" if that is missing.
func (f *FS) OnHost(name string) string {
	e, err := f.resolve(name, false)
	if err != nil || e.layer == nil {
		return ""
	}
	return filepath.Join(e.layer.Root, e.path)
}
