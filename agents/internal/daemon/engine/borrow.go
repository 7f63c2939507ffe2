package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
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
	var l *lease
	if asked.Resume {
		l = b.unclaimed(p, command)
	}
	joined := l == nil && caller.inside(b.lockState().holder)
	if joined {
		l = b.lockState().holder
	} else if l == nil {
		stored := turnOf(name, ledger.TurnPrompt)
		stored.Keeper, stored.Command = p.Keeper, command
		if l, err = e.enqueueLocked(b, stored, func() (*workspace.Turn, error) { return writer.handle.Enqueue(ctx) }); err != nil {
			return err
		}
	}
	if !joined {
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

// unclaimed finds the turn that a program asked an earlier supervisor for.
func (b *box) unclaimed(p *program, command string) *lease {
	for _, l := range b.lockState().all() {
		if l.Kind == ledger.TurnPrompt && l.Keeper == p.Keeper && l.Command == command && l.turnID == "" && l.Outcome == "" {
			return l
		}
	}
	return nil
}
