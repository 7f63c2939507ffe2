package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

// History is a sandbox's first checkpoint, and the last that is accounted for.
type History struct{ Origin, Head checkpoint.ID }

// SaveHistory adds or updates a sandbox's.
func (l *Ledger) SaveHistory(sandbox string, h History) error {
	return l.exec(`INSERT OR REPLACE INTO histories VALUES (?, ?, ?)`, sandbox, h.Origin, h.Head)
}

// History is zero before the first checkpoint.
func (l *Ledger) History(sandbox string) (History, error) {
	found, err := query(l, func(h *History) []any { return []any{&h.Origin, &h.Head} }, `SELECT origin, head FROM histories WHERE sandbox = ?`, sandbox)
	return append(found, History{})[0], err
}

// SetChanges replaces a turn's list of changes.
func (l *Ledger) SetChanges(turn int64, changes []checkpoint.Change) error {
	replace := func(tx *sql.Tx) error {
		ctx := context.Background()
		if _, err := tx.ExecContext(ctx, `DELETE FROM changes WHERE turn = ?`, turn); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, c := range changes {
			if _, err := insert.ExecContext(ctx, turn, []byte(c.Path), c.Kind, c.Added, c.Removed, c.Content); err != nil {
				return err
			}
		}
		return nil
	}
	return l.remember(func() error { return l.inTransaction(replace) })
}

// Changes returns a turn's, in order of path.
func (l *Ledger) Changes(turn int64) ([]checkpoint.Change, error) {
	return query(l, func(c *checkpoint.Change) []any { return []any{&c.Path, &c.Kind, &c.Added, &c.Removed, &c.Content} },
		`SELECT path, kind, added, removed, content FROM changes WHERE turn = ? ORDER BY path`, turn)
}

// ExpireTurns forgets the checkpoints of the turns that ended before a time.
func (l *Ledger) ExpireTurns(sandbox string, before time.Time) error {
	return l.decide(`UPDATE turns SET before = '', after = '' WHERE sandbox = ? AND before != '' AND ended_at BETWEEN 1 AND ?`,
		sandbox, nanos(before))
}

// UndoableEnds returns when each turn ended that still has checkpoints, oldest first.
func (l *Ledger) UndoableEnds(sandbox string) ([]time.Time, error) {
	return query(l, func(t *time.Time) []any { return []any{timeColumn{t}} },
		`SELECT ended_at FROM turns WHERE sandbox = ? AND before != after AND ended_at != 0 ORDER BY ended_at`, sandbox)
}

// Checkpoints returns every one that the ledger refers to.
func (l *Ledger) Checkpoints(sandbox string) ([]checkpoint.ID, error) {
	return query(l, func(id *checkpoint.ID) []any { return []any{id} }, `SELECT id FROM (
		SELECT before AS id FROM turns WHERE sandbox = ?1 UNION SELECT after FROM turns WHERE sandbox = ?1 UNION
		SELECT origin FROM histories WHERE sandbox = ?1 UNION SELECT head FROM histories WHERE sandbox = ?1) WHERE id != ''`, sandbox)
}

// LastChange returns the latest turn that changed a file, or may have, since it ended with no
// checkpoint. It returns the zero Turn if there is none.
func (l *Ledger) LastChange(sandbox string) (Turn, error) {
	turns, err := query(l, scanTurn, `SELECT `+turnColumns+` FROM turns WHERE sandbox = ? AND ended_at != 0 AND before != after
		ORDER BY number DESC LIMIT 1`, sandbox)
	return append(turns, Turn{})[0], err
}

// NextAgentTurn returns the first turn that an agent began after the one with that number, or the zero Turn.
func (l *Ledger) NextAgentTurn(sandbox string, number int) (Turn, error) {
	turns, err := query(l, scanTurn, `SELECT `+turnColumns+` FROM turns WHERE sandbox = ? AND number > ? AND kind != ? AND agent != ?
		ORDER BY number LIMIT 1`, sandbox, number, TurnOutside, control.Operator)
	return append(turns, Turn{})[0], err
}
