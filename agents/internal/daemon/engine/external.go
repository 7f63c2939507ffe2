package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

const (
	// externalPrefix cannot begin a name of the user's.
	externalPrefix = "ext:"
	// registryPatience is for a registry whose owner may be stopped while it has the lock.
	registryPatience = time.Second
)

func isExternal(name string) bool { return strings.HasPrefix(name, externalPrefix) }

// An external is a sandbox that a Go program made with the local provider, in the
// caller's folder. The engine keeps nothing of it: its registry is the truth.
type external struct {
	sandbox.Info
	provider *local.Provider
}

func (x external) name() string { return externalPrefix + x.ID }

func (x external) describe() control.Sandbox {
	view := supervised.Describe(ledger.Sandbox{
		Name: x.name(), Setup: backend.Host(), Kind: control.SandboxExternal,
		Root: x.HostRoot, State: control.SandboxRunning, CreatedAt: x.CreatedAt,
	})
	if !x.ExpiresAt.IsZero() {
		view.ExpiresAt = &x.ExpiresAt
	}
	return view
}

// externals is where to look for the external sandboxes of one folder.
type externals struct {
	dir        string
	registries []registry
}

// A registry is a place where externals may be listed.
type registry struct {
	*local.Provider
	// shared means that programs in any folder use it.
	shared bool
}

// externals looks in the two registries that the local provider uses by default.
func (e *Engine) externals(ctx context.Context) externals {
	xs := externals{dir: supervised.OriginOf(ctx).Dir}
	if !filepath.IsAbs(xs.dir) {
		return xs
	}
	if own, err := local.New(local.Options{RootDir: xs.dir}); err == nil {
		xs.registries = append(xs.registries, registry{Provider: own})
	}
	sharedState := filepath.Join(e.paths.StateDir, "sandboxes", string(backend.Host().Provider))
	if shared, err := local.New(local.Options{StateDir: sharedState}); err == nil {
		xs.registries = append(xs.registries, registry{Provider: shared, shared: true})
	}
	return xs
}

// list passes over a registry that cannot be read, which is its owner's to report.
func (xs externals) list(ctx context.Context) (found []external) {
	for _, r := range xs.registries {
		if _, err := os.Lstat(r.RegistryFile()); err != nil {
			continue
		}
		patient, cancel := context.WithTimeout(ctx, registryPatience)
		infos, _ := r.List(patient)
		cancel()
		for _, info := range infos {
			if !r.shared || (filepath.IsAbs(info.Origin) && provision.Contains(xs.dir, info.Origin)) {
				found = append(found, external{info, r.Provider})
			}
		}
	}
	return found
}

func (xs externals) find(ctx context.Context, name string) (external, error) {
	for _, found := range xs.list(ctx) {
		if found.name() == name {
			return found, nil
		}
	}
	return external{}, wire.NotFound.Withf("no program has a sandbox %.60q in this folder: it may have ended; see `baton ls`", name)
}

func (xs externals) kill(ctx context.Context, name string) error {
	found, err := xs.find(ctx, name)
	if err != nil {
		return err
	}
	return found.provider.Kill(ctx, found.ID)
}

// watch keeps a list up to date until ctx ends, and calls changed when an external comes, goes or expires.
// Where the system has no file watches left, the first list stays.
func (xs externals) watch(ctx context.Context, changed func()) (current func() []external) {
	if len(xs.registries) == 0 {
		return func() []external { return nil }
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		found := xs.list(ctx)
		return func() []external { return found }
	}
	var latest atomic.Pointer[[]external]
	due := time.NewTimer(0)
	refresh := func() {
		for _, r := range xs.registries {
			watchTowards(watcher, r.RegistryFile())
		}
		found := xs.list(ctx)
		due.Stop()
		if len(found) > 0 {
			due.Reset(nextExpiry(found))
		}
		latest.Store(&found)
		changed()
	}
	refresh()
	go func() {
		defer watcher.Close()
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-watcher.Events:
				if slices.ContainsFunc(xs.registries, func(r registry) bool { return strings.HasPrefix(r.RegistryFile()+"/", event.Name+"/") }) {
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
	return func() []external { return *latest.Load() }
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
		waits[i] = time.Until(x.ExpiresAt)
		if x.ExpiresAt.IsZero() {
			waits[i] = x.TTL
		}
	}
	return max(slices.Min(waits), supervised.MinExpiryCheck)
}
