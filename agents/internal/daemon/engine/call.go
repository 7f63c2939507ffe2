package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

const (
	// callPrefix cannot begin a name of the user's.
	callPrefix = "call:"
	// callTTL matters only after a crash, since a call holds its sandbox.
	callTTL  = time.Hour
	maxLabel = 24
	// loginPatience is how long a new supervisor waits for a call's client to bring the login for its engine.
	loginPatience = 15 * time.Second
)

// calls gets each call its key's sandbox.
type calls struct {
	engine *Engine
	// finishing counts the calls that have yet to take their snapshots.
	finishing sync.WaitGroup
	// retaking has a channel for each call of an earlier supervisor's that has yet to take back its key. It is closed
	// once that is done. The map is filled before any request is served, so it needs no mutex.
	retaking map[string]chan struct{}

	mu         sync.Mutex
	lifecycles map[backend.Setup]callLifecycle
	// asking counts, by name, the calls that are still to get their sandbox.
	asking map[string]int
	// inherited has, by name, the calls that an earlier supervisor began.
	inherited map[string]*supervised.Call
}

type callLifecycle struct {
	*lifecycle.Middleware
	files *lifecycle.FS
}

// Call runs the command of a client's keeper in its key's sandbox. It returns once
// that is saved, but neither the command nor the saving depends on this request.
func (e *Engine) Call(ctx context.Context, key control.CallKey, asked wire.Run, send func(wire.RunNews) error) (err error) {
	call := e.shared.CallOf(asked.Keeper, asked.KeeperPID)
	if call == nil && asked.Resume { // Its keeper may have left before the sandbox is saved.
		if call = e.calls.inheritedFor(key); call == nil {
			return nil
		}
	}
	if call == nil {
		if call, err = e.calls.begin(ctx, key, asked, send); err != nil {
			return err
		}
	}
	if err := send(wire.RunNews{}); err != nil {
		return err
	}
	troubles, err := call.Wait(ctx)
	for _, trouble := range troubles {
		if err := send(wire.RunNews{Warning: trouble.Message}); err != nil {
			return err
		}
	}
	return err
}

func requestOf(key control.CallKey) lifecycle.Request {
	return lifecycle.Request{Scope: key.Scope, User: key.User, Session: key.Session, Agent: key.Agent}
}

// callName names a call's sandbox. Calls with one key get the same name, which shows whose key it is. A call with no key gets a new one.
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
	if len(label) > maxLabel || phrase.CheckName("", label) != nil {
		label = "key"
	}
	return callPrefix + label + "-" + string(sum[:6]), nil
}

