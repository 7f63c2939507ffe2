package ledger

import (
	"time"

	"github.com/baton/baton/agents/control"
)

const (
	// keptEvents is how many of each sandbox's latest events are kept at least.
	keptEvents = 10_000
	// pruneEvery is how many events are added between two deletions of the oldest.
	pruneEvery = 100
)

// AddEvent appends to a sandbox's log. It sets the sequence number and time.
func (l *Ledger) AddEvent(sandbox string, e control.Event) error {
	err := l.record(`INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)`,
		sandbox, nanos(time.Now()), e.Kind, e.Agent, e.Message, e.Outcome)
	if err != nil || !l.pruningDue(sandbox) {
		return err
	}
	return l.record(`DELETE FROM events WHERE sandbox = ?1 AND seq <= (
		SELECT seq FROM events WHERE sandbox = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)`, sandbox, keptEvents)
}

// pruningDue counts an event, and reports whether to delete the oldest now.
// It does at a sandbox's first event too, since a supervisor may not live to see many.
func (l *Ledger) pruningDue(sandbox string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := l.unpruned[sandbox] == 0
	l.unpruned[sandbox] = (l.unpruned[sandbox] + 1) % pruneEvery
	return due
}

// EventsAfter returns up to limit events that follow seq.
func (l *Ledger) EventsAfter(sandbox string, seq int64, limit int) ([]control.Event, error) {
	return query(l.store, func(e *control.Event) []any {
		return []any{&e.Seq, timeColumn{&e.Time}, &e.Kind, &e.Agent, &e.Message, &e.Outcome}
	}, `SELECT seq, time, kind, agent, message, outcome FROM events WHERE sandbox = ? AND seq > ? ORDER BY seq LIMIT ?`, sandbox, seq, limit)
}

// SeqBefore returns the sequence number that the last n events follow.
func (l *Ledger) SeqBefore(sandbox string, n int) (int64, error) {
	return first(query(l.store, itself[int64], `SELECT seq FROM events WHERE sandbox = ? ORDER BY seq DESC LIMIT 1 OFFSET ?`, sandbox, n))
}
