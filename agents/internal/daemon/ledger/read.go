package ledger

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// query scans each row into the fields that columns returns.
func query[T any](s *store, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	_ = s.Flush() // If that fails the answer is out of date, which the supervisor's status says.
	rows, err := s.db.QueryContext(context.Background(), statement, args...)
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

// first returns the first row that a query found, or the zero value if it found none.
func first[T any](rows []T, err error) (row T, _ error) {
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}

// itself gives the columns of a row that is one value.
func itself[T any](value *T) []any { return []any{value} }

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

// jsonColumn reads and writes a value that is stored as JSON text.
type jsonColumn[T any] struct{ to *T }

func asJSON[T any](to *T) jsonColumn[T] { return jsonColumn[T]{to} }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.to)
	return string(text), err
}

func (c jsonColumn[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("%v is not JSON text", value)
	}
	return json.Unmarshal([]byte(text), c.to)
}
