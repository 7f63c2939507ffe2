package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// errand does the supervisor's own work as a turn of the operator's. If the
// operator holds the turn already, the work is part of that one.
func (e *Engine) errand(ctx context.Context, b *box, what string, send func(control.Place) error, work func(context.Context) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, err := e.findRunningLocked(b.Name); err != nil {
		return err
	}
	l := b.lockState().holder
	own := l == nil || l.Agent != control.Operator || l.Kind != ledger.TurnHeld || l.Outcome != ""
	var err error
	if own {
		stored := turnOf(control.Operator, ledger.TurnErrand)
		stored.Command = what
		l, err = e.enqueueLocked(b, stored, func() (*workspace.Turn, error) {
			return b.live.workspace.Take(context.Background(), workspace.TakeOptions{})
		})
		if err != nil {
			return err
		}
	}
	if err = e.followLocked(ctx, b, l, send, l.begun); err == nil {
		e.mu.Unlock()
		err = l.turn.Mutate(ctx, func(ctx context.Context, _ sandbox.Sandbox) error { return work(ctx) })
		e.mu.Lock()
	}
	if errors.Is(err, workspace.ErrTurnEnded) {
		err = wire.Refused.With(fmt.Sprintf("the turn in %s ended first: %s", b.Name, l.reason))
	}
	if !own {
		return err
	}

	outcome, reason := control.OutcomeOK, "ok"
	if ctx.Err() != nil {
		outcome, reason = control.OutcomeInterrupted, "it was cancelled"
	} else if err != nil {
		outcome, reason = control.OutcomeFailed, err.Error()
	}
	ended := e.endLeaseLocked(b, l, outcome, reason)
	e.mu.Unlock()
	<-ended
	e.mu.Lock()
	return err
}
