package workspace

import (
	"context"
	"fmt"
	"sync/atomic"
)

// An Agent is a named party that is attached to at most one workspace at a time.
// Its calls check its attachment and mode every time.
type Agent struct {
	name      string
	workspace atomic.Pointer[Workspace]
	draft     atomic.Pointer[Draft]
	// detachedBy is nil unless the operator has detached it since it was last attached.
	detachedBy atomic.Pointer[OperatorError]
}

// NewAgent returns an agent that is not attached.
func NewAgent(name string) *Agent { return &Agent{name: name} }

// Name returns the agent's name.
func (a *Agent) Name() string { return a.name }

// Workspace returns where the agent is attached and how, or [ErrDetached].
func (a *Agent) Workspace() (*Workspace, Mode, error) {
	w := a.workspace.Load()
	if w == nil {
		return nil, "", a.detached()
	}
	w.lock.mu.Lock()
	defer w.lock.mu.Unlock()
	mode, err := w.lock.modeLocked(a)
	if err != nil {
		return nil, "", err
	}
	return w, mode, nil
}

// Do runs call as one invocation. A read-only agent runs at once. A writer first
// waits for the turn, and releases it when call returns or panics; call's context
// is cancelled if the turn is taken away. Calls made with that context, nested Do
// included, join the turn.
//
// An agent with a draft waits for no other. Its draft catches up, call runs, and if that succeeds the work
// lands as the draft's policy says. The error is then that of [Draft.Land].
func (a *Agent) Do(ctx context.Context, call func(ctx context.Context) error) error {
	w, mode, err := a.Workspace()
	if err != nil {
		return err
	}
	d := a.Draft()
	admit := func(ctx context.Context, call work) error {
		if d != nil {
			return d.do(ctx, mode, call)
		}
		if mode == ReadOnly {
			w.lock.countReader(1)
			defer w.lock.countReader(-1)
			return call(ctx)
		}
		return a.inTurn(ctx, "take a turn", func(ctx context.Context, _ *Turn) error { return call(ctx) })
	}
	takesTurn := d == nil && mode == ReadWrite
	return w.board.show(ctx, a, takesTurn, admit, call)
}

// work is what an agent does in one call.
type work = func(context.Context) error

// inTurn runs call in the agent's turn that ctx belongs to, or else in a new one.
// action names the call in the error that a read-only agent gets.
func (a *Agent) inTurn(ctx context.Context, action string, call func(context.Context, *Turn) error) error {
	w, mode, err := a.Workspace()
	if err != nil {
		return err
	}
	lock := a.lockIn(w)
	if mode == ReadOnly && lock == w.lock {
		return a.denied(action)
	}
	if turn := a.turnIn(ctx, lock); turn != nil {
		if err := turn.Err(); err != nil {
			return err
		}
		return call(ctx, turn)
	}

	turn, err := a.Acquire(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	return turn.run(ctx, func(ctx context.Context) error { return call(ctx, turn) })
}

// lockIn returns the lock that the agent's work waits for: its draft's, or else the workspace's.
func (a *Agent) lockIn(w *Workspace) *turnLock {
	if d := a.Draft(); d != nil {
		return d.lock
	}
	return w.lock
}

// turnIn returns the agent's turn at a lock that ctx is inside of, or nil.
func (a *Agent) turnIn(ctx context.Context, lock *turnLock) *Turn {
	turn := turnIn(ctx)
	for turn != nil && (turn.agent != a || turn.lock != lock) {
		turn = turn.outer
	}
	return turn
}

// Acquire waits for a turn of the agent's own, which the caller must release.
// Cancelling ctx gives up the place in line; once granted, the turn outlives ctx.
func (a *Agent) Acquire(ctx context.Context) (*Turn, error) {
	turn, err := a.Enqueue(ctx)
	if err != nil {
		return nil, err
	}
	if err := turn.Wait(ctx); err != nil {
		return nil, err
	}
	return turn, nil
}

// Enqueue joins the line and returns at once. ctx is used only to find the turns that the
// caller is inside of. If one of those would keep it waiting for ever, the error is [ErrDeadlock].
//
// An agent with a draft joins the draft's own line. Such a turn writes only the draft, and neither catches up nor lands.
func (a *Agent) Enqueue(ctx context.Context) (*Turn, error) {
	w := a.workspace.Load()
	if w == nil {
		return nil, a.detached()
	}
	return a.lockIn(w).enqueue(ctx, a, false)
}

func (a *Agent) detached() error {
	if cause := a.detachedBy.Load(); cause != nil {
		return fmt.Errorf("%w: %w", ErrDetached, cause)
	}
	return fmt.Errorf("%w: attach %q again, or make a new agent", ErrDetached, a.name)
}

func (a *Agent) denied(action string) error {
	return fmt.Errorf("%w: %q is attached %s and cannot %s", ErrMutationDenied, a.name, ReadOnly, action)
}
