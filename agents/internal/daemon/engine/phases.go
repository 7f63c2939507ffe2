package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

type observerKey struct{}

// observed returns a context whose lifecycle events go to observe.
func observed(ctx context.Context, request lifecycle.Request, observe func(lifecycle.Event)) context.Context {
	return context.WithValue(lifecycle.WithRequest(ctx, request), observerKey{}, observe)
}

// newMiddleware logs nothing, since every failure goes to a sandbox's own log.
func newMiddleware(opts lifecycle.ManagerOptions) (*lifecycle.Middleware, *lifecycle.FS, error) {
	manager, err := lifecycle.NewManager(opts)
	files := lifecycle.NewFS()
	return lifecycle.NewMiddleware(manager, files, lifecycle.MiddlewareOptions{
		Log: slog.New(slog.DiscardHandler),
		Observe: func(ctx context.Context, event lifecycle.Event) {
			if observe, ok := ctx.Value(observerKey{}).(func(lifecycle.Event)); ok {
				observe(event)
			}
		},
	}), files, err
}

// bindTurn runs the first half of the middleware for a turn that is being granted.
// The run phase begins later, once the turn is in the ledger.
func (e *Engine) bindTurn(ctx context.Context, b *box, turn *workspace.Turn) error {
	e.mu.Lock()
	l, request := b.leases[turn], lifecycle.Request{Sandbox: b.live.sandbox}
	e.mu.Unlock()
	bound, err := e.turns.AcquireForCall(observed(ctx, request, func(event lifecycle.Event) {
		e.mu.Lock()
		defer e.mu.Unlock()
		switch {
		case event.Err != nil:
			e.logFailureLocked(b, l.Agent, event)
		case l.Outcome == "" && (event.Phase == lifecycle.PhaseStart || event.Phase == lifecycle.PhaseBind):
			l.phase = control.Phase(event.Phase)
			e.touchLocked(b)
		}
	}))
	if err == nil {
		l.unbind = func() { e.turns.ReleaseForCall(bound) }
	}
	return err
}

func (e *Engine) logFailureLocked(b *box, agent string, event lifecycle.Event) {
	if errors.Is(event.Err, lifecycle.ErrSkipped) {
		e.logLocked(b, control.EventSkipped, agent, describeFailure(event))
	} else {
		e.logLocked(b, control.EventFailure, agent, describeFailure(event))
	}
}

func describeFailure(event lifecycle.Event) string {
	if errors.Is(event.Err, lifecycle.ErrSkipped) {
		return "the snapshot " + event.Err.Error()
	}
	return fmt.Sprintf("the %s step failed: %v", event.Phase, event.Err)
}
