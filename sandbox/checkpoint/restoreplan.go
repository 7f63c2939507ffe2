package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/tree"
)

type action uint8

const (
	remove action = iota
	write
	chmod
	// enter runs the steps inside a folder, which it makes if need be, and sets its mode.
	enter
)

// A step is one thing to do to a name.
type step struct {
	name   string
	action action
	// fresh says that nothing has the name by then. Otherwise its mode is was.
	fresh bool
	was   fs.FileMode
	// size and modified are those of a file that is to be replaced or removed.
	size     int64
	modified time.Time
	from, to node
	inside   []step
}

// A restorer is one restore. It plans its steps from what is really there, trusting a checkpoint only for what it has checked, and then
// runs them.
type restorer struct {
	*Store
	files sandbox.FS
	// replica is set if the restore is one of a replica's, which can write large files.
	replica *storeReplica
	// shared is set for a delivery, and is then the same as files. Others may be writing those, so each file is swapped in, and only
	// if it is exactly as from records it.
	shared *hostfs.FS
	// left has the paths that stay as they are, and touched those that a step has been run on.
	left, touched []string
	// helpers bounds the new folders that are filled side by side, and noting guards left and touched meanwhile.
	helpers helperPool
	mu      sync.Mutex
	// task is that of the present pass over the files.
	task *task.Task
}

// inside plans a folder's content, and reports whether all that is in it now will go.
func (p *restorer) inside(ctx context.Context, at string, from, to node, exists bool) (steps []step, emptied bool, err error) {
	if from.kind == to.kind && from.sum == to.sum {
		return nil, false, nil
	}
	present := map[string]*sandbox.FileInfo{}
	if exists {
		infos, err := p.files.ReadDir(ctx, at)
		if errors.Is(err, fs.ErrPermission) {
			p.left = append(p.left, at)
			return nil, false, nil
		} else if err != nil {
			return nil, false, err
		}
		for i := range infos {
			present[infos[i].Name] = &infos[i]
		}
	}
	rows, err := align(ctx, p.children, from, to)
	if err != nil {
		return nil, false, err
	}
	// Removals go first: where case is ignored, a new name may be an old one.
	var later []step
	for name, row := range rows {
		a, b, inner := row[0], row[1], join(at, name)
		if a == b || b.masks(a) || (!a.recorded() && !b.recorded()) || p.skip[inner] {
			continue
		}
		p.task.Step()
		e := namePlan{restorer: p, at: inner, name: name, from: a, to: b, now: present[name]}
		if err := e.plan(ctx); err != nil {
			return nil, false, err
		}
		if e.now == nil {
			delete(present, name)
		}
		steps, later = append(steps, e.clearing...), append(later, e.making...)
	}
	return append(steps, later...), len(present) == 0, nil
}

// An namePlan is the plan for one name.
type namePlan struct {
	*restorer
	at, name string
	from, to node
	// now is what is there, and nil once that is to be removed.
	now              *sandbox.FileInfo
	clearing, making []step
}

func (e *namePlan) step(action action) step {
	st := step{name: e.name, action: action, from: e.from, to: e.to, fresh: e.now == nil}
	if e.now != nil {
		st.was, st.size, st.modified = e.now.Mode, e.now.Size, e.now.ModTime
	}
	return st
}

func (e *namePlan) leave() { e.left = append(e.left, e.at) }

func (e *namePlan) remove() { e.clearing, e.now = append(e.clearing, e.step(remove)), nil }

// plan fills in clearing, the steps that take away what is there now, and making, those that put to in its place.
func (e *namePlan) plan(ctx context.Context) (err error) {
	proceed := true
	large := e.from.kind == largeFile || e.to.kind == largeFile
	switch {
	case large && e.now != nil && e.now.Mode.IsRegular() && e.from.sameContent(e.to):
		if e.now.Mode.Perm() != e.to.perm {
			e.making = append(e.making, e.step(chmod))
		}
		return nil
	case large && e.replica == nil, e.shared != nil && e.disturbed():
		e.leave()
		return nil
	case e.now == nil:
	case !e.now.Mode.IsDir():
		proceed, err = e.clearLeaf(ctx)
	case e.to.kind != folder:
		proceed, err = e.clearFolder(ctx)
	}
	switch {
	case err != nil || !proceed:
		return err
	case e.to.leaf():
		e.making = append(e.making, e.step(write))
	case e.to.kind == folder:
		st := e.step(enter)
		st.inside, _, err = e.inside(ctx, e.at, only(e.from, e.now != nil), e.to, e.now != nil)
		e.making = append(e.making, st)
	}
	return err
}

// disturbed reports whether somebody has deleted what is to change, or has given it a mode of their own.
func (e *namePlan) disturbed() bool {
	if e.now == nil {
		return e.from.recorded() && e.to.recorded()
	}
	perm := e.now.Mode.Perm()
	return e.from.regular() && e.to.regular() && perm != e.from.perm && perm != e.to.perm
}

// clearLeaf decides about a file or link that is there now. It may be replaced only if it is still as from records it.
func (e *namePlan) clearLeaf(ctx context.Context) (proceed bool, err error) {
	found, err := e.identify(ctx, e.at, *e.now, e.from, e.to)
	switch {
	case err != nil:
		return false, err
	case found.sameLeaf(e.to):
		// It is written anew, since a new mode would reach every hard link to it.
		return e.to.regular() && e.now.Mode.Perm() != e.to.perm, nil
	case !found.sameLeaf(e.from):
		e.leave()
	default:
		if !e.to.leaf() {
			e.remove()
		}
		return true, nil
	}
	return false, nil
}

func (n node) sameLeaf(other node) bool {
	return n.sameContent(other) || (n.kind == link && other.kind == link && n.target == other.target)
}

// identify describes the file or link that is at a path, if it can be one of the candidates. One that is closed to us cannot.
func (p *restorer) identify(ctx context.Context, at string, now sandbox.FileInfo, candidates ...node) (node, error) {
	switch {
	case now.Mode&fs.ModeSymlink != 0:
		return node{kind: link, target: now.LinkTarget}, nil
	case !now.Mode.IsRegular() || !slices.ContainsFunc(candidates, func(n node) bool { return n.regular() && n.size == now.Size }):
		return node{}, nil
	case now.Size > max(maxHashed, p.maxFileSize) && p.replica != nil:
		return node{kind: largeFile, sum: p.replica.originalOf(stampSumAt(ctx, p.files, at))}, nil
	}
	content, err := p.files.Open(ctx, at)
	if inaccessible(err) {
		return node{}, nil
	} else if err != nil {
		return node{}, err
	}
	defer content.Close()
	s, _, err := tree.Digest(hostfs.Cancellable(ctx, content))
	return node{kind: file, sum: s}, err
}

// clearFolder takes what is recorded out of a folder, and removes it if that is all.
func (e *namePlan) clearFolder(ctx context.Context) (proceed bool, err error) {
	emptied := false
	if e.from.kind == folder {
		st := e.step(enter)
		st.to = node{perm: e.now.Mode.Perm()}
		if st.inside, emptied, err = e.inside(ctx, e.at, e.from, node{}, true); err != nil {
			return false, err
		}
		e.clearing = append(e.clearing, st)
	}
	if emptied {
		e.remove()
	} else if e.to.leaf() || e.from.leaf() {
		e.leave()
	} else if _, err := e.files.Lstat(ctx, join(e.at, ".git")); err == nil && e.to.kind == absent {
		e.left = append(e.left, join(e.at, ".git")) // The repository stays, without its files.
	}
	return emptied, nil
}
