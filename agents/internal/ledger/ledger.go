// Package ledger stores sandboxes, agents, panes, turns and events in SQLite.
// It never holds an environment.
package ledger

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/config"
	_ "modernc.org/sqlite" // The driver.
)

// version is the stored format's, kept in SQLite's user_version.
const version = 1

//go:embed schema.sql
var schema string

// A Ledger is safe for concurrent use. Its calls take no context: they are short,
// and a client that goes away must not stop a fact from being recorded.
type Ledger struct {
	db *sql.DB

	// Preparing a statement costs as much as running it, and a hand-over runs several.
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

// Open opens the ledger at path, or makes it.
func Open(path string) (*Ledger, error) {
	// With WAL, synchronous=NORMAL loses no commit when a process dies. A power cut
	// may lose the last few, but also ends the processes that they were about.
	settings := url.Values{"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(ON)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	l := &Ledger{db: db, prepared: map[string]*sql.Stmt{}}
	if err = l.check(); err == nil {
		err = l.migrate()
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("ledger %s: %w", path, err)
	}
	return l, nil
}

// Read opens a ledger only to look at it, whatever its supervisor is doing.
func Read(path string) (*Ledger, error) {
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(1000)"}).String())
	if err != nil {
		return nil, err
	}
	l := &Ledger{db: db}
	found, err := queryOne[int](l, "PRAGMA user_version")
	if err == nil && found != version {
		err = fmt.Errorf("it has format %d and this baton reads %d", found, version)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("ledger %s: %w", path, err)
	}
	return l, nil
}

// File returns where an installation keeps its ledger.
func File(paths config.Paths) string { return filepath.Join(paths.StateDir, "ledger.db") }

func (l *Ledger) migrate() error {
	var found int
	if err := l.db.QueryRowContext(context.Background(), "PRAGMA user_version").Scan(&found); err != nil {
		return err
	}
	switch found {
	case version:
		return nil
	case 0:
		return l.exec(fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", schema, version))
	}
	return fmt.Errorf("it has format %d and this baton reads %d: upgrade baton", found, version)
}

// Close closes the ledger.
func (l *Ledger) Close() error { return l.db.Close() }

func (l *Ledger) exec(statement string, args ...any) error {
	_, err := l.insert(statement, args...)
	return err
}

func (l *Ledger) insert(statement string, args ...any) (id int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.prepared[statement] == nil {
		if l.prepared[statement], err = l.db.PrepareContext(context.Background(), statement); err != nil { //nolint:sqlclosecheck // Closing the database closes it.
			return 0, writeFailure(err)
		}
	}
	result, err := l.prepared[statement].ExecContext(context.Background(), args...)
	if err != nil {
		return 0, writeFailure(err)
	}
	return result.LastInsertId()
}

// query scans each row into the fields that columns returns.
func query[T any](l *Ledger, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := l.db.QueryContext(context.Background(), statement, args...)
	if err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	defer rows.Close()
	found := []T{}
	for err == nil && rows.Next() {
		var row T
		err = rows.Scan(columns(&row)...)
		found = append(found, row)
	}
	if err = errors.Join(err, rows.Err()); err != nil {
		return nil, fmt.Errorf("read the ledger: %w", err)
	}
	return found, nil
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
