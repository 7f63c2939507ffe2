package ledger

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// migrationFiles make the ledger's format: version N is what the first N files give, in
// order of name. A file that has been released never changes.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

func migrations() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // Only a malformed pattern fails.
	return names
}

// version returns the format of an existing ledger, if this baton can read it.
func (s *store) version() (int, error) {
	found, err := first(query(s, itself[int], "PRAGMA user_version"))
	switch newest := len(migrations()); {
	case err != nil:
		return 0, err
	case found <= 0:
		return 0, fmt.Errorf("%w (it is empty)", ErrDamaged)
	case found > newest:
		return 0, fmt.Errorf("it has format %d and this baton reads %d: upgrade baton", found, newest)
	}
	return found, nil
}

// migrate brings a ledger from format from to the newest. It does all of that or nothing,
// so that after a failure the baton that wrote the ledger still opens it.
func (s *store) migrate(from int) error {
	names := migrations()
	if from == len(names) {
		return nil
	}
	return s.inTransaction(func(tx *sql.Tx) error {
		for _, name := range names[from:] {
			statements, err := migrationFiles.ReadFile(name)
			if err == nil {
				_, err = tx.ExecContext(context.Background(), string(statements))
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		_, err := tx.ExecContext(context.Background(), fmt.Sprintf("PRAGMA user_version = %d", len(names)))
		return err
	})
}

// createIfMissing gives a new ledger its name only once it is whole. So one that is found
// empty has been emptied, and is never taken for new.
func createIfMissing(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	staging := path + ".new"
	// A journal that has outlived its ledger must not be applied to the new one.
	for _, leftover := range []string{staging, path + "-wal", path + "-shm"} {
		if err := os.Remove(leftover); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	l, err := connect(staging, "_pragma=journal_mode(MEMORY)")
	if err != nil {
		return err
	}
	if err := errors.Join(l.migrate(0), l.db.Close()); err != nil {
		return err
	}
	return os.Rename(staging, path)
}
