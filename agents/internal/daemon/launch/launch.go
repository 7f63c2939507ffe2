// Package launch starts programs under keepers. It works out what a keeper has to run on each
// provider and for each profile, and provides what that needs: a binary, folders and a socket.
//
// It knows nothing of turns, and never calls back into a sandbox. Planning and starting wait for
// providers and processes, so their callers hold no mutex.
package launch

import (
	"context"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/sshagent"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/mountns"
	"github.com/baton/baton/sandbox/workspace"
)

// Options configures a [Host].
type Options struct {
	Paths config.Paths
	// Executable is the baton binary that keepers, relays and hooks run.
	Executable string
	Log        *slog.Logger
	// Keepers is nil for real processes.
	Keepers Keepers
}

// A Host is what the launchers of all sandboxes share. It is safe for concurrent use.
type Host struct {
	Keepers
	Logins *sshagent.Logins

	paths      config.Paths
	executable string
	noGate     func() error
	guests     *guestListener
	// keeping is held while the binary is copied.
	keeping sync.Mutex
}

// NewHost returns the host of one supervisor. It also gives the programs of an earlier supervisor this one's binary.
func NewHost(opts Options) *Host {
	h := &Host{Keepers: opts.Keepers, paths: opts.Paths, executable: opts.Executable, guests: newGuestListener()}
	if h.Keepers == nil {
		h.Keepers = processes{opts.Executable, opts.Paths}
	}
	h.Logins, h.noGate = sshagent.Open(opts.Paths.SocketDir()), sync.OnceValue(h.Probe)
	if err := h.renewBinary(); err != nil {
		opts.Log.Error("running agents go on with the last supervisor's binary", "error", err)
	}
	return h
}

// NoGate returns why this host's programs can have no gates, if they cannot. The first call tries one.
func (h *Host) NoGate() error { return h.noGate() }

// A Launcher starts the programs of one sandbox. It is safe for concurrent use.
type Launcher struct {
	host    *Host
	sandbox string
	journal *journal.Journal

	lastEnv atomic.Pointer[[]string]
	// toldOfBinary means that the log says why no binary is kept.
	toldOfBinary atomic.Bool

	// mu guards sockets, and is held while a folder is made, so that none is made after Delete.
	mu sync.Mutex
	// sockets are the guests', by folder.
	sockets map[string]*net.UnixListener
}

// For returns the launcher of the named sandbox.
func (h *Host) For(sandbox string, journal *journal.Journal) *Launcher {
	return &Launcher{host: h, sandbox: sandbox, journal: journal, sockets: map[string]*net.UnixListener{}}
}

// A Request is a program to run, and all that decides how.
type Request struct {
	Sandbox ledger.Sandbox
	// Handle is the provider's handle on that sandbox.
	Handle sandbox.Sandbox
	// Agent is zero for the operator.
	Agent ledger.Agent
	// Pane is empty for a program that has none.
	Pane string
	// Gated means that its keeper has a gate of its own.
	Gated bool
	// Draft is the draft that it runs in, which for the operator is another's. Its keeper then shows that in place of a gate,
	// so it needs a namespace unless the draft is cooperative. Port is that agent's BATON_PORT.
	Draft *workspace.Draft
	Port  int

	// Command has its arguments, its caller's environment and its time-out.
	sandbox.Command
	Umask int
	// FromGuest means that the caller is inside a sandbox, and Terminal that the program's streams are its caller's terminal.
	FromGuest, Terminal bool
	// Awaited means that its caller waits for it to end, so that the caller's ssh agent lasts as long.
	Awaited bool

	// With a Profile, Args are only what is added to it. Task runs it headless, and Resume goes on with the agent's conversation.
	Profile, Task string
	Resume        bool
	// Unprompted means that the conversation to resume has had no prompt that baton knows of.
	Unprompted bool
}

