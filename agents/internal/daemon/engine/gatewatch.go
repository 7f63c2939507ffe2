package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/gate"
)

// A mount goes with the folder that it was made on. So when a new folder takes the place of a
// gated one, or of any above it, the keepers are given their orders again, and mount anew.

// gitSettles is how long `git init` gets to make a repository of a new, empty .git.
const gitSettles = time.Second

// guardRootLocked begins to watch the way to a box's gated folders.
func (e *Engine) guardRootLocked(b *box) {
	if b.guarded != nil || e.closing {
		return
	}
	if err := e.watchWayLocked(b); err != nil {
		e.logLocked(b, control.EventFailure, "", "cannot watch the folder, so restart the agents' panes if you replace it: "+err.Error())
	}
}

func (e *Engine) watchWayLocked(b *box) (err error) {
	b.guarded = wayTo(b.Root)
	if e.parents == nil {
		if e.parents, err = gate.NewWatcher(e.pathChanged); err != nil {
			return err
		}
	}
	e.parents.Keep(func(dir string) bool {
		return slices.ContainsFunc(e.boxes, func(other *box) bool { return slices.Contains(other.guarded, dir) })
	})
	// The order is from the top down, so a folder that is not there yet is seen to come.
	for _, dir := range b.guarded {
		failed := e.parents.Add(dir)
		// A folder such as /home may be neither readable nor the user's to change.
		foreign := errors.Is(failed, fs.ErrPermission) && unix.Access(dir, unix.W_OK) != nil
		if failed != nil && !foreign && !errors.Is(failed, fs.ErrNotExist) && !errors.Is(failed, unix.ENOTDIR) {
			err = fmt.Errorf("%s: %w", dir, failed)
		}
	}
	return err
}

// wayTo lists root, its git folders, and every folder above those, from the top down.
func wayTo(root string) (way []string) {
	ends := append(gate.GitFolders(root), root)
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		ends = append(ends, resolved)
	}
	for _, dir := range ends {
		for ; !slices.Contains(way, dir); dir = filepath.Dir(dir) {
			way = append(way, dir)
		}
	}
	slices.Sort(way)
	return way
}

func (e *Engine) pathChanged(path string) {
	if filepath.Base(path) == ".git" {
		path = filepath.Dir(path)
		time.AfterFunc(gitSettles, func() { e.mountAnew(path) })
	}
	e.mountAnew(path)
}

// mountAnew repeats the orders to the gates of each box whose way leads through dir.
func (e *Engine) mountAnew(dir string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.boxes {
		if e.closing || !slices.Contains(b.guarded, dir) {
			continue
		}
		b.guarded = nil
		e.guardRootLocked(b)
		for _, p := range b.programs {
			p.gate.stale = true
		}
		e.syncGatesLocked(b)
	}
}
