package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

// externalPrefix cannot begin a name of the user's.
const externalPrefix = "ext:"

func isExternal(name string) bool { return strings.HasPrefix(name, externalPrefix) }

// An external is a sandbox that a Go program made with the local provider, in the
// caller's folder. The engine keeps nothing of it: its registry is the truth.
type external struct {
	sandbox.Info
	provider *local.Provider
}

// A registry is a place where externals may be listed.
type registry struct {
	*local.Provider
	// shared means that programs in any folder use it.
	shared bool
}

// registries are the two that the local provider uses by default.
func (e *Engine) registries(dir string) (found []registry) {
	if !filepath.IsAbs(dir) {
		return nil
	}
	if own, err := local.New(local.Options{RootDir: dir}); err == nil {
		found = append(found, registry{Provider: own})
	}
	if shared, err := local.New(local.Options{StateDir: filepath.Join(e.opts.Paths.StateDir, "sandboxes", string(backend.Local))}); err == nil {
		found = append(found, registry{Provider: shared, shared: true})
	}
	return found
}

// externals passes over a registry that cannot be read, which is its owner's to report.
func (e *Engine) externals(ctx context.Context) (found []external) {
	dir := originOf(ctx).Dir
	for _, r := range e.registries(dir) {
		if _, err := os.Lstat(r.RegistryFile()); err != nil {
			continue
		}
		// Its owner may be stopped while it has the registry's lock.
		patient, cancel := context.WithTimeout(ctx, registryPatience)
		infos, _ := r.List(patient)
		cancel()
		for _, info := range infos {
			if !r.shared || (filepath.IsAbs(info.Origin) && contains(dir, info.Origin)) {
				found = append(found, external{info, r.Provider})
			}
		}
	}
	return found
}

const registryPatience = time.Second

func (e *Engine) findExternal(ctx context.Context, name string) (external, error) {
	for _, found := range e.externals(ctx) {
		if found.name() == name {
			return found, nil
		}
	}
	return external{}, wire.NotFound.With(fmt.Sprintf("no program has a sandbox %.60q in this folder: it may have ended; see `baton ls`", name))
}

func (e *Engine) killExternal(ctx context.Context, name string) error {
	found, err := e.findExternal(ctx, name)
	if err != nil {
		return err
	}
	return found.provider.Kill(ctx, found.ID)
}

func (x external) name() string { return externalPrefix + x.ID }

func (e *Engine) describeExternal(x external) control.Sandbox {
	view := e.describeBox(newBox(ledger.Sandbox{
		Name: x.name(), Setup: backend.Setup{Provider: backend.Local}, Kind: control.SandboxExternal, Root: x.HostRoot, State: control.SandboxRunning, CreatedAt: x.CreatedAt,
	}))
	if !x.ExpiresAt.IsZero() {
		view.ExpiresAt = &x.ExpiresAt
	}
	return view
}

// An externalWatch keeps one client's list of externals up to date.
type externalWatch struct {
	engine *Engine
	found  []external // guarded by the engine's mutex
}

func (w *externalWatch) current() []external {
	w.engine.mu.Lock()
	defer w.engine.mu.Unlock()
	return w.found
}

// watchExternals wakes the engine's watchers when one comes, goes or expires.
// Where the system has no file watches left, the first list stays.
func (e *Engine) watchExternals(ctx context.Context) *externalWatch {
	w := &externalWatch{engine: e}
	var files []string
	for _, r := range e.registries(originOf(ctx).Dir) {
		files = append(files, r.RegistryFile())
	}
	if len(files) == 0 {
		return w
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		w.found = e.externals(ctx)
		return w
	}
	due := time.NewTimer(0)
	refresh := func() {
		for _, file := range files {
			watchTowards(watcher, file)
		}
		found := e.externals(ctx)
		due.Stop()
		if len(found) > 0 {
			due.Reset(nextExpiry(found))
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		w.found = found
		e.changed.raise()
	}
	refresh()
	go func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-watcher.Events:
				if slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file+"/", event.Name+"/") }) {
					refresh()
				}
			case err := <-watcher.Errors:
				if errors.Is(err, fsnotify.ErrEventOverflow) {
					refresh()
				}
			case <-due.C:
				refresh()
			}
		}
	}()
	return w
}

// watchTowards watches the deepest folder that there is on the way to a file, and
// looks again afterwards, since the next may have been made meanwhile.
func watchTowards(watcher *fsnotify.Watcher, file string) {
	for watched := ""; ; {
		dir := filepath.Dir(file)
		for _, err := os.Stat(dir); err != nil && dir != "/"; _, err = os.Stat(dir) {
			dir = filepath.Dir(dir)
		}
		if dir == watched || watcher.Add(dir) != nil {
			return
		}
		watched = dir
	}
}

func nextExpiry(found []external) time.Duration {
	waits := make([]time.Duration, len(found))
	for i, x := range found {
		if waits[i] = time.Until(x.ExpiresAt); x.ExpiresAt.IsZero() {
			waits[i] = x.TTL
		}
	}
	return max(slices.Min(waits), minExpiryCheck)
}
