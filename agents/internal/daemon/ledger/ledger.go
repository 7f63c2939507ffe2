// Package ledger stores sandboxes, agents, panes, turns and events in SQLite.
// It never holds an environment.
package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	_ "modernc.org/sqlite" // The driver.

	"github.com/baton/baton/config"
)

// A Ledger has the queries of every table, each table's in a file of its own. It is safe for concurrent use. Its calls
// take no context: they are short, and a client that goes away must not stop a fact from being recorded.
type Ledger struct{ *store }

// A store is the database that the tables share, and what waits to be written to it.
type store struct {
	db *sql.DB

	// mu is held for each write, and guards the rest.
	mu sync.Mutex
	// Preparing a statement costs as much as running it, and a hand-over runs several.
	prepared map[string]*sql.Stmt
	reserve  *reserve
	// backlog is the facts that could not be stored yet, oldest first.
	backlog []func() error
	retry   *time.Timer
	// unpruned counts each sandbox's events since its oldest were last deleted.
	unpruned map[string]int
}

// File returns where an installation keeps its ledger.
func File(paths config.Paths) string { return filepath.Join(paths.StateDir, "ledger.db") }

// Open opens the ledger at path and brings it to the newest format, or makes it.
func Open(path string) (l *Ledger, err error) {
	room, err := openReserve(path + "-reserve")
	if err != nil {
		return nil, err
	}
	err = room.spendOn(func() error {
		l, err = open(path)
		return err
	})
	if err != nil {
		room.file.Close()
		if codeOf(err) != 0 && !errors.Is(err, ErrDamaged) {
			err = writeFailure(err)
		}
		return nil, fmt.Errorf("ledger %s: %w", path, err)
	}
	l.reserve = room
	_ = room.refill() // Whatever is to begin tries again, and is refused.
	return l, nil
}

func open(path string) (*Ledger, error) {
	if err := createIfMissing(path); err != nil {
		return nil, err
	}
	// SQLite would take it for a new database, and delete the journal beside it.
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, fmt.Errorf("%w (it is empty)", ErrDamaged)
	}
	// With WAL, synchronous=NORMAL loses no commit when a process dies. A power cut
	// may lose the last few, but also ends the processes that they were about.
	settings := url.Values{"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(ON)"}}
	l, err := connect(path, settings.Encode())
	if err != nil {
		return nil, err
	}
	var version int
	if err = l.check(); err == nil {
		version, err = l.version()
	}
	if err == nil {
		err = l.migrate(version)
	}
	if err != nil {
		l.db.Close()
		return nil, err
	}
	return l, nil
}

// Read opens a ledger only to look at it, whatever its supervisor is doing. One of an older
// format stays as it is, so a query of what was added since fails.
func Read(path string) (*Ledger, error) {
	l, err := connect(path, "mode=ro&_pragma=busy_timeout(1000)")
	if err != nil {
		return nil, err
	}
	if _, err := l.version(); err != nil {
		l.db.Close()
		return nil, fmt.Errorf("ledger %s: %w", path, err)
	}
	return l, nil
}

func connect(path, settings string) (*Ledger, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &Ledger{&store{db: db, prepared: map[string]*sql.Stmt{}, unpruned: map[string]int{}}}, nil
}

// Close closes the ledger. It fails if some facts are lost, since they could still not be stored.
func (s *store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lost error
	if err := s.drainLocked(); err != nil {
		lost = fmt.Errorf("the last %d records were not stored: %w", len(s.backlog), writeFailure(err))
	}
	s.backlog = nil
	if s.reserve != nil {
		s.reserve.file.Close()
	}
	return errors.Join(lost, s.db.Close())
}
