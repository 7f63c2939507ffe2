// Package supervised is one sandbox as the supervisor keeps it: its agents, turns, programs, gates and panes.
// It has no lock on turns of its own: a running sandbox is a workspace, whose hooks it serves.
//
// Each [Sandbox] has one mutex, which all its parts share:
//
//   - Exported methods, timers and goroutines take it as they begin. Other functions run with it held, unless they say otherwise.
//   - It is let go only by the methods of its monitor: await, awaitEnded, sleep, aside and unlocked. Look again at any state after those.
//   - Whatever waits for a provider, a process, a checkpoint or a client does so in one of them.
//   - With it held, the disk is used only for the ledger and for single calls on local files: a hold, a socket, a status file, a watch.
//
// Only [Sandbox.Freeze] leads to two sandboxes' mutexes being held at once, and nothing that holds one calls the engine.
// What all sandboxes have in common is in [Shared].
package supervised

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// A Sandbox is a sandbox as the user knows it: a name that outlives stops and starts. It is safe for concurrent use.
type Sandbox struct {
	// These never change.
	Name string
	Kind control.SandboxKind
	// Root is empty if its files are not on this host. Source is set for a copy.
	Root, Source string

	Agents   Agents
	Drafts   Drafts
	Prompts  Prompts
	Comments Comments
	Turns    Turns
	Programs Programs
	Panes    Panes
	Tools    Tools
	Files    Files
	History  History

	shared   *Shared
	can      backend.Capabilities
	recorder *history.Recorder
	launcher *launch.Launcher
	alerts   *stall.Watcher
	// unrestored is nil unless the supervisor could not bring the sandbox back when it started.
	unrestored atomic.Pointer[Unrestored]

	// changing serializes the changes that wait for something: stop, start, attach and their like. It is taken
	// before the mutex. Requests for the turn do not take it, so they never wait behind those.
	changing sync.Mutex

	monitor
	stored ledger.Sandbox
	gates  gates
	live   *live // nil while it is stopped
	// call is set while a call has the sandbox.
	call *Call
}

// live is a sandbox's provider handle and workspace, from one start to the next stop.
type live struct {
	workspace *workspace.Workspace
	handle    sandbox.Sandbox
	// life is for its work in the background, and end ends that.
	life context.Context
	end  context.CancelFunc
	// problem is why its container cannot be reached.
	problem error
	// runaways counts the programs that may be running in that container although they should have ended.
	runaways int
	// elsewhere is when another program asked for the turn that it has on the folder, in Unix nanoseconds,
	// or zero if there is no such turn. A new value is news for the watchers.
	elsewhere atomic.Int64
}

// New returns a sandbox that does nothing until it is opened or restored. For a copy,
// original is the user's own folder that it comes from, by way of any other copies.
func (shared *Shared) New(stored ledger.Sandbox, original string) *Sandbox {
	s := &Sandbox{Name: stored.Name, Kind: stored.Kind, Root: stored.Root, Source: stored.Source}
	s.shared, s.can, s.stored = shared, stored.Can(), stored
	s.Agents = Agents{s: s}
	s.Drafts = Drafts{s: s}
	s.Prompts = Prompts{s: s, table: shared.ledger.Prompts(s.Name)}
	s.Comments = Comments{s: s, table: shared.ledger.Comments(s.Name)}
	s.Turns = Turns{s: s, open: map[*workspace.Turn]*liveTurn{}}
	s.Programs = Programs{s: s}
	s.Panes = Panes{s: s}
	s.Tools = Tools{s: s, sessions: map[string]*toolSession{}}
	s.Files = Files{s: s}
	s.History = History{s: s}
	s.gates = gates{s: s}

	s.journal = journal.New(s.Name, shared.ledger, shared.log, &shared.Changed)
	s.launcher = shared.host.For(s.Name, s.journal)
	s.recorder = history.New(history.Options{
		Sandbox: stored, Original: original, Paths: shared.provisioner.Paths, Ledger: shared.ledger, Journal: s.journal,
	})
	s.alerts = stall.NewWatcher(stall.WatcherOptions{
		Sandbox: s.Name, Journal: s.journal, Ledger: shared.ledger, ConfigFile: shared.provisioner.Paths.ConfigFile,
		Env: s.launcher.LastEnv, Closing: shared.Closing.Load,
	})
	return s
}

// Journal has the sandbox's events, and says when it changes and whether it has been removed. It needs no mutex.
func (s *Sandbox) Journal() *journal.Journal { return s.journal }

// Stored returns what the ledger has of the sandbox.
func (s *Sandbox) Stored() ledger.Sandbox {
	defer s.lock()()
	return s.stored
}

// Live reports whether the sandbox has a workspace.
func (s *Sandbox) Live() bool {
	defer s.lock()()
	return s.live != nil
}

// checkRunning refuses to begin something new in a sandbox that is not running.
func (s *Sandbox) checkRunning() error {
	switch {
	case s.shared.Closing.Load():
		return wire.ErrClosing
	case s.stored.State != control.SandboxRunning || s.live == nil:
		return s.notRunning(s.stored.State)
	}
	return nil
}

func (s *Sandbox) notRunning(state control.SandboxState) error {
	if s.Kind == control.SandboxCall {
		return wire.Refused.Withf("the call in %s has ended: make another with `baton call`", s.Name)
	}
	return wire.Refused.Withf("sandbox %s is %s: resume it with `baton start %[1]s`", s.Name, state)
}

// explain puts a provider's error in the user's terms.
func (s *Sandbox) explain(err error) error {
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
		return s.notRunning(control.SandboxExpired)
	case errors.Is(err, history.ErrStopped):
		return s.notRunning(s.stored.State)
	case s.can.Remote:
		return backend.Advise(err, s.Name)
	case backend.FolderAtFault(err, s.Root):
		return fmt.Errorf("%w: bring the folder back, or have `baton restore %s TURN` make it anew, with a turn from `baton turns %[2]s`",
			err, s.Name)
	}
	return err
}

// change runs one of the operations that changing serializes. It takes that, and then the mutex.
func (s *Sandbox) change(operation func() error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	defer s.lock()()
	if err := s.journal.CheckNotRemoved(); err != nil {
		return err
	}
	return operation()
}

// save stores a change before it takes effect.
func (s *Sandbox) save(edit func(*ledger.Sandbox)) error {
	if s.journal.Removed() {
		return nil
	}
	edited := s.stored
	edit(&edited)
	if err := s.shared.ledger.SaveSandbox(edited); err != nil {
		return err
	}
	s.stored = edited
	s.journal.Touch()
	return nil
}

func (s *Sandbox) saveState(state control.SandboxState) error {
	return s.save(func(stored *ledger.Sandbox) { stored.State = state })
}
