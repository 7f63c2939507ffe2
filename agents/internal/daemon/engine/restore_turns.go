package engine

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox/workspace"
)

// restoreTurnsLocked brings back the leases that can go on, and records the end
// of the others.
func (e *Engine) restoreTurnsLocked(ctx context.Context, b *box, stored []ledger.Turn) error {
	stored, err := e.endSupersededLocked(b, stored)
	if err != nil {
		return err
	}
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

// endSupersededLocked records the end of turns that the ledger has as held although a later one
// has begun, and returns the rest. The first release left those behind when its disk was full.
func (e *Engine) endSupersededLocked(b *box, open []ledger.Turn) (rest []ledger.Turn, _ error) {
	for _, turn := range open {
		if turn.Number == 0 {
			rest = append(rest, turn)
			continue
		}
		// Only the operator can have a turn in the middle of another.
		next, err := e.ledger.NextAgentTurn(b.Name, turn.Number)
		if err != nil {
			return nil, err
		}
		for _, other := range open {
			if next.ID == 0 && other.Number > turn.Number && !turn.Suspended {
				next = other
			}
		}
		if next.ID == 0 {
			rest = append(rest, turn)
			continue
		}
		turn.EndedAt, turn.Outcome, turn.Suspended = next.StartedAt, control.OutcomeInterrupted, false
		if turn.Before == next.Before {
			turn.After = turn.Before
		} else {
			turn.Problem = "its end was not recorded"
		}
		e.recordEndLocked(b, turn, "its end was not recorded at the time")
	}
	return rest, nil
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