// A Plan is a request that has passed its checks.
type Plan struct {
	Spec keeper.Spec
	// ReadOnly means that the program can never write the workspace.
	ReadOnly bool
	// Base is that of its profile, if it has one.
	Base profile.Base
	// agent is what the profile is to start, if baton's own binary does that.
	agent *profile.Launch
}

func (p *Plan) needsNamespace() bool { return p.Spec.Gate != "" || p.Spec.Draft != "" }

// Plan works out what a keeper has to run. It starts nothing.
func (l *Launcher) Plan(ctx context.Context, r Request) (plan Plan, err error) {
	o := order{Request: r}
	if r.Pane != "" {
		o.Env = profile.PaneEnv(o.Env)
	}
	if r.Sandbox.Can().Isolated {
		o.Env = l.host.Logins.Direct(o.Env)
	} else if !r.Awaited {
		o.Env = l.host.Logins.Following(o.Env) // A profile's own variables come later, and win.
	}
	if r.Profile != "" {
		if plan.agent, err = l.applyProfile(&o); err != nil {
			return Plan{}, err
		}
	}
	if plan.agent != nil {
		plan.Base = plan.agent.Profile.Base
	}
	if len(o.Args) == 0 {
		return Plan{}, wire.Invalid.With("no program is named: put one after --")
	}
	can := r.Sandbox.Can()
	o.neverWrites = can.Isolated && !r.Gated && r.Draft == nil && r.Agent.Mode == workspace.ReadOnly && !r.Agent.NoGate
	host, err := l.hostCommand(ctx, o)
	if err != nil {
		return Plan{}, err
	}
	plan.ReadOnly = o.neverWrites
	plan.Spec = keeper.Spec{
		Args: host.Args, Env: host.Env, Dir: host.Dir, Timeout: r.Timeout, Umask: r.Umask,
		Contained: can.Guests, Relayed: can.Remote || (can.Guests && o.relayedGuest()),
	}
	if r.Gated {
		plan.Spec.Gate = r.Sandbox.Root
	}
	if r.Draft != nil && r.Draft.Place().Cooperative == nil {
		plan.Spec.Draft, plan.Spec.Spared = r.Draft.Place().Dir, []string{l.host.paths.StateDir, l.host.paths.SocketDir()}
	}
	if plan.needsNamespace() {
		plan.Spec.AsOwn = mountns.RootsSSHConfigs(o.Env)
	}
	return plan, nil
}

// Start launches a keeper for a plan, and completes the plan's Spec. Without stdio the keeper makes a PTY.
// The program itself runs once the keeper has been given that Spec, and is told to start.
func (l *Launcher) Start(plan *Plan, stdio *keeper.Stdio) (Keeper, error) {
	if plan.agent != nil {
		file, err := l.writeLaunch(*plan.agent)
		if err != nil {
			return nil, err
		}
		plan.Spec.Args = append(plan.Spec.Args, file)
	}
	plan.Spec.OwnUmask = stdio != nil
	return l.host.Launch(keeper.Options{Stdio: stdio, Detached: stdio != nil, Gated: plan.needsNamespace()})
}

// LastEnv returns the environment of the latest launch from this host, for the command that notifies. It is never stored.
func (l *Launcher) LastEnv() []string {
	if env := l.lastEnv.Load(); env != nil {
		return l.host.Logins.Following(*env)
	}
	return nil
}

// AgentDir is where an agent's profile keeps its own files.
func (l *Launcher) AgentDir(agent string) string {
	return filepath.Join(l.host.paths.StateDir, "agents", l.sandbox, agent)
}

func (l *Launcher) makeDir(dir string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.makeDirLocked(dir)
}

// makeDirLocked refuses a launch that the sandbox's removal has overtaken, since nobody would delete what that makes.
func (l *Launcher) makeDirLocked(dir string) error {
	if err := l.journal.CheckNotRemoved(); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o700)
}

// Delete removes the agents' files of a sandbox that has been removed.
func (l *Launcher) Delete() error {
	l.CloseSockets()
	return os.RemoveAll(l.AgentDir(""))
}
