package ledger

import (
	"context"
	"database/sql"

	"github.com/baton/baton/sandbox/checkpoint"
)

// AddCommit notes that a commit has a turn's changes of some paths, up to the checkpoint after.
func (l *Ledger) AddCommit(sandbox string, number int, after checkpoint.ID, paths []string, commit string) error {
	add := func(tx *sql.Tx) error {
		for _, path := range paths {
			if _, err := tx.ExecContext(context.Background(), `INSERT OR REPLACE INTO commits
				SELECT id, ?, ?, ? FROM turns WHERE sandbox = ? AND number = ?`, []byte(path), after, commit, sandbox, number); err != nil {
				return err
			}
		}
		return nil
	}
	return l.remember(func() error { return l.inTransaction(add) })
}

// Commits returns, by path, the commit that has a turn's changes. It has none for an outside entry that has grown since.
func (l *Ledger) Commits(t Turn) (map[string]string, error) {
	rows, err := query(l.store, func(row *[2]string) []any { return []any{&row[0], &row[1]} },
		`SELECT path, id FROM commits WHERE turn = ? AND after = ?`, t.ID, t.After)
	commits := make(map[string]string, len(rows))
	for _, row := range rows {
		commits[row[0]] = row[1]
	}
	return commits, err
}
