package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
)

// reach returns a program whose link is nil if its keeper is dead.
func (e *Engine) reach(stored ledger.Program) (*program, error) {
	p := newProgram(stored)
	var err error
	if p.link, err = keeper.Reach(keeper.Socket(e.opts.Paths, p.Keeper), p.KeeperPID); err != nil && !errors.Is(err, keeper.ErrDead) {
		return nil, fmt.Errorf("reach %s: %w", p.Command, err)
	}
	return p, nil
}

// holdLocked keeps the sandbox from expiring under a program that was found running.
func (e *Engine) holdLocked(ctx context.Context, b *box, p *program) error {
	if b.live == nil || p.link == nil || p.Over {
		return nil
	}
	unhold, err := b.live.sandbox.Hold(ctx)
	if err == nil {
		p.unhold = unhold
	}
	return err
}

// letGo leaves a program that was reached, but never followed, as it was found.
func (p *program) letGo() {
	p.unhold()
	if p.link != nil {
		p.link.Close()
	}
}

// adoptLocked makes a program one of the box's, or buries it if its keeper is dead.
func (e *Engine) adoptLocked(b *box, p *program) {
	p.adopted, p.gate.stale = true, true
	if p.tab = b.tab(p.Pane); p.tab != nil {
		p.tab.program = p
	}
	if p.Over {
		close(p.over)
	}
	if p.link == nil {
		keeper.Bury(keeper.Socket(e.opts.Paths, p.Keeper), 0, nil)
		e.chaseLocked(b, p)
		return
	}
	e.listenForLocked(b, p)
	b.programs = append(b.programs, p)
}

// listenForLocked opens the socket by which a program inside bubblewrap reaches the supervisor.
func (e *Engine) listenForLocked(b *box, p *program) {
	if b.Provider != backend.Bwrap || b.live == nil {
		return
	}
	if _, err := e.listenLocked(b, p.Agent); err != nil {
		e.logLocked(b, control.EventFailure, p.Agent, fmt.Sprintf("%s cannot reach baton until `baton server restart`: %v", p.Command, err))
	}
}

// carryOnLocked repeats the order that the last supervisor may not have got to.
func (e *Engine) carryOnLocked(b *box, p *program) {
	go e.follow(b, p)
	paused := b.lockState().suspended
	if paused == nil {
		p.wake()
	}
	switch {
	case b.live == nil:
		p.stopped = true
		p.end("the sandbox was " + string(b.State))
	case p.Over:
	case p.TurnID != 0 && p.lease == nil:
		p.end("its turn has ended")
	default:
		if p.lease == nil || p.lease.Number != 0 {
			p.link.Start()
		}
		if paused == nil || !slices.Contains(b.programsOf(paused), p) {
			p.link.Resume()
		}
	}
}
