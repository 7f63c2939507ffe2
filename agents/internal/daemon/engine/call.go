package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// callPrefix cannot begin a name of the user's.
	callPrefix = "call:"
	// callAgent holds the turn in a call's sandbox.
	callAgent = "caller"
	// callTTL matters only after a crash, since a call holds its sandbox.
	callTTL  = time.Hour
	maxLabel = 24
)

// calls is the engine's part in calls. Engine.mu guards the maps.
type calls struct {
	lifecycles map[backend.Setup]callLifecycle
	// asking counts, by name, the calls that are still to get their sandbox.
	asking map[string]int
	// finishing counts the calls that have yet to take their snapshots.
	finishing sync.WaitGroup
}

type callLifecycle struct {
	*lifecycle.Middleware
	files *lifecycle.FS
}

// A call is one command's hold on a key's sandbox. Its box lasts as long, and
// longer if the cleanup fails, so that the failure stays in sight.
type call struct {
	// release is the second half of the middleware.
	release func()
	// troubles is read once done is closed.
	troubles []lifecycle.Event
	done     chan struct{}
}

// Call runs the command of a client's keeper in its key's sandbox. It returns once
// that is saved, but neither the command nor the saving depends on this request.
func (e *Engine) Call(ctx context.Context, key control.CallKey, asked wire.Run, send func(wire.RunNews) error) error {
	c := e.findCall(asked.Keeper)
	if c == nil && asked.Resume {
		return nil
	}
	if c == nil {
		var err error
		if c, err = e.beginCall(ctx, key, asked, send); err != nil {
			return err
		}
	}
	if err := send(wire.RunNews{}); err != nil {
		return err
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for _, event := range c.troubles {
		if err := send(wire.RunNews{Warning: describeFailure(event)}); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) findCall(keeper string) *call {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.boxes {
		if b.program(keeper) != nil {
			return b.call
		}
	}
	return nil
}

func requestOf(key control.CallKey) lifecycle.Request {
	return lifecycle.Request{Scope: key.Scope, User: key.User, Session: key.Session, Agent: key.Agent}
}

// callName is the same for every call with one key, and says whose that is.
func callName(key control.CallKey) (string, error) {
	sum, err := requestOf(key).Key()
	if err != nil {
		return "", wire.Invalid.With(err.Error())
	}
	if sum == "" {
		return callPrefix + "once-" + strings.ToLower(rand.Text()[:6]), nil
	}
	label := cmp.Or(key.User, key.Session)
	switch key.Scope {
	case lifecycle.ScopeSession:
		label = key.Session
	case lifecycle.ScopeAgent:
		label = key.Agent
	case lifecycle.ScopeGlobal:
		label = string(key.Scope)
	}
	if len(label) > maxLabel || checkName("", label) != nil {
		label = "key"
	}
	return callPrefix + label + "-" + string(sum[:6]), nil
}

func (e *Engine) beginCall(ctx context.Context, key control.CallKey, asked wire.Run, send func(wire.RunNews) error) (*call, error) {
	name, err := callName(key)
	if err != nil {
		return nil, err
	}
	setup, err := e.choose(ctx, asked.Provider, asked.Env)
	if err = cmp.Or(err, needsConsent(setup, asked.Provider.HostCommands)); err != nil {
		return nil, err
	}
	e.mu.Lock()
	running, _ := e.findLocked(name)
	busy := (running != nil && running.call != nil) || e.calls.asking[name] > 0
	e.calls.asking[name]++
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.calls.asking[name]--; e.calls.asking[name] == 0 {
			delete(e.calls.asking, name)
		}
	}()
	if busy {
		if err := send(wire.RunNews{Position: 1, Holder: name}); err != nil {
			return nil, err
		}
	}

	b := newBox(ledger.Sandbox{Name: name, Setup: setup, Kind: control.SandboxCall, Call: key, TTL: callTTL, HostCommands: !setup.Provider.Isolated()})
	c, sb, err := e.acquireCall(paced(ctx, func(status string) { _ = send(wire.RunNews{Status: status}) }), b)
	if err != nil {
		return nil, err
	}
	info, err := sb.Info(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	b.ProviderID, b.Root, b.CreatedAt, b.call = sb.ID(), info.HostRoot, time.Now(), c
	if err == nil {
		err = e.listCallLocked(ctx, b)
	}
	if err != nil {
		e.mu.Unlock()
		c.release()
		e.mu.Lock()
		return nil, err
	}
	_, err = e.beginRunLocked(ctx, Caller{}, b.Name, callAgent, asked)
	e.calls.finishing.Go(func() { e.finishCall(context.WithoutCancel(ctx), b) })
	return c, err
}

// acquireCall waits for the key, and restores its sandbox.
func (e *Engine) acquireCall(ctx context.Context, b *box) (*call, sandbox.Sandbox, error) {
	cycle, err := e.callLifecycle(b.Setup)
	if err != nil {
		return nil, nil, err
	}
	c := &call{done: make(chan struct{})}
	bound, err := cycle.AcquireForCall(observed(ctx, requestOf(b.Call), func(event lifecycle.Event) {
		if event.Err != nil {
			c.troubles = append(c.troubles, event)
		}
	}))
	if err != nil {
		return nil, nil, err
	}
	c.release = func() { cycle.ReleaseForCall(bound) }
	sb, err := cycle.files.Sandbox(bound)
	return c, sb, err
}

func (e *Engine) callLifecycle(setup backend.Setup) (cycle callLifecycle, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if cycle, made := e.calls.lifecycles[setup]; made {
		return cycle, nil
	}
	provider, err := e.provider(ledger.Sandbox{Setup: setup, Kind: control.SandboxCall, HostCommands: true})
	if err != nil {
		return cycle, err
	}
	dir := filepath.Join(e.opts.Paths.StateDir, "calls")
	cycle.Middleware, cycle.files, err = newMiddleware(lifecycle.ManagerOptions{
		Provider: provider, Spec: setup.Spec(callTTL),
		States: lifecycle.FileStates(filepath.Join(dir, "states")), Snapshots: lifecycle.FileSnapshots(filepath.Join(dir, "snapshots")),
	})
	if err == nil {
		e.calls.lifecycles[setup] = cycle
	}
	return cycle, err
}

// listCallLocked takes the place of the key's last call, which has let go of the key.
func (e *Engine) listCallLocked(ctx context.Context, b *box) error {
	if last, _ := e.findLocked(b.Name); last != nil {
		e.awaitLocked(last, nil, func() bool { return last.call == nil })
		if err := e.dropLocked(last); err != nil {
			return err
		}
	}
	if e.closing {
		return errClosing
	}
	caller := ledger.Agent{Name: callAgent, Mode: workspace.ReadWrite, NoGate: true} // Nobody else is there.
	b.agents = []*agent{{Agent: caller}}
	if err := e.goLiveLocked(context.WithoutCancel(ctx), b); err != nil {
		return err
	}
	e.boxes = append(e.boxes, b)
	e.report(b, e.ledger.AddAgent(b.Name, caller))
	e.logLocked(b, control.EventSandboxCreated, "", "readied the sandbox for one call")
	return nil
}

// finishCall ends what the command left running, or the snapshot could miss a write.
func (e *Engine) finishCall(ctx context.Context, b *box) {
	e.mu.Lock()
	c := b.call
	e.awaitLocked(b, nil, func() bool {
		return !slices.ContainsFunc(b.programs, func(p *program) bool { return p.Pane == "" && p.Agent == callAgent && !b.settled(p) })
	})
	e.mu.Unlock()
	if err := e.endAll(ctx, b, control.SandboxStopped, "the call has ended"); err != nil {
		c.troubles = append(c.troubles, lifecycle.Event{Phase: lifecycle.PhaseStop, Err: err})
	}
	c.release()

	e.mu.Lock()
	defer e.mu.Unlock()
	defer close(c.done)
	e.disconnectLocked(b)
	b.call = nil
	for _, event := range c.troubles {
		e.logFailureLocked(b, callAgent, event)
	}
	if !slices.ContainsFunc(c.troubles, func(event lifecycle.Event) bool { return !errors.Is(event.Err, lifecycle.ErrSkipped) }) {
		e.report(b, e.dropLocked(b))
	}
	e.touchLocked(b)
}

// resumeCalls takes back the keys of the calls that an earlier supervisor began,
// before any new call can ask for them.
func (e *Engine) resumeCalls(ctx context.Context) {
	e.mu.Lock()
	boxes := slices.DeleteFunc(slices.Clone(e.boxes), func(b *box) bool { return b.Kind != control.SandboxCall || b.live == nil })
	e.mu.Unlock()
	for _, b := range boxes {
		e.resumeCall(ctx, b)
	}
}

func (e *Engine) resumeCall(ctx context.Context, b *box) {
	c := &call{done: make(chan struct{}), release: func() { e.report(b, e.discard(ctx, e.stored(b))) }}
	if key, _ := requestOf(b.Call).Key(); key != "" {
		acquired, _, err := e.acquireCall(ctx, b)
		if err == nil {
			c = acquired
		} else {
			c.release, c.troubles = func() {}, []lifecycle.Event{{Phase: lifecycle.PhaseAcquire, Err: err}}
		}
	}
	e.mu.Lock()
	b.call = c
	e.mu.Unlock()
	e.calls.finishing.Go(func() { e.finishCall(ctx, b) })
}
