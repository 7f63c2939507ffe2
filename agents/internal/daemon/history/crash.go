package history

import (
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
)

// OpenTurns returns the turns that an earlier supervisor left open, in the order of service. It first ends
// those that the ledger has as held although a later one has begun, which the first release left when its disk was full.
func (r *Recorder) OpenTurns() (rest []ledger.Turn, _ error) {
	open, err := r.opts.Ledger.OpenTurns(r.opts.Sandbox.Name)
	if err != nil {
		return nil, err
	}
	for _, row := range open {
		next, err := r.successor(row, open)
		if err != nil {
			return nil, err
		}
		if next.ID == 0 {
			rest = append(rest, row)
			continue
		}
		row.EndedAt, row.Outcome, row.Suspended = next.StartedAt, control.OutcomeInterrupted, false
		if row.Before == next.Before {
			row.After = row.Before
		} else {
			row.Problem = "its end was not recorded"
		}
		r.storeEnd(row, "its end was not recorded at the time")
	}
	return rest, nil
}

// successor returns a turn that cannot have begun before row had ended, or the zero Turn.
func (r *Recorder) successor(row ledger.Turn, open []ledger.Turn) (ledger.Turn, error) {
	if row.Number == 0 {
		return ledger.Turn{}, nil
	}
	// Only the operator can have a turn in the middle of another, which is then paused.
	next, err := r.opts.Ledger.NextAgentTurn(r.opts.Sandbox.Name, row.Number)
	later := slices.IndexFunc(open, func(other ledger.Turn) bool { return other.Number > row.Number })
	if next.ID == 0 && later >= 0 && !row.Suspended {
		next = open[later]
	}
	return next, err
}

// Abandon ends an open turn that cannot go on. The next checkpoint gives it its changes.
func (r *Recorder) Abandon(row ledger.Turn, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if row.Number == 0 {
		r.opts.Journal.Report(r.opts.Ledger.DeleteTurn(row.ID))
		return
	}
	row.EndedAt, row.Outcome = time.Now(), control.OutcomeInterrupted
	r.storeEnd(row, reason)
	if row.Before != "" && !row.Suspended {
		r.owed = &row
	}
}
