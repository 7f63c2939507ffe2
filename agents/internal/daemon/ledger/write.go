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
//     waits in the backlog and is tried again: see [store.remember].
//   - A decision takes effect only once it is stored, so it fails instead: see [store.decide].
//   - A beginning is a decision that facts will follow, such as a turn. It also needs the
//     reserve to be whole, so that those will find room: see [store.begin].
//
// No write passes the backlog. Whenever the supervisor dies, the ledger therefore holds a
// state that was true at some moment.

const retryEvery = time.Second

var errFull = errors.New("the disk that holds baton's state is full: free some space, and try again")

// record stores a fact.
func (s *store) record(statement string, args ...any) error {
	return s.remember(func() error {
		_, err := s.run(statement, args)
		return err
	})
}

// remember stores a fact now, or else later. It fails only for a write that no later try could store.
func (s *store) remember(write func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.drainLocked()
	if err == nil {
		err = s.reserve.spendOn(write)
	}
	if err == nil || isRejected(err) {
		return writeFailure(err)
	}
	s.backlog = append(s.backlog, write)
	s.retryLaterLocked()
	return nil
}

// decide stores a decision.
func (s *store) decide(statement string, args ...any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.decideLocked(statement, args)
	return err
}

// begin stores a beginning, and returns its row's id.
func (s *store) begin(statement string, args ...any) (id int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readyLocked(); err != nil {
		return 0, err
	}
	return s.decideLocked(statement, args)
}

func (s *store) decideLocked(statement string, args []any) (id int64, err error) {
	if err = s.drainLocked(); err == nil {
		err = s.reserve.spendOn(func() error {
			id, err = s.run(statement, args)
			return err
		})
	}
	return id, writeFailure(err)
}

// Ready says why nothing new may begin: facts wait to be stored, or the disk is full.
func (s *store) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readyLocked()
}

func (s *store) readyLocked() error {
	err := s.drainLocked()
	if err == nil {
		err = s.reserve.refill()
	}
	return writeFailure(err)
}

// Flush stores the facts that wait. If it fails, some are still in memory alone.
func (s *store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return writeFailure(s.drainLocked())
}

func (s *store) drainLocked() error {
	for len(s.backlog) > 0 {
		// A rejected fact is about a row that has gone, and would block the rest for good.
		if err := s.reserve.spendOn(s.backlog[0]); err != nil && !isRejected(err) {
			return err
		}
		s.backlog = s.backlog[1:]
	}
	return nil
}

func (s *store) retryLaterLocked() {
	if s.retry != nil {
		return
	}
	s.retry = time.AfterFunc(retryEvery, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.retry = nil
		if s.drainLocked() != nil {
			s.retryLaterLocked()
		}
	})
}

// run executes a statement, which it prepares only once. The caller holds mu.
func (s *store) run(statement string, args []any) (id int64, err error) {
	if s.prepared[statement] == nil {
		//nolint:sqlclosecheck // It goes with the database.
		s.prepared[statement], err = s.db.PrepareContext(context.Background(), statement)
		if err != nil {
			return 0, err
		}
	}
	result, err := s.prepared[statement].ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *store) inTransaction(write func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(context.Background(), nil)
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

// mayLackRoom reports whether a full disk may be the cause. SQLite gives an I/O error for a quota, or no room for its shared memory.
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
