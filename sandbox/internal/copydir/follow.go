package copydir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// Follow brings the copy of one path up to date: at is that path in both the host folder from and its copy, to. left is what Follow
// returned the last time, and scanned is the original as it is now. Whatever has been changed in the copy since left stays. It returns
// how it has left the copy even if it fails, and is safe to repeat.
func Follow(ctx context.Context, from, to, at string, left, scanned *Node) (*Node, error) {
	if Same(left, scanned) {
		return left, nil
	}
	top, err := openPair(os.OpenRoot, os.OpenRoot, from, to)
	if err != nil {
		return left, err
	}
	defer top.close()
	parent, err := top.enter(path.Dir(at))
	if err != nil {
		return left, unlessInaccessible(err)
	}
	defer parent.close()
	return parent.follow(ctx, path.Base(at), left, scanned)
}

// A pair is a folder and its copy, both open so that no link leads out of them. from is nil if the original has gone.
type pair struct{ from, to *os.Root }

func openPair(openFrom, openTo func(string) (*os.Root, error), from, to string) (p pair, err error) {
	if p.to, err = openTo(to); err == nil {
		p.from, _ = openFrom(from)
	}
	return p, err
}

func (p pair) enter(name string) (pair, error) {
	return openPair(func(name string) (*os.Root, error) {
		if p.from == nil {
			return nil, fs.ErrNotExist
		}
		return p.from.OpenRoot(name)
	}, p.to.OpenRoot, name, name)
}

func (p pair) close() {
	p.to.Close()
	if p.from != nil {
		p.from.Close()
	}
}

// look returns what the copy has at a name, without what is in it.
func (p pair) look(name string) *Node {
	info, err := p.to.Lstat(name)
	if err != nil {
		return nil
	}
	described := sandbox.FileInfo{Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime()}
	if info.Mode()&fs.ModeSymlink != 0 {
		described.LinkTarget, _ = p.to.Readlink(name) // Empty if the link has just gone.
	}
	return &Node{Look: lookOf(described)}
}

func (p pair) follow(ctx context.Context, name string, left, scanned *Node) (*Node, error) {
	if Same(left, scanned) || ctx.Err() != nil {
		return left, ctx.Err()
	}
	has := p.look(name)
	switch {
	case has.isDir() && scanned.isDir():
		return p.followInside(ctx, name, left, scanned)
	case has.isDir() && left.isDir():
		if rest, err := p.followInside(ctx, name, left, &Node{Look: left.Look}); err != nil {
			return rest, err
		}
		if emptied := p.to.Remove(name) == nil; !emptied { // It holds changes.
			return scanned, nil
		}
	case has == nil && left == nil:
	case has != nil && left != nil && has.Look == left.Look:
		if scanned == nil || !scanned.Mode.IsRegular() { // A file is replaced in one step.
			if err := p.to.Remove(name); err != nil {
				return left, unlessInaccessible(err)
			}
		}
	default: // The copy has been changed, or an interrupted call has brought it up to date.
		return scanned, nil
	}
	return p.create(ctx, name, scanned)
}

func (p pair) create(ctx context.Context, name string, scanned *Node) (_ *Node, err error) {
	switch {
	case scanned == nil:
		return nil, nil
	case scanned.isDir():
		if err = p.to.Mkdir(name, scanned.Mode.Perm()|0o700); err == nil {
			return p.followInside(ctx, name, nil, scanned)
		}
	case scanned.Mode.IsRegular():
		err = p.copyFile(name, scanned)
	default:
		err = p.to.Symlink(scanned.Target, name)
	}
	made := p.look(name)
	if made != nil && err == nil {
		made.Stamp = scanned.Stamp
	}
	return made, unlessInaccessible(err)
}

func (p pair) followInside(ctx context.Context, name string, left, scanned *Node) (*Node, error) {
	inner, err := p.enter(name)
	if err != nil {
		return left, unlessInaccessible(err)
	}
	defer inner.close()
	result := &Node{Look: scanned.Look, Inside: map[string]*Node{}}
	for _, name := range names(left, scanned) {
		node := left.inside()[name]
		if err == nil {
			node, err = inner.follow(ctx, name, node, scanned.Inside[name])
		}
		if node != nil {
			result.Inside[name] = node
		}
	}
	return result, err
}

func (p pair) copyFile(name string, scanned *Node) error {
	if p.from == nil {
		return fs.ErrNotExist
	}
	source, err := p.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // A FIFO may have taken its place.
	if err != nil {
		return errors.Join(err, fs.ErrNotExist)
	}
	defer source.Close()
	if info, err := source.Stat(); err != nil || !info.Mode().IsRegular() {
		return fs.ErrNotExist
	}
	staging := tree.StagingName()
	if !clone(source, p.to, staging) {
		err = pour(source, p.to, staging, scanned.Mode)
	}
	if err == nil { // Build tools compare these times.
		err = p.to.Chtimes(staging, time.Time{}, time.Unix(0, scanned.ModTime))
	}
	if err == nil {
		err = p.to.Rename(staging, name)
	}
	if err != nil {
		_ = p.to.Remove(staging)
	}
	return err
}

func pour(source *os.File, dir *os.Root, name string, perm fs.FileMode) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Chmod(perm), file.Close())
}
