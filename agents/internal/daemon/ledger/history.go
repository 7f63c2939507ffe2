package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
)

// History is a sandbox's first checkpoint, and the last that is accounted for.
type History struct{ Origin, Head checkpoint.ID }

// SaveHistory adds or updates a sandbox's history.
func (l *Ledger) SaveHistory(sandbox string, h History) error {
	return l.record(`INSERT OR REPLACE INTO histories VALUES (?, ?, ?)`, sandbox, h.Origin, h.Head)
}

// History returns a sandbox's history, which is zero before the first checkpoint.
func (l *Ledger) History(sandbox string) (History, error) {
	return first(query(l.store, func(h *History) []any { return []any{&h.Origin, &h.Head} },
		`SELECT origin, head FROM histories WHERE sandbox = ?`, sandbox))
}

// SetChanges replaces a turn's list of changes.
func (l *Ledger) SetChanges(turnID int64, changes []checkpoint.Change) error {
	replace := func(tx *sql.Tx) error {
		ctx := context.Background()
		if _, err := tx.ExecContext(ctx, `DELETE FROM changes WHERE turn = ?`, turnID); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, c := range changes {
			if _, err := insert.ExecContext(ctx, turnID, []byte(c.Path), c.Kind, c.Added, c.Removed, c.Content); err != nil {
				return err
			}
		}
		return nil
	}
	return l.remember(func() error { return l.inTransaction(replace) })
}

// Changes returns the files that a turn changed, in order of path.
func (l *Ledger) Changes(turnID int64) ([]checkpoint.Change, error) {
	byTurn, err := l.changesByTurn([]int64{turnID})
	return append([]checkpoint.Change{}, byTurn[turnID]...), err
}

// LoadChanges fills in the Changes of each turn, with one query for all.
func (l *Ledger) LoadChanges(turns []Turn) error {
	ids := make([]int64, len(turns))
	for i, t := range turns {
		ids[i] = t.ID
	}
	byTurn, err := l.changesByTurn(ids)
	for i, t := range turns {
		turns[i].Changes = byTurn[t.ID]
	}
	return err
}

func (l *Ledger) changesByTurn(ids []int64) (map[int64][]checkpoint.Change, error) {
	type row struct {
		turn int64
		checkpoint.Change
	}
	rows, err := query(l.store, func(r *row) []any { return []any{&r.turn, &r.Path, &r.Kind, &r.Added, &r.Removed, &r.Content} },
		`SELECT turn, path, kind, added, removed, content FROM changes
		WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY turn, path`, asJSON(&ids))
	byTurn := map[int64][]checkpoint.Change{}
	for _, r := range rows {
		byTurn[r.turn] = append(byTurn[r.turn], r.Change)
	}
	return byTurn, err
}

// BegunTurns returns every turn that has a number, in that order.
func (l *Ledger) BegunTurns(sandbox string) ([]Turn, error) {
	return l.turnsWhere(`sandbox = ? AND number > 0 ORDER BY number`, sandbox)
}

// ExpireTurns forgets the checkpoints of the turns that ended before a time.
func (l *Ledger) ExpireTurns(sandbox string, before time.Time) error {
	return l.decide(`UPDATE turns SET before = '', after = '' WHERE sandbox = ? AND before != '' AND ended_at BETWEEN 1 AND ?`,
		sandbox, nanos(before))
}

// UndoableEnds returns when each turn ended that still has checkpoints, oldest first.
func (l *Ledger) UndoableEnds(sandbox string) ([]time.Time, error) {
	return query(l.store, func(t *time.Time) []any { return []any{timeColumn{t}} },
		`SELECT ended_at FROM turns WHERE sandbox = ? AND before != after AND ended_at != 0 ORDER BY ended_at`, sandbox)
}

// Checkpoints returns every checkpoint that the ledger refers to.
func (l *Ledger) Checkpoints(sandbox string) ([]checkpoint.ID, error) {
	return query(l.store, itself[checkpoint.ID], `SELECT id FROM (
		SELECT before AS id FROM turns WHERE sandbox = ?1 UNION SELECT after FROM turns WHERE sandbox = ?1 UNION
		SELECT origin FROM histories WHERE sandbox = ?1 UNION SELECT head FROM histories WHERE sandbox = ?1) WHERE id != ''`, sandbox)
}
