package engine

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/sandbox/workspace"
)

// restoreTurnsLocked brings back the leases that can go on, and records the end
// of the others.
func (e *Engine) restoreTurnsLocked(ctx context.Context, b *box, stored []ledger.Turn) error {
	var kept []ledger.Turn
	var infos []workspace.TurnInfo
	for _, turn := range stored {
		info := workspace.TurnInfo{Agent: turn.Agent, Number: turn.Number, QueuedAt: turn.QueuedAt, StartedAt: turn.StartedAt, Suspended: turn.Suspended}
		// One that was ending only waits for its gates, whatever its agent is by now.
		if turn.Agent == control.Operator || turn.Outcome != "" {
			info.Agent = ""
		}
		switch {
		case b.canGoOn(turn):
			kept, infos = append(kept, turn), append(infos, info)
		case turn.Number == 0:
			e.report(b, e.ledger.DeleteTurn(turn.ID))
		default:
			turn.EndedAt, turn.Outcome = time.Now(), control.OutcomeInterrupted
			e.recordEndLocked(b, turn, whileDown)
			if turn.Before != "" && !turn.Suspended {
				b.history.owed = &turn
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	turns, err := b.live.workspace.Restore(ctx, infos)
	if err != nil {
		return err
	}
	for i, turn := range turns {
		l := &lease{Turn: kept[i], turn: turn, phase: control.PhaseAcquire}
		if l.Number != 0 {
			l.phase, l.writable = control.PhaseRun, !l.Suspended
			if !l.Suspended {
				b.record(l)
			}
		} else if l.Kind == ledger.TurnPrompt {
			e.awaitHookLocked(b, l)
		}
		b.leases[turn] = l
		for _, p := range b.programs {
			if p.TurnID == l.ID {
				p.lease = l
			}
		}
		if outcome := l.Outcome; outcome != "" {
			l.Outcome, l.writable = "", false
			e.endLeaseLocked(b, l, outcome, string(outcome))
		}
	}
	return nil
}

func (b *box) canGoOn(turn ledger.Turn) bool {
	if b.live == nil {
		return false
	}
	if turn.Outcome != "" {
		return true
	}
	if a := b.agent(turn.Agent); a != nil && (a.Detached || a.Mode != workspace.ReadWrite) {
		return false
	}
	return turn.Kind == ledger.TurnHeld || slices.ContainsFunc(b.programs, func(p *program) bool { return p.Keeper == turn.Keeper && !p.Over })
}

// takeEndNotesLocked must follow the opening of the guests' sockets, after which none leaves a note.
func (e *Engine) takeEndNotesLocked(b *box) {
	if b.Provider != backend.Bwrap {
		return
	}
	for _, a := range b.agents {
		outcome, noted := e.takeEndNote(b, a.Name)
		if l := b.openEndedLease(a.Name); noted && l != nil && l.Kind == ledger.TurnPrompt && l.begun() {
			e.endWhileDownLocked(b, l, outcome)
		}
	}
}
