// Package copydir keeps a copy of a folder up to date, except where the copy has been changed.
package copydir

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A Node is a file, link or folder. Nil is nothing.
type Node struct {
	Look
	// Stamp is the original's. In what [Follow] returns, Look is the copy's.
	Stamp  tree.Stamp
	Inside map[string]*Node
}

// A Look is what tells a copy from a file that has been written since. Of a folder it has only the mode.
type Look struct {
	Mode          fs.FileMode
	Size, ModTime int64
	Target        string
}

func lookOf(info sandbox.FileInfo) Look {
	switch {
	case info.Mode.IsDir():
		return Look{Mode: info.Mode}
	case info.Mode&fs.ModeSymlink != 0:
		return Look{Mode: fs.ModeSymlink, Target: info.LinkTarget}
	}
	return Look{Mode: info.Mode.Type() | info.Mode.Perm(), Size: info.Size, ModTime: info.ModTime.UnixNano()}
}

func (n *Node) isDir() bool { return n != nil && n.Mode.IsDir() }

func (n *Node) inside() map[string]*Node {
	if n == nil {
		return nil
	}
	return n.Inside
}

// Count returns how many names are in it, at any depth.
func (n *Node) Count() (count int) {
	for _, inner := range n.inside() {
		count += 1 + inner.Count()
	}
	return count
}

// Forget drops what is at a path in it.
func (n *Node) Forget(at string) {
	for _, name := range hostfs.Components(path.Dir(at)) {
		n = n.inside()[name]
	}
	delete(n.inside(), path.Base(at))
}

// Same reports whether two nodes stand for the same state of the original.
func Same(a, b *Node) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.isDir() && b.isDir():
		return maps.EqualFunc(a.Inside, b.Inside, Same)
	}
	return a.Stamp == b.Stamp && a.Mode.Type() == b.Mode.Type()
}

// Changes returns the outermost paths at which a scan of the copy differs from what Follow left. Both are nodes of the path at.
func Changes(at string, left, scanned *Node) (paths []string) {
	switch {
	case left == scanned:
	case left.isDir() && scanned.isDir():
		for _, name := range names(left, scanned) {
			paths = append(paths, Changes(path.Join(at, name), left.Inside[name], scanned.Inside[name])...)
		}
	case left == nil || scanned == nil || left.Look != scanned.Look:
		paths = []string{at}
	}
	return paths
}

func names(a, b *Node) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a.inside())), maps.Keys(b.inside()))
	slices.Sort(all)
	return slices.Compact(all)
}

// A Limit is how much a scan may find.
type Limit struct {
	Names int
	Bytes int64
}

// ErrLarge is the error of a scan that has stopped at its limit.
var ErrLarge = errors.New("the folder is large")

// Scan describes a folder, without its special files and what cannot be read. It returns nil if the path is no folder.
func Scan(ctx context.Context, files *hostfs.FS, at string, limit Limit) (*Node, error) {
	info, err := files.Lstat(ctx, at)
	if err != nil || !info.Mode.IsDir() {
		return nil, unlessInaccessible(err)
	}
	top := &Node{Look: lookOf(info)}
	folder, err := files.OpenFolder(ctx, at)
	if err == nil {
		err = top.fill(ctx, folder, &limit)
	}
	return top, unlessInaccessible(err)
}

// ScanFiles describes those of some paths that are files or links. It lists each of their folders once.
func ScanFiles(ctx context.Context, files *hostfs.FS, paths []string) (map[string]*Node, error) {
	wanted, folders, found := map[string]bool{}, map[string]bool{}, map[string]*Node{}
	for _, at := range paths {
		wanted[at], folders[path.Dir(at)] = true, true
	}
	for dir := range folders {
		folder, listing, err := tree.List(ctx, files, dir)
		if err == nil {
			folder.Close()
		} else if unlessInaccessible(err) != nil {
			return nil, err
		}
		for _, listed := range listing {
			if at := path.Join(dir, listed.Name); wanted[at] && listed.Mode.Type()&^fs.ModeSymlink == 0 {
				found[at] = &Node{Look: lookOf(listed.FileInfo), Stamp: listed.Stamp}
			}
		}
	}
	return found, nil
}

// fill closes the folder.
func (n *Node) fill(ctx context.Context, folder tree.Folder, left *Limit) error {
	defer folder.Close()
	listing, err := folder.List(ctx)
	if err != nil {
		return err
	}
	n.Inside = make(map[string]*Node, len(listing))
	for _, listed := range listing {
		inner := &Node{Look: lookOf(listed.FileInfo), Stamp: listed.Stamp}
		if inner.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 || tree.IsStaging(listed.Name) {
			continue
		}
		left.Names, left.Bytes = left.Names-1, left.Bytes-inner.Size
		if left.Names < 0 || left.Bytes < 0 {
			return ErrLarge
		}
		n.Inside[listed.Name] = inner
		if !inner.isDir() {
			continue
		}
		below, err := folder.Enter(ctx, listed.Name)
		if err == nil {
			err = inner.fill(ctx, below, left)
		}
		if unlessInaccessible(err) != nil {
			return err
		}
	}
	return nil
}

// unlessInaccessible drops the error for something that has gone, or is not ours to read.
func unlessInaccessible(err error) error {
	for _, unseen := range []error{fs.ErrNotExist, fs.ErrPermission, sandbox.ErrNotDir, sandbox.ErrOutside} {
		if errors.Is(err, unseen) {
			return nil
		}
	}
	return err
}
