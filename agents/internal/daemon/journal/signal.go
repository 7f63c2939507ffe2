package journal

import (
	"context"
	"sync"
	"time"
)

// A Signal wakes everybody who waits for a change. The zero Signal is ready, and safe for concurrent use.
type Signal struct {
	mu      sync.Mutex
	waiting chan struct{}
	raised  int
}

// Next returns a channel that the next Raise closes. Take it before looking at the state that it is about.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

// Raise wakes everybody who has called Next. Call it after a change.
func (s *Signal) Raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.raised++
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// Revision counts the changes so far.
func (s *Signal) Revision() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.raised
}

// Settle is how long a watcher waits after a change. That gathers the several changes of one
// hand-over into one update, and keeps watchers from competing with it.
const Settle = 5 * time.Millisecond

// Await returns once changed is closed and things have settled, or with the cause of ctx's end.
func Await(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
		time.Sleep(Settle)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
