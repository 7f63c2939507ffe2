package ledger

import (
	"time"

	"github.com/baton/baton/agents/control"
)

// AddEvent appends to a sandbox's log. It sets the sequence number and time.
func (l *Ledger) AddEvent(sandbox string, e control.Event) error {
	return l.exec(`INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)`, sandbox, nanos(time.Now()), e.Kind, e.Agent, e.Message, e.Outcome)
}

// EventsAfter returns up to limit events that follow seq.
func (l *Ledger) EventsAfter(sandbox string, seq int64, limit int) ([]control.Event, error) {
	return query(l, func(e *control.Event) []any {
		return []any{&e.Seq, timeColumn{&e.Time}, &e.Kind, &e.Agent, &e.Message, &e.Outcome}
	}, `SELECT seq, time, kind, agent, message, outcome FROM events WHERE sandbox = ? AND seq > ? ORDER BY seq LIMIT ?`, sandbox, seq, limit)
}

// SeqBefore returns the sequence number that the last n events follow.
func (l *Ledger) SeqBefore(sandbox string, n int) (int64, error) {
	return queryOne[int64](l, `SELECT seq FROM events WHERE sandbox = ? ORDER BY seq DESC LIMIT 1 OFFSET ?`, sandbox, n)
}
