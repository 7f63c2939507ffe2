package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// A box is a sandbox as the user knows it: a name that outlives stops and starts.
// Once it is listed, only ProviderID, HostCommands and State change.
type box struct {
	ledger.Sandbox

	// ops serializes the changes that wait for something: stop, start, attach and
	// their like. Requests for the turn do not take it, so they keep their order.
	ops sync.Mutex

	live     *live // nil once it has stopped
	agents   []*agent
	panes    []*tab
	programs []*program
	leases   map[*workspace.Turn]*lease

	history   history
	alerts    []control.Finding
	inherited inheritedSilence
	// unrestored is why the supervisor could not bring it back, and retryAfter when it may try again.
	unrestored error
	retryAfter time.Time
	// lastEnv is that of the latest launch, for the command that notifies. It is never stored.
	lastEnv  []string
	sessions map[string]*toolSession
	// call is set while a call has the box.
	call *call

	version int
	changed signal
	removed bool
	// guarded is the folders that are watched for its gates' sake, or nil.
	guarded []string
	// toldOfBinary means that its log says why no binary is kept for its agents.
	toldOfBinary bool
}

// live is a box's provider sandbox and workspace, from one start to the next stop.
type live struct {
	workspace *workspace.Workspace
	sandbox   sandbox.Sandbox
	// life is for its background work, and stopTending ends that.
	life        context.Context
	stopTending context.CancelFunc
	// sockets are the guests', by folder.
	sockets map[string]*net.UnixListener
	// problem is why its container cannot be reached, and strays counts the programs
	// that may be running there although they should have ended.
	problem error
	strays  int
}

func newBox(stored ledger.Sandbox) *box {
	return &box{Sandbox: stored, leases: map[*workspace.Turn]*lease{}, sessions: map[string]*toolSession{}, history: history{turnstile: make(chan struct{}, 1)}}
}

// workspaceOptions connect to the sandbox that a box has now.
func (e *Engine) workspaceOptions(stored ledger.Sandbox) (workspace.Options, error) {
	provider, err := e.provider(stored)
	spec := stored.Spec(stored.TTL)
	opts := workspace.Options{ID: stored.Name, Provider: provider, TTL: spec.TTL, Network: spec.Network, Resources: spec.Resources, SandboxID: stored.ProviderID}
	if stored.Kind == control.SandboxCopy {
		opts.Seed, opts.SyncFile = stored.Source, e.syncFile(stored.ProviderID)
	}
	return opts, err
}

func (e *Engine) find(name string) (*box, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.findLocked(name)
}

func (e *Engine) findLocked(name string) (*box, error) {
	if b := e.lookUpLocked(name); b != nil {
		if b.unrestored != nil {
			return nil, b.refusal()
		}
		return b, nil
	}
	var names []string
	for _, b := range e.boxes {
		names = append(names, b.Name)
	}
	if isExternal(name) {
		return nil, wire.Refused.With(fmt.Sprintf(
			"%s is external: another program owns it, so use only `baton show`, `file ls`, `file get` and `stop` on it", name))
	}
	if err := checkName("a sandbox", name); err != nil && !strings.HasPrefix(name, callPrefix) {
		return nil, err
	}
	return nil, wire.NotFound.With(fmt.Sprintf("no sandbox is named %s: %s", name, known(names, "make it with `baton new "+name+"`")))
}

// findRunningLocked finds a sandbox in which something new may begin.
func (e *Engine) findRunningLocked(name string) (*box, error) {
	b, err := e.findLocked(name)
	switch {
	case err != nil:
		return nil, err
	case e.closing:
		return nil, errClosing
	case b.State != control.SandboxRunning || b.live == nil:
		return nil, b.notRunning(b.State)
	}
	return b, nil
}

func (b *box) notRunning(state control.SandboxState) error {
	if b.Kind == control.SandboxCall {
		return wire.Refused.With(fmt.Sprintf("the call in %s has ended: make another with `baton call`", b.Name))
	}
	return wire.Refused.With(fmt.Sprintf("sandbox %s is %s: resume it with `baton start %[1]s`", b.Name, state))
}

// explain puts a provider's error in the user's terms.
func (b *box) explain(err error) error {
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
		return b.notRunning(control.SandboxExpired)
	case b.Provider.Remote():
		return backend.Advise(err, b.Name)
	case errors.Is(err, sandbox.ErrUnavailable) && b.Provider.Isolated() && !strings.Contains(err.Error(), b.Root):
	case errors.Is(err, sandbox.ErrUnavailable):
		return fmt.Errorf("%w: bring the folder back, or have `baton restore %s TURN` make it anew, with a turn from `baton turns %[2]s`",
			err, b.Name)
	}
	return err
}

// change runs one of the operations that box.ops serializes.
func (e *Engine) change(name string, operation func(*box) error) error {
	b, err := e.find(name)
	if err != nil {
		return err
	}
	b.ops.Lock()
	defer b.ops.Unlock()
	if current, err := e.find(name); err != nil || current != b {
		return wire.NotFound.With(fmt.Sprintf("sandbox %s was removed meanwhile", name))
	}
	return operation(b)
}

// saveLocked stores a change before it takes effect.
func (e *Engine) saveLocked(b *box, edit func(*ledger.Sandbox)) error {
	if b.removed {
		return nil
	}
	edited := b.Sandbox
	edit(&edited)
	if err := e.ledger.SaveSandbox(edited); err != nil {
		return err
	}
	b.ProviderID, b.HostCommands, b.State = edited.ProviderID, edited.HostCommands, edited.State
	e.touchLocked(b)
	return nil
}

// connectLocked makes the workspace for a box whose provider sandbox is live.
func (e *Engine) connectLocked(ctx context.Context, b *box) error {
	opts, err := e.workspaceOptions(b.Sandbox)
	if err != nil {
		return err
	}
	opts.Hooks = e.hooks(b)
	ws, err := workspace.New(opts)
	if err != nil {
		return err
	}
	if err := ws.Start(ctx); err != nil {
		return err
	}
	sb, err := ws.Sandbox()
	for _, a := range b.agents {
		if a.handle = workspace.NewAgent(a.Name); err == nil && !a.Detached {
			err = ws.Attach(ctx, a.handle, a.Mode)
		}
	}
	if err != nil {
		return err
	}
	tending, stop := context.WithCancel(context.WithoutCancel(ctx))
	b.live = &live{workspace: ws, sandbox: sb, life: tending, stopTending: stop, sockets: map[string]*net.UnixListener{}}
	if remote, is := sb.(sandbox.Remote); is {
		go e.watchContainer(b, b.live, remote)
	}
	go e.tend(tending, b, ws, sb)
	go e.watchForStalls(tending, b)
	go e.keepKeepersAwake(tending, b)
	return nil
}

func (e *Engine) disconnectLocked(b *box) {
	if b.live != nil {
		b.live.stopTending()
		b.live.closeSockets()
		b.live, b.alerts = nil, nil
		e.touchLocked(b)
	}
}
