package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Borrow is Run for a guest, which cannot have a keeper of its own and runs the command
// itself. News with no position is the grant. The turn lasts until an end signal that
// has asked.Keeper as its id, or until this request does.
func (e *Engine) Borrow(ctx context.Context, caller Caller, sandbox, name string, asked wire.Run, send func(wire.RunNews) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findRunningLocked(sandbox)
	if err != nil {
		return err
	}
	command, p := describe(asked.Args), caller.program
	if p == nil || p.Over {
		return wire.Refused.With("only a running program of an agent's can take that agent's turn")
	}
	if err := e.requireLocked(caller, b, name, fmt.Sprintf("run %s as %.60q", command, cmp.Or(name, control.Operator))); err != nil {
		return err
	}
	writer, err := e.writerLocked(b, name, command)
	if err != nil {
		return err
	}
	l, joined := b.lockState().holder, true
	if !caller.inside(l) {
		stored := turnOf(name, ledger.TurnPrompt)
		stored.Keeper, stored.Command, joined = p.Keeper, command, false
		if l, err = e.enqueueLocked(b, stored, func() (*workspace.Turn, error) { return writer.handle.Enqueue(ctx) }); err != nil {
			return err
		}
		l.turnID = asked.Keeper
		defer e.endLeaseLocked(b, l, control.OutcomeInterrupted, "the process that asked for it died")
	}
	tell := func(place control.Place) error {
		if place.Position == 0 {
			return nil
		}
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder})
	}
	if err := e.followLocked(ctx, b, l, tell, func() bool { return l.Outcome != "" || (l.begun() && l.writable) }); err != nil {
		return err
	}
	if l.Outcome != "" {
		return wire.Refused.With("the turn did not come: " + l.reason)
	}
	e.mu.Unlock()
	err = send(wire.RunNews{Joined: joined})
	e.mu.Lock()
	if err == nil && !joined {
		e.awaitLocked(b, ctx.Done(), l.over)
	}
	return err
}
