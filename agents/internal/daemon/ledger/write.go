package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"syscall"
	"time"

	codes "modernc.org/sqlite/lib"
)

// There are three kinds of write.
//
//   - A fact has happened already, such as the end of a turn. If it cannot be stored, it
//     waits in the backlog and is tried again: see [Ledger.remember].
//   - A decision takes effect only once it is stored, so it fails instead: see [Ledger.decide].
//   - A beginning is a decision that facts will follow, such as a turn. It also needs the
//     reserve to be whole, so that those will find room: see [Ledger.insert].
//
// No write passes the backlog. Whenever the supervisor dies, the ledger therefore holds a
// state that was true at some moment.

const retryEvery = time.Second

var errFull = errors.New("the disk that holds baton's state is full: free some space, and try again")

// exec stores a fact.
func (l *Ledger) exec(statement string, args ...any) error {
	return l.remember(func() error {
		_, err := l.run(statement, args)
		return err
	})
}

// remember fails only for a write that no later try could store.
func (l *Ledger) remember(write func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.drainLocked()
	if err == nil {
		err = l.reserve.spendOn(write)
	}
	if err == nil || isRejected(err) {
		return writeFailure(err)
	}
	l.backlog = append(l.backlog, write)
	l.retryLaterLocked()
	return nil
}

// decide stores a decision.
func (l *Ledger) decide(statement string, args ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.decideLocked(statement, args)
	return err
}

// insert stores a beginning, and returns its row's id.
func (l *Ledger) insert(statement string, args ...any) (id int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.readyLocked(); err != nil {
		return 0, err
	}
	return l.decideLocked(statement, args)
}

func (l *Ledger) decideLocked(statement string, args []any) (id int64, err error) {
	if err = l.drainLocked(); err == nil {
		err = l.reserve.spendOn(func() error {
			id, err = l.run(statement, args)
			return err
		})
	}
	return id, writeFailure(err)
}

// Ready says why nothing new may begin: facts wait to be stored, or the disk is full.
func (l *Ledger) Ready() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.readyLocked()
}

func (l *Ledger) readyLocked() error {
	err := l.drainLocked()
	if err == nil {
		err = l.reserve.refill()
	}
	return writeFailure(err)
}

// Flush stores the facts that wait. If it fails, some are still in memory alone.
func (l *Ledger) Flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return writeFailure(l.drainLocked())
}

func (l *Ledger) drainLocked() error {
	for len(l.backlog) > 0 {
		// A rejected fact is about a row that has gone, and would block the rest for good.
		if err := l.reserve.spendOn(l.backlog[0]); err != nil && !isRejected(err) {
			return err
		}
		l.backlog = l.backlog[1:]
	}
	return nil
}

func (l *Ledger) retryLaterLocked() {
	if l.retry != nil {
		return
	}
	l.retry = time.AfterFunc(retryEvery, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.retry = nil
		if l.drainLocked() != nil {
			l.retryLaterLocked()
		}
	})
}

// run needs the mutex, which every write holds.
func (l *Ledger) run(statement string, args []any) (id int64, err error) {
	if l.prepared[statement] == nil {
		//nolint:sqlclosecheck // It goes with the database.
		l.prepared[statement], err = l.db.PrepareContext(context.Background(), statement)
		if err != nil {
			return 0, err
		}
	}
	result, err := l.prepared[statement].ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (l *Ledger) inTransaction(write func(*sql.Tx) error) error {
	tx, err := l.db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	if err := write(tx); err != nil {
		_ = tx.Rollback() // On a full disk SQLite has rolled back already.
		return err
	}
	return tx.Commit()
}

// isRejected reports whether the fault lies in the write itself, and not in the file or its disk.
func isRejected(err error) bool {
	switch codeOf(err) {
	case 0, codes.SQLITE_ERROR, codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_RANGE, codes.SQLITE_TOOBIG:
		return true
	}
	return false
}

// mayLackRoom includes I/O errors, which is how SQLite reports a quota, or no room for its shared memory.
func mayLackRoom(err error) bool {
	return codeOf(err) == codes.SQLITE_FULL || codeOf(err) == codes.SQLITE_IOERR
}

func writeFailure(err error) error {
	switch {
	case err == nil:
		return nil
	case codeOf(err) == codes.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return errFull
	case isCorrupt(err):
		return fmt.Errorf("write to the ledger: %w", damaged(err))
	}
	return fmt.Errorf("write to the ledger: %w", err)
}