func (cs *calls) begin(ctx context.Context, key control.CallKey, asked wire.Run, send func(wire.RunNews) error) (*supervised.Call, error) {
	e := cs.engine
	name, err := callName(key)
	if err != nil {
		return nil, err
	}
	setup, err := e.provisioner.Choose(asked.Provider, asked.Env, supervised.OriginOf(ctx).Dir)
	if err != nil {
		return nil, err
	}
	if err := e.site(setup).Lend(ctx, asked.Env); err != nil {
		return nil, err
	}
	onHost := !setup.Can().Isolated
	if onHost && !asked.Provider.HostCommands {
		return nil, wire.Refused.With("the command would run on this host with no isolation: " +
			"to accept that, add --unsafe-allow-host-commands, or else choose another --provider")
	}
	ahead := cs.countAsking(name, 1)
	defer cs.countAsking(name, -1)
	if last := e.lookUp(name); ahead > 0 || (last != nil && last.Call() != nil) {
		if err := send(wire.RunNews{Position: 1, Holder: name}); err != nil {
			return nil, err
		}
	}

	if retaken := cs.retaking[name]; retaken != nil { // If this call got the key first, the two would wait for each other.
		select {
		case <-retaken:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}

	stored := ledger.Sandbox{Name: name, Setup: setup, Kind: control.SandboxCall, Call: key, TTL: callTTL, HostCommands: onHost}
	call := supervised.NewCall()
	withNews := provision.WithNews(ctx, func(status string) { _ = send(wire.RunNews{Status: status}) })
	sb, err := cs.acquire(withNews, call, stored)
	if err != nil {
		return nil, err
	}
	info, err := sb.Info(ctx)
	stored.ProviderID, stored.Root, stored.CreatedAt = sb.ID(), info.HostRoot, time.Now()
	s := e.newSandbox(stored)
	if err == nil {
		err = call.Open(ctx, s, e.lookUp(name))
	}
	if err != nil {
		call.Release()
		return nil, err
	}
	e.add(s)
	err = call.Begin(ctx, s, asked)
	cs.finishing.Go(func() { call.Finish(context.WithoutCancel(ctx), s) })
	return call, err
}

// countAsking adds to the number of calls that ask for a name, and returns what that was before.
func (cs *calls) countAsking(name string, more int) (before int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	before = cs.asking[name]
	cs.asking[name] += more
	if cs.asking[name] == 0 {
		delete(cs.asking, name)
	}
	return before
}

// acquire waits for the key, and restores its sandbox.
func (cs *calls) acquire(ctx context.Context, call *supervised.Call, stored ledger.Sandbox) (sandbox.Sandbox, error) {
	cycle, err := cs.lifecycle(stored.Setup)
	if err != nil {
		return nil, err
	}
	bound, err := cycle.AcquireForCall(supervised.Observed(ctx, requestOf(stored.Call), call.Observe))
	if err != nil {
		return nil, err
	}
	call.Release = func() { cycle.ReleaseForCall(bound) }
	return cycle.files.Sandbox(bound)
}

// lifecycle returns the middleware for a setup. All calls with that setup share it.
func (cs *calls) lifecycle(setup backend.Setup) (callLifecycle, error) {
	cs.mu.Lock()
	cycle, made := cs.lifecycles[setup]
	cs.mu.Unlock()
	if made {
		return cycle, nil
	}
	provider, err := cs.engine.provisioner.Provider(ledger.Sandbox{Setup: setup, Kind: control.SandboxCall, HostCommands: true})
	if err != nil {
		return cycle, err
	}
	dir := filepath.Join(cs.engine.paths.StateDir, "calls")
	cycle.Middleware, cycle.files, err = supervised.NewMiddleware(lifecycle.ManagerOptions{
		Provider: provider, Spec: setup.Spec(callTTL),
		States: lifecycle.FileStates(filepath.Join(dir, "states")), Snapshots: lifecycle.FileSnapshots(filepath.Join(dir, "snapshots")),
	})
	if err != nil {
		return cycle, err
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.lifecycles[setup] = cmp.Or(cs.lifecycles[setup], cycle) // Another call may have been faster.
	return cs.lifecycles[setup], nil
}

// resume takes back the key of a call that an earlier supervisor began in s, if there is one, and sees that call to its end.
// starting means that no request has been served yet, so that none has brought a login.
func (cs *calls) resume(ctx context.Context, s *supervised.Sandbox, starting bool) {
	if s.Kind != control.SandboxCall || !s.Live() {
		return
	}
	call, stored := supervised.NewCall(), s.Stored()
	var retaken chan struct{}
	if key, _ := requestOf(stored.Call).Key(); key == "" {
		call.Release = func() { s.Journal().Report(cs.engine.provisioner.Discard(ctx, stored)) }
	} else if _, err := cs.acquire(ctx, call, stored); err != nil {
		call = supervised.NewCall()
		if starting && s.InContainer() && errors.Is(err, sandbox.ErrUnavailable) {
			retaken = make(chan struct{})
			cs.retaking[s.Name] = retaken
		} else {
			call.Observe(lifecycle.Event{Phase: lifecycle.PhaseAcquire, Err: err})
		}
	}
	call.Resume(s)
	cs.mu.Lock()
	cs.inherited[s.Name] = call
	cs.mu.Unlock()
	cs.finishing.Go(func() {
		if retaken != nil {
			cs.awaitLogin(ctx, stored.Setup)
			_, err := cs.acquire(ctx, call, stored)
			call.Observe(lifecycle.Event{Phase: lifecycle.PhaseAcquire, Err: err})
			close(retaken)
		}
		call.Finish(ctx, s)
	})
}

// inheritedFor returns the call with that key which an earlier supervisor began, or nil.
func (cs *calls) inheritedFor(key control.CallKey) *supervised.Call {
	name, _ := callName(key) // No call has begun with a bad key.
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.inherited[name]
}

// awaitLogin returns once a client has lent its environment for a setup, or has had time to.
func (cs *calls) awaitLogin(ctx context.Context, setup backend.Setup) {
	ctx, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	for site := cs.engine.site(setup); !site.Borrowing() && ctx.Err() == nil; {
		time.Sleep(50 * time.Millisecond)
	}
}
