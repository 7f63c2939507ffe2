// Package engine holds the supervisor's live state and its rules. It has no lock
// on turns of its own: each running sandbox is a workspace, whose hooks it serves.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/lifecycle"
)

// endTimeout bounds the wait for processes that have been killed. One that is
// still there is stuck in the kernel, or belongs to another user.
const endTimeout = 10 * time.Second

var (
	errClosing = wire.Stopped.With("the supervisor was stopped")
	errWontDie = fmt.Errorf("some processes are still there %v after being killed: end them by hand, as their owner", endTimeout)
)

// Options configures an [Engine].
type Options struct {
	Paths config.Paths
	// Executable is the baton binary that keepers run.
	Executable string
	Log        *slog.Logger
}

// An Engine is safe for concurrent use.
type Engine struct {
	opts   Options
	ledger *ledger.Ledger

	// turns wraps each turn, on its workspace's own sandbox.
	turns *lifecycle.Middleware
	// noGate says why agents here are cooperative. It tries a gate when first asked.
	noGate func() error
	guests *guestListener

	// mu guards the state of the engine and of all its boxes. The order of locks is
	// box.ops, mu, and then a workspace's or a pane's own. Hooks take mu,
	// so nothing waits for a turn or a process while holding it.
	mu    sync.Mutex
	boxes []*box // oldest first
	// making is the boxes that have claimed a name and a folder, and are not there yet.
	making []*box
	calls  calls
	// orphans are the programs that no box follows.
	orphans []*orphan
	// parents watches for a workspace's folder being replaced. It is made at need.
	parents *gate.Watcher
	// background counts the checkpoints and collections that no request waits for.
	background sync.WaitGroup
	changed    signal
	closing    bool
	// colors are those of the last terminal that launched a pane and knew its own.
	colors control.Colors
}

// Open loads the ledger, and adopts what an earlier supervisor left running.
func Open(ctx context.Context, opts Options) (*Engine, error) {
	store, err := ledger.Open(ledger.File(opts.Paths))
	if errors.Is(err, ledger.ErrDamaged) {
		return nil, abandonLedger(opts.Paths, err)
	}
	if err != nil {
		return nil, err
	}
	e := &Engine{opts: opts, ledger: store, guests: newGuestListener(), calls: calls{lifecycles: map[backend.Setup]callLifecycle{}, asking: map[string]int{}}}
	e.noGate = sync.OnceValue(func() error { return keeper.Probe(opts.Executable, opts.Paths) })
	e.renewBinary()
	if e.turns, _, err = newMiddleware(lifecycle.ManagerOptions{}); err == nil {
		err = e.restore(ctx)
	}
	if err != nil {
		store.Close()
		return nil, err
	}
	e.sweepCopies(ctx)
	e.resumeCalls(ctx)
	return e, nil
}

// Shutdown ends every pane and command, and refuses new ones. Sandboxes stay
// running, and turns that were given or taken stay held.
func (e *Engine) Shutdown(ctx context.Context) error {
	e.mu.Lock()
	e.closing = true
	var ending []<-chan struct{}
	for _, b := range e.boxes {
		ending = append(ending, e.endProgramsLocked(b, errClosing.Error())...)
	}
	e.mu.Unlock()
	if err := errors.Join(e.endOrphans(func(*orphan) bool { return true }), awaitEnded(ctx, ending...)); err != nil {
		return err
	}
	e.calls.finishing.Wait()
	return nil
}

// Close releases the ledger and what is left of the live state.
func (e *Engine) Close() error {
	e.mu.Lock()
	for _, b := range e.boxes {
		if b.history.interruptCollection(); b.live != nil {
			b.live.stopTending()
			b.live.closeSockets()
		}
	}
	e.mu.Unlock()
	e.guests.close()
	e.background.Wait()

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.boxes {
		if store := b.history.store; store != nil {
			e.report(b, store.Close())
		}
		for _, p := range b.panes {
			p.screen.Close()
		}
	}
	if e.parents != nil {
		e.parents.Close()
	}
	return e.ledger.Close()
}

// signal wakes whoever waits for a change. Engine.mu guards it.
type signal struct{ waiting chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// touchLocked follows any change to a box.
func (e *Engine) touchLocked(b *box) {
	b.version++
	b.changed.raise()
	e.changed.raise()
}

// report logs a failure that no request is waiting to hear of, and that leaves nothing
// wrong for the user to act on. The ledger itself retries a write that its disk refused.
func (e *Engine) report(b *box, err error) {
	if err != nil {
		e.opts.Log.Error("background failure", "sandbox", b.Name, "error", err)
	}
}

func awaitEnded(ctx context.Context, endings ...<-chan struct{}) error {
	timeout := time.NewTimer(endTimeout)
	defer timeout.Stop()
	for _, ended := range endings {
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout.C:
			return errWontDie
		}
	}
	return nil
}

// awaitLocked lets go of the mutex until done holds or cancelled is closed.
func (e *Engine) awaitLocked(b *box, cancelled <-chan struct{}, done func() bool) bool {
	for !done() {
		changed := b.changed.next()
		e.mu.Unlock()
		select {
		case <-changed:
			e.mu.Lock()
		case <-cancelled:
			e.mu.Lock()
			return false
		}
	}
	return true
}
