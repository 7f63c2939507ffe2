package engine

import (
	"context"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
)

const wakeEvery = time.Second

// keepKeepersAwake continues a box's keepers for as long as it has turns. One that somebody
// has stopped neither closes its gate nor reports an exit, and no event tells of that.
func (e *Engine) keepKeepersAwake(ctx context.Context, b *box) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.awaitLocked(b, ctx.Done(), func() bool { return len(b.leases) > 0 }) {
		e.mu.Unlock()
		select {
		case <-ctx.Done():
			e.mu.Lock()
			return
		case <-time.After(wakeEvery):
		}
		e.mu.Lock()
		for _, p := range b.programs {
			if !b.underPausedKeeper(p) {
				p.wake()
			}
		}
	}
}

// underPausedKeeper reports whether baton itself has stopped a keeper, as part of another's program.
func (b *box) underPausedKeeper(p *program) bool {
	outer := b.program(p.Outer)
	return outer != nil && (outer.status.Paused || b.underPausedKeeper(outer))
}

func (p *program) wake() { proc.Signal([]int{p.KeeperPID}, syscall.SIGCONT) }
