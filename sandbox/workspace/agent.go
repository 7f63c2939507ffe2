package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
)

// An Agent is a named party that is attached to at most one workspace at a time.
// Its calls check its attachment and mode every time.
type Agent struct {
	name      string
	workspace atomic.Pointer[Workspace]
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
	w.mu.Lock()
	defer w.mu.Unlock()
	mode, err := w.modeLocked(a)
	if err != nil {
		return nil, "", err
	}
	return w, mode, nil
}

// Do runs call as one invocation. A read-only agent runs at once. A writer first
// waits for the turn, and releases it when call returns or panics; call's context
// is cancelled if the turn is taken away. Calls made with that context, nested Do
// included, join the turn.
func (a *Agent) Do(ctx context.Context, call func(ctx context.Context) error) error {
	_, mode, err := a.Workspace()
	if err != nil {
		return err
	}
	if mode == ReadOnly {
		return call(ctx)
	}
	return a.inTurn(ctx, "take a turn", func(ctx context.Context, _ *Turn) error { return call(ctx) })
}

func (a *Agent) inTurn(ctx context.Context, action string, call func(context.Context, *Turn) error) error {
	w, mode, err := a.Workspace()
	if err != nil {
		return err
	}
	if mode == ReadOnly {
		return a.denied(action)
	}
	for turn := turnIn(ctx); turn != nil; turn = turn.outer {
		if turn.agent == a && turn.workspace == w {
			if err := turn.Err(); err != nil {
				return err
			}
			return call(ctx, turn)
		}
	}

	turn, err := a.Acquire(ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	bound, unbind := turn.Bind(ctx)
	defer unbind()
	err = call(bound, turn)
	if revoked := turn.Err(); revoked != nil && errors.Is(err, context.Canceled) {
		return revoked
	}
	return err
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

// Enqueue joins the line and returns at once. ctx only tells which turns the
// caller is inside of: if the wait could never end, the error is [ErrDeadlock].
func (a *Agent) Enqueue(ctx context.Context) (*Turn, error) {
	w := a.workspace.Load()
	if w == nil {
		return nil, a.detached()
	}
	return w.enqueue(ctx, a, false)
}

// Open streams a file. It needs no turn.
func (a *Agent) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	sb, err := a.sandbox()
	if err != nil {
		return nil, err
	}
	return sb.Open(ctx, path)
}

// ReadDir lists a folder. It needs no turn.
func (a *Agent) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	sb, err := a.sandbox()
	if err != nil {
		return nil, err
	}
	return sb.ReadDir(ctx, path)
}

// WriteFile writes in the turn that ctx belongs to, or else in a turn of its own.
func (a *Agent) WriteFile(ctx context.Context, path string, content io.Reader) error {
	return a.inTurn(ctx, fmt.Sprintf("write %q", path), func(ctx context.Context, turn *Turn) error {
		return turn.WriteFile(ctx, path, content)
	})
}

// Run runs a command in the turn that ctx belongs to, or else in a turn of its
// own. Any command may write, so a read-only agent can run none.
func (a *Agent) Run(ctx context.Context, cmd sandbox.Command) (result sandbox.Result, err error) {
	err = a.inTurn(ctx, "run commands", func(ctx context.Context, turn *Turn) (err error) {
		result, err = turn.Run(ctx, cmd)
		return err
	})
	return result, err
}

func (a *Agent) sandbox() (sandbox.Sandbox, error) {
	w, _, err := a.Workspace()
	if err != nil {
		return nil, err
	}
	return w.Sandbox()
}

func (a *Agent) detached() error {
	return fmt.Errorf("%w: attach %q again, or make a new agent", ErrDetached, a.name)
}

func (a *Agent) denied(action string) error {
	return fmt.Errorf("%w: %q is attached %s and cannot %s", ErrMutationDenied, a.name, ReadOnly, action)
}
