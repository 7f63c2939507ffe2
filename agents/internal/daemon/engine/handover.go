package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox/workspace"
)

func (e *Engine) hooks(b *box) workspace.Hooks {
	return workspace.Hooks{
		Grant:   func(ctx context.Context, turn *workspace.Turn) error { return e.granted(ctx, b, turn) },
		Release: func(turn *workspace.Turn) { e.released(b, turn) },
		Suspend: func(turn *workspace.Turn) { e.suspended(b, turn) },
		Resume:  func(turn *workspace.Turn) { e.resumed(b, turn) },
	}
}

// granted commits the lease before anything may write under it.
func (e *Engine) granted(ctx context.Context, b *box, turn *workspace.Turn) error {
	if err := e.bindTurn(ctx, b, turn); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l, info := b.leases[turn], turn.Info()
	// After a crash a gate may be open still. One that is paused is the operator's to live with.
	paused := b.lockState().suspended
	e.awaitGatesLocked(b, ctx.Done(), func(p *program) bool { return paused == nil || p.Agent != paused.Agent })
	e.awaitLocked(b, ctx.Done(), func() bool { return b.live == nil || b.live.strays == 0 })
	l.StartedAt = info.StartedAt
	if err := e.ledger.Ready(); err != nil {
		return err
	}
	if err := e.beginRecordingLocked(ctx, b, l); err != nil {
		return err
	}
	if l.Number == 0 {
		return turn.Err()
	}
	if err := errors.Join(e.ledger.UpdateTurn(l.Turn), e.ledger.Flush()); err != nil {
		return err
	}
	if l.Outcome == "" && l.openEnded() {
		e.joinOwnRequestsLocked(b, l)
	}
	// A command's own keeper gets its two orders in order.
	l.writable = l.Outcome == ""
	e.awaitGatesLocked(b, ctx.Done(), func(p *program) bool { return p.gate.wantOpen && p.lease != l })
	if l.Outcome == "" {
		l.phase = control.PhaseRun
		for _, p := range b.programsIn(l) {
			p.link.Start()
		}
		e.watchIdleLocked(b, b.program(l.Keeper))
	}
	message := fmt.Sprintf("began turn %d", l.Number)
	if waited := l.StartedAt.Sub(l.QueuedAt); waited >= time.Second/10 {
		message += fmt.Sprintf(", waited %v", brief(waited))
	}
	if about := cmp.Or(l.Command, l.Prompt); about != "" {
		message += ": " + about
	}
	e.logLocked(b, control.EventTurnGranted, l.Agent, message)
	return nil
}

// joinOwnRequestsLocked moves what an agent is waiting to run into the turn that it
// has just been given, or it would wait for itself.
func (e *Engine) joinOwnRequestsLocked(b *box, given *lease) {
	for _, p := range b.programs {
		if l := p.lease; p.ownRequest && l != nil && l.Agent == given.Agent && l.Outcome == "" && l.turn.Info().Number == 0 {
			p.lease, p.TurnID = given, given.ID
			e.report(b, e.ledger.UpdateProgram(p.Program))
			e.endLeaseLocked(b, l, control.OutcomeOK, fmt.Sprintf("it runs in turn %d instead", given.Number))
		}
	}
}

// released keeps the lock until every command in the turn is over.
func (e *Engine) released(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l, info := b.leases[turn], turn.Info()
	// Unless the engine ended it, the workspace did, because the grant failed.
	e.endLeaseLocked(b, l, control.OutcomeFailed, b.explain(turn.Err()).Error())
	// What was paused for the operator stays paused for as long as the operator's turn.
	if holder := b.lockState().holder; l.Suspended && holder != nil {
		holder.paused = append(holder.paused, b.programsOf(l)...)
	} else if l.Suspended {
		resume(b.programsOf(l))
	}
	resume(l.paused)
	e.awaitLocked(b, nil, func() bool { return len(b.programsIn(l)) == 0 })

	l.writable = false
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.Agent == l.Agent && (!l.Suspended || !p.stuck()) })
	e.endRecordingLocked(b, l)
	if l.unbind != nil {
		e.mu.Unlock()
		l.unbind()
		e.mu.Lock()
	}
	if a := b.agent(l.Agent); a != nil {
		a.unseen = l.Outcome != control.OutcomeRevoked
	}
	b.history.version++
	l.StartedAt, l.EndedAt, l.Suspended = info.StartedAt, time.Now(), false
	delete(b.leases, turn)
	e.recordEndLocked(b, l.Turn, l.reason)
}

func (e *Engine) recordEndLocked(b *box, turn ledger.Turn, reason string) {
	e.report(b, e.ledger.UpdateTurn(turn))
	if turn.Files > 0 {
		reason += "; " + count(turn.Files, "file") + " changed"
	}
	e.recordLocked(b, control.Event{
		Kind: control.EventTurnEnded, Agent: turn.Agent, Outcome: turn.Outcome,
		Message: fmt.Sprintf("ended turn %d after %v: %s", turn.Number, brief(turn.EndedAt.Sub(turn.StartedAt)), reason),
	})
}

func (e *Engine) suspended(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := b.leases[turn]
	l.Suspended = true
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	paused := b.programsOf(l)
	for _, p := range paused {
		p.link.Pause()
	}
	e.awaitLocked(b, nil, func() bool {
		return !slices.ContainsFunc(paused, func(p *program) bool { return !p.status.Paused && !p.Over })
	})
	l.writable = false
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.Agent == l.Agent && !p.stuck() })
	e.pauseRecordingLocked(b, l)
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	e.logLocked(b, control.EventTurnPaused, l.Agent, fmt.Sprintf("was paused in turn %d", l.Number))
}

func (e *Engine) resumed(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := b.leases[turn]
	e.resumeRecordingLocked(b, l)
	l.Suspended = false
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	l.writable = true
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.gate.wantOpen })
	resume(b.programsOf(l))
	e.logLocked(b, control.EventTurnResumed, l.Agent, fmt.Sprintf("goes on with turn %d", l.Number))
}

func resume(programs []*program) {
	for _, p := range programs {
		p.link.Resume()
	}
}
