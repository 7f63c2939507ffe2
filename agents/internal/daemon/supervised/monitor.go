package supervised

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/launch"
)

// A monitor is a sandbox's mutex, with the only ways to wait while it is held.
type monitor struct {
	mu sync.Mutex
	// journal is touched after every change to what the mutex guards.
	journal *journal.Journal
}

// lock takes the mutex. Write `defer s.lock()()`.
func (m *monitor) lock() (unlock func()) {
	m.mu.Lock()
	return m.mu.Unlock
}

// unlocked lets go of the mutex while slow runs.
func (m *monitor) unlocked(slow func() error) error {
	m.mu.Unlock()
	defer m.mu.Lock()
	return slow()
}

// aside lets go of the mutex while slow runs. Unlike unlocked, it returns no error: slow assigns its own results.
func (m *monitor) aside(slow func()) {
	m.mu.Unlock()
	defer m.mu.Lock()
	slow()
}

// await lets go of the mutex until done holds, and reports false if ctx ends first. done runs with the mutex.
func (m *monitor) await(ctx context.Context, done func() bool) bool {
	for {
		changed := m.journal.Changed()
		if done() {
			return true
		}
		if ctx.Err() != nil {
			return false
		}
		m.aside(func() {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		})
	}
}

// sleep lets go of the mutex for a time, and reports false if ctx has ended by then.
func (m *monitor) sleep(ctx context.Context, d time.Duration) bool {
	m.aside(func() {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	})
	return ctx.Err() == nil
}

// locked returns a function that runs f with the mutex, for a goroutine or a callback.
func (m *monitor) locked(f func()) func() {
	return func() {
		defer m.lock()()
		f()
	}
}

// after runs f with the mutex, once some time has passed.
func (m *monitor) after(d time.Duration, f func()) *time.Timer { return time.AfterFunc(d, m.locked(f)) }

// awaitEnded waits until processes that have been told to end have done so.
func (m *monitor) awaitEnded(ctx context.Context, endings []<-chan struct{}) error {
	ctx, cancel := context.WithTimeoutCause(ctx, launch.EndTimeout, launch.ErrWontDie)
	defer cancel()
	return m.unlocked(func() error {
		for _, ended := range endings {
			select {
			case <-ended:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
}

// forever is the context of a wait that nothing may cut short.
var forever = context.Background()
