// Package engine finds the supervisor's sandboxes, and does what concerns more than one:
// it makes, lists, forks, flushes and restores them. Each sandbox runs itself: see package supervised.
//
// The engine's mutex guards only its lists. Only [Engine.Freeze] holds it while it waits for a sandbox or the disk.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/external"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// An Engine is safe for concurrent use.
type Engine struct {
	// Host starts the programs of all sandboxes.
	Host *launch.Host

	paths       config.Paths
	log         *slog.Logger
	ledger      *ledger.Ledger
	provisioner provision.Provisioner
	shared      *supervised.Shared
	calls       calls
	// Externals are the sandboxes of other programs.
	Externals Externals
	// lost is the programs that the ledger did not know when the engine opened. The slice never changes.
	lost []*orphan
	// folderLookout runs lookAtFolders for as long as anybody watches the sandboxes.
	folderLookout sharedJob

	mu sync.Mutex
	// sandboxes is in order of age. It may still have some that have been removed.
	sandboxes []*supervised.Sandbox
	// making is the sandboxes that have claimed a name and a folder, and are not listed yet.
	making []*claim
	// offers has an entry for each sandbox in a container that has been offered an environment.
	offers map[*supervised.Sandbox]*offers
}

// Open loads the ledger, and adopts what an earlier supervisor left running.
func Open(ctx context.Context, opts launch.Options) (*Engine, error) {
	store, err := ledger.Open(ledger.File(opts.Paths))
	if errors.Is(err, ledger.ErrDamaged) {
		return nil, abandonLedger(opts.Paths, err)
	}
	if err != nil {
		return nil, err
	}
	e := &Engine{Host: launch.NewHost(opts), paths: opts.Paths, log: opts.Log, ledger: store, offers: map[*supervised.Sandbox]*offers{}}
	e.folderLookout.run = e.lookAtFolders
	e.provisioner.Paths = opts.Paths
	e.Externals = Externals{engine: e, executable: opts.Executable}
	e.calls = calls{
		engine: e, lifecycles: map[backend.Setup]callLifecycle{}, asking: map[string]int{},
		retaking: map[string]chan struct{}{}, inherited: map[string]*supervised.Call{},
	}
	if e.shared, err = supervised.NewShared(opts.Paths, store, e.Host, opts.Log); err == nil {
		err = e.restore(ctx)
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	e.provisioner.SweepCopies(ctx)
	for _, s := range e.all() {
		e.calls.resume(ctx, s, true)
	}
	return e, nil
}

// Shutdown ends every pane and command, and refuses new ones. Sandboxes stay
// running, and turns that were given or taken stay held.
func (e *Engine) Shutdown(ctx context.Context) error {
	e.shared.Closing.Store(true)
	var ending errgroup.Group
	ending.Go(func() error { return e.endOrphans(func(*orphan) bool { return true }) })
	for _, s := range e.all() {
		ending.Go(func() error { return s.Shutdown(ctx) })
	}
	if err := ending.Wait(); err != nil {
		return err
	}
	e.calls.finishing.Wait()
	return nil
}

// Close releases the ledger and what is left of the live state.
func (e *Engine) Close() error {
	e.Host.Guests().Close()
	e.Host.Logins.Close()
	for _, s := range e.all() {
		s.Close()
	}
	e.shared.Close()
	return e.ledger.Close()
}

// all returns the sandboxes, oldest first.
func (e *Engine) all() []*supervised.Sandbox {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.allLocked())
}

// withoutPaneHosts returns the sandboxes that the user knows as the supervisor's own, oldest first.
func (e *Engine) withoutPaneHosts() []*supervised.Sandbox {
	return slices.DeleteFunc(e.all(), isPaneHost)
}

func (e *Engine) allLocked() []*supervised.Sandbox {
	e.sandboxes = slices.DeleteFunc(e.sandboxes, func(s *supervised.Sandbox) bool { return s.Journal().Removed() })
	e.shared.Sandboxes.Store(int64(len(e.sandboxes)))
	return e.sandboxes
}

// newSandbox returns a sandbox that is not listed yet. For a copy of a copy, it finds the user's own folder that both come from.
func (e *Engine) newSandbox(stored ledger.Sandbox) *supervised.Sandbox {
	original := stored.Source
	for _, older := range slices.Backward(e.all()) {
		if original != "" && older.Kind == control.SandboxCopy && older.Root == original {
			original = older.Source
		}
	}
	return e.shared.New(stored, original)
}

func (e *Engine) add(s *supervised.Sandbox) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sandboxes = append(e.allLocked(), s)
	e.shared.Changed.Raise()
}

// lookUp returns the named sandbox, or nil. If that is unrestored, it is tried again first.
func (e *Engine) lookUp(name string) *supervised.Sandbox {
	for _, s := range e.all() {
		if s.Name == name {
			e.retry(s)
			return s
		}
	}
	return nil
}

// Find returns the named sandbox, if requests can be made of it.
func (e *Engine) Find(name string) (*supervised.Sandbox, error) {
	s := e.lookUp(name)
	if s == nil || external.IsName(name) {
		return nil, e.unknown(name)
	}
	if unrestored := s.Unrestored(); unrestored != nil {
		return nil, unrestored.Refusal
	}
	return s, nil
}

func (e *Engine) unknown(name string) error {
	if external.IsName(name) {
		return wire.Refused.Withf("%.80s is external: another program owns it, and makes its own turns; see `baton show %.80[1]s`", name)
	}
	if err := phrase.CheckName("a sandbox", name); err != nil && !strings.HasPrefix(name, callPrefix) {
		return err
	}
	var names []string
	for _, s := range e.withoutPaneHosts() {
		names = append(names, s.Name)
	}
	return wire.NotFound.Withf("no sandbox is named %s: %s", name, phrase.Known(names, "make it with `baton new "+name+"`"))
}

// Identify finds out who a process is. It refuses an agent that no sandbox follows, which would pass for the operator.
func (e *Engine) Identify(pid int) (supervised.Caller, error) {
	ancestors := proc.Ancestors(pid)
	above := func(o *orphan) bool { return o.isAgent() && slices.Contains(ancestors, o.KeeperPID) }
	for _, o := range e.orphans(above) {
		e.lookUp(o.sandbox) // That tries to restore it.
	}
	if len(e.orphans(above)) > 0 { // As with no supervisor, a hook then tells its keeper of a turn's end.
		return supervised.Caller{}, wire.NoServer.With("the supervisor has lost track of this agent: see `baton server status`")
	}
	return e.shared.Identify(ancestors), nil
}

// Providers tries each provider as a sandbox would that is made with env.
func (e *Engine) Providers(ctx context.Context, env []string) []control.Provider {
	return e.provisioner.Providers(ctx, env, supervised.OriginOf(ctx).Dir, func() bool { return e.Host.NoGate() == nil })
}

// RemakeSockets has the keepers and the guests' listeners make their sockets anew, where those are missing.
func (e *Engine) RemakeSockets() {
	for _, s := range e.all() {
		s.Programs.RemakeSockets()
	}
}
