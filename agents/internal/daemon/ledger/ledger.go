// Package ledger stores sandboxes, agents, panes, turns and events in SQLite.
// It never holds an environment.
package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/config"
	_ "modernc.org/sqlite" // The driver.
)

// A Ledger is safe for concurrent use. Its calls take no context: they are short,
// and a client that goes away must not stop a fact from being recorded.
type Ledger struct {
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
	return &Ledger{db: db, prepared: map[string]*sql.Stmt{}, unpruned: map[string]int{}}, nil
}

// Close closes the ledger. It fails if some facts are lost, since they could still not be stored.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lost error
	if err := l.drainLocked(); err != nil {
		lost = fmt.Errorf("the last %d records were not stored: %w", len(l.backlog), writeFailure(err))
	}
	l.backlog = nil
	if l.reserve != nil {
		l.reserve.file.Close()
	}
	return errors.Join(lost, l.db.Close())
}

// query scans each row into the fields that columns returns.
func query[T any](l *Ledger, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	_ = l.Flush() // If that fails the answer is out of date, which the supervisor's status says.
	rows, err := l.db.QueryContext(context.Background(), statement, args...)
	if err != nil {
		return nil, readFailure(err)
	}
	defer rows.Close()
	found := []T{}
	for err == nil && rows.Next() {
		var row T
		err = rows.Scan(columns(&row)...)
		found = append(found, row)
	}
	if err = errors.Join(err, rows.Err()); err != nil {
		return nil, readFailure(err)
	}
	return found, nil
}

func readFailure(err error) error {
	if isCorrupt(err) {
		err = damaged(err)
	}
	return fmt.Errorf("read the ledger: %w", err)
}

// queryOne returns the zero value if there is no row.
func queryOne[T any](l *Ledger, statement string, args ...any) (value T, err error) {
	rows, err := query(l, func(value *T) []any { return []any{value} }, statement, args...)
	if len(rows) > 0 {
		value = rows[0]
	}
	return value, err
}

// nanos stores a time as Unix nanoseconds, and the zero time as 0.
func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}

// timeColumn reads what nanos wrote.
type timeColumn struct{ to *time.Time }

func (c timeColumn) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return fmt.Errorf("%v is not a time", value)
	}
	if n != 0 {
		*c.to = time.Unix(0, n)
	}
	return nil
}

// jsonColumn reads a value that is stored as JSON text.
type jsonColumn[T any] struct{ to *T }

func asJSON[T any](to *T) jsonColumn[T] { return jsonColumn[T]{to} }

func (c jsonColumn[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("%v is not JSON text", value)
	}
	return json.Unmarshal([]byte(text), c.to)
}
