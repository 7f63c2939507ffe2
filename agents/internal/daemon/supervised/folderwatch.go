package supervised

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/sandbox/mountns"
)

// A mount goes with the folder that it was made on. So when a new folder takes the place of a
// gated one, or of any above it, the keepers are given their orders again, and mount anew.

// gitSettles is how long `git init` gets to make a repository of a new, empty .git.
const gitSettles = time.Second

// guardFolder begins to watch the way to the sandbox's gated folders.
func (g *gates) guardFolder() {
	if g.guarded || g.s.shared.Closing.Load() {
		return
	}
	g.guarded = true
	if err := g.s.shared.folders.watch(g, wayTo(g.s.Root)); err != nil {
		g.s.journal.Logf(control.EventFailure, "", "cannot watch the folder, so restart the agents' panes if you replace it: %v", err)
	}
}

// mountAnew repeats the orders to the gates.
func (g *gates) mountAnew() {
	if g.s.shared.Closing.Load() || g.s.journal.Removed() {
		return
	}
	g.guarded = false
	g.guardFolder()
	for _, p := range g.s.Programs.all {
		p.gate.stale = true
	}
	g.sync()
}

// wayTo lists root, its git folders, and every folder above those, from the top down.
func wayTo(root string) (way []string) {
	ends := append(mountns.GitFolders(root), root)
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

// A folderWatch serves all sandboxes with one watcher, since a user may have only so many. It has a mutex of its own.
type folderWatch struct {
	mu      sync.Mutex
	watcher *gate.Watcher // made at need
	ways    map[*gates][]string
}

// watch replaces the folders that are watched for a sandbox's gates.
func (w *folderWatch) watch(g *gates, way []string) error {
	watcher, err := w.setWay(g, way)
	if err != nil {
		return err
	}
	// The order is from the top down, so a folder that is not there yet is seen to come.
	for _, dir := range way {
		failed := watcher.Add(dir)
		// A folder such as /home may be neither readable nor the user's to change.
		foreign := errors.Is(failed, fs.ErrPermission) && unix.Access(dir, unix.W_OK) != nil
		if failed != nil && !foreign && !errors.Is(failed, fs.ErrNotExist) && !errors.Is(failed, unix.ENOTDIR) {
			err = fmt.Errorf("%s: %w", dir, failed)
		}
	}
	return err
}

func (w *folderWatch) setWay(g *gates, way []string) (_ *gate.Watcher, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher == nil {
		if w.watcher, err = gate.NewWatcher(w.changed); err != nil {
			return nil, err
		}
		w.ways = map[*gates][]string{}
	}
	w.ways[g] = way
	w.watcher.Keep(func(dir string) bool { return len(w.passing(dir)) > 0 })
	return w.watcher, nil
}

// passing returns the gates whose way leads through dir.
func (w *folderWatch) passing(dir string) (found []*gates) {
	for g, way := range w.ways {
		if slices.Contains(way, dir) {
			found = append(found, g)
		}
	}
	return found
}

func (w *folderWatch) changed(path string) {
	if filepath.Base(path) == ".git" {
		path = filepath.Dir(path)
		time.AfterFunc(gitSettles, func() { w.changed(path) })
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.passing(path) {
		go g.s.locked(g.mountAnew)()
	}
}

func (w *folderWatch) forget(g *gates) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.ways, g)
}

func (w *folderWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watcher != nil {
		w.watcher.Close()
	}
}
