package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// ErrDamaged means that the file is no sound ledger. A full disk, or a newer format, is not that.
var ErrDamaged = errors.New("it is damaged")

// codeOf returns SQLite's primary code, or zero.
func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func isCorrupt(err error) bool {
	return codeOf(err) == codes.SQLITE_CORRUPT || codeOf(err) == codes.SQLITE_NOTADB
}

// damaged describes damage that is found while the ledger is in use.
func damaged(cause error) error {
	return fmt.Errorf("%w (%w): run `baton server restart`, which sets it aside and ends no agent", ErrDamaged, cause)
}

func (s *store) check() error {
	var verdict string
	err := s.db.QueryRowContext(context.Background(), "PRAGMA quick_check(1)").Scan(&verdict)
	if isCorrupt(err) {
		return fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	if err == nil && verdict != "ok" {
		return fmt.Errorf("%w (%.100q)", ErrDamaged, verdict)
	}
	return err
}

// IsLost reports whether a ledger that was opened has been emptied or deleted since. SQLite goes
// on from its cache and its journal, so nothing else shows that.
func IsLost(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0)
}

// SetAside renames a damaged ledger with its journal, and returns its new path.
func SetAside(path string) (aside string, err error) {
	aside = path + ".damaged-" + time.Now().Format("20060102-150405.000")
	// The journal goes first: one that is left without its ledger is deleted.
	for _, part := range []string{"-wal", "-shm", ""} {
		if err := os.Rename(path+part, aside+part); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}
