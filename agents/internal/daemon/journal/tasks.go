package journal

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
)

const (
	// slowAfter is how long work goes on before anybody is told of it.
	slowAfter = time.Second
	// readable is as often as a reader can follow. A shorter step is not shown in place of the work that it is part of.
	readable = 200 * time.Millisecond
)

// Tasks is the supervisor's own work in a sandbox. It costs next to nothing unless it is slow and somebody watches.
// The zero value is ready, and safe for concurrent use.
type Tasks struct {
	mu sync.Mutex
	// running is oldest first.
	running []*task
	// slowEnded is when slow work last ended. What begins just then is its next part.
	slowEnded time.Time
	// changed is raised when the first begins, and when the last ends.
	changed Signal
}

type task struct {
	what  string
	total int
	done  func() int
	// It can be read from readableAt on, and counts as slow from slowAt.
	readableAt, slowAt time.Time
}

// Begin is Count for work that has nothing to count.
func (ts *Tasks) Begin(what string) (end func()) { return ts.Count(what, 0, func() int { return 0 }) }

// Count notes work until end is called. total is zero if it is unknown.
func (ts *Tasks) Count(what string, total int, done func() int) (end func()) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	now := time.Now()
	t := &task{what, total, done, now.Add(readable), now.Add(slowAfter)}
	if now.Sub(ts.slowEnded) < readable {
		t.slowAt = t.readableAt
	}
	if ts.running = append(ts.running, t); len(ts.running) == 1 {
		ts.changed.Raise()
	}
	return func() {
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if now := time.Now(); !now.Before(t.slowAt) {
			ts.slowEnded = now
		}
		if ts.running = slices.DeleteFunc(ts.running, func(other *task) bool { return other == t }); len(ts.running) == 0 {
			ts.changed.Raise()
		}
	}
}

// look returns the latest step of slow work, or nothing. again is the time until the next look is due, or zero for none.
func (ts *Tasks) look() (_ control.Task, again time.Duration) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if len(ts.running) == 0 {
		return control.Task{}, 0
	}
	shown := ts.running[0]
	if early := time.Until(shown.slowAt); early > 0 {
		return control.Task{}, early
	}
	for _, t := range ts.running {
		if time.Until(t.readableAt) <= 0 {
			shown = t
		}
	}
	return control.Task{What: shown.what, Done: shown.done(), Total: shown.total}, readable
}

// Watch sends how slow work is going whenever that differs, and the zero task once it is over.
func (ts *Tasks) Watch(ctx context.Context, send func(control.Task) error) error {
	for sent := (control.Task{}); ; {
		changed := ts.changed.Next()
		now, again := ts.look()
		if now != sent {
			if err := send(now); err != nil {
				return err
			}
			sent = now
		}
		var due <-chan time.Time
		if again > 0 {
			due = time.After(again)
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
