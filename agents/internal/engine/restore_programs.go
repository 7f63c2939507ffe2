package engine

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
)

// adoptLocked leaves the link nil if the keeper is dead.
func (e *Engine) adoptLocked(b *box, stored ledger.Program) *program {
	p := newProgram(stored)
	p.adopted, p.gate.stale = true, true
	if p.tab = b.tab(p.Pane); p.tab != nil {
		p.tab.program = p
	}
	if p.Over {
		close(p.over)
	}
	socket := keeper.Socket(e.opts.Paths, p.Keeper)
	var err error
	if p.link, err = keeper.Dial(socket); err != nil {
		keeper.Bury(socket, 0, nil)
		e.chaseLocked(b, p)
		return p
	}
	if b.Provider == backend.Bwrap && b.live != nil {
		_, err := e.listenLocked(b, p.Agent)
		e.report(b, err)
	}
	b.programs = append(b.programs, p)
	return p
}

// carryOnLocked repeats the order that the last supervisor may not have got to.
func (e *Engine) carryOnLocked(ctx context.Context, b *box, p *program) {
	go e.follow(b, p)
	switch {
	case b.live == nil:
		p.end("the sandbox was " + string(b.State))
	case p.Over:
	case p.TurnID != 0 && p.lease == nil:
		p.end("its turn has ended")
	default:
		if unhold, err := b.live.sandbox.Hold(ctx); err == nil {
			p.unhold = unhold
		}
		if p.lease == nil || p.lease.Number != 0 {
			p.link.Start()
		}
		if paused := b.lockState().suspended; paused == nil || !slices.Contains(b.programsOf(paused), p) {
			p.link.Resume()
		}
	}
}
