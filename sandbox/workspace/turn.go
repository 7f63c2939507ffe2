package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/folderlock"
	"github.com/baton/baton/sandbox/internal/hostproc"
)

// A Turn is one request for the exclusive right to write, from joining the line
// to its release. It is not tied to a goroutine or a call.
type Turn struct {
	lock     *turnLock
	agent    *Agent // nil for the operator
	outer    *Turn  // the turn that the request was made inside of
	task     string // what it is for, as [WithTask] has it
	preempts bool   // it suspends the holder, and does not wait for it
	lands    bool   // it is for the landing of a draft
	isPrompt bool   // it is for an [Agent.Do] in a draft, whose landing includes earlier unlanded work

	// outerClaims are the folder claims that the outer turns held when this one was requested.
	outerClaims []*folderlock.Claim

	// life is cancelled, with the cause, as soon as the turn begins to end.
	life    context.Context
	cancel  context.CancelCauseFunc
	granted chan struct{}
	done    chan struct{}
	// cause is why it was cut short, if it was. It is set once, before life is cancelled.
	cause error

	// The fields below are guarded by lock.mu.
	info      TurnInfo
	mutations int    // calls in flight, which delay the hand-over
	unhold    func() // frees the hold that keeps the sandbox from expiring
}

// TurnInfo describes a turn. It is all that [Workspace.Restore] needs.
type TurnInfo struct {
	// Agent is empty for the operator.
	Agent string
	// Number and StartedAt are zero until the turn reaches the head of the line.
	Number    int
	QueuedAt  time.Time
	StartedAt time.Time
	Suspended bool
	// WaitedForFolder means that another workspace has had the folder since this one's previous turn.
	WaitedForFolder bool
}

func (l *turnLock) newTurn(info TurnInfo) *Turn {
	life, cancel := context.WithCancelCause(context.Background())
	return &Turn{lock: l, info: info, life: life, cancel: cancel, granted: make(chan struct{}), done: make(chan struct{})}
}

// Info describes the turn as it is now.
func (t *Turn) Info() TurnInfo {
	t.lock.mu.Lock()
	defer t.lock.mu.Unlock()
	return t.info
}

// Wait returns nil once the turn is granted. If ctx ends first, it gives up the
// place in line.
func (t *Turn) Wait(ctx context.Context) error {
	select {
	case <-t.granted:
		return t.Err()
	case <-t.life.Done():
		return t.Err()
	case <-ctx.Done():
		t.Revoke(ctx.Err())
		return ctx.Err()
	}
}

// Release ends the turn, or gives up its place in line, and returns once the lock has been handed over.
// Releasing again does nothing. A hook must use Revoke instead, since the hand-over waits for the hook.
func (t *Turn) Release() {
	t.Revoke(nil)
	<-t.done
}

// Revoke ends the turn, or gives up its place in line, and returns at once. From now on the turn
// cannot write, and its calls in flight are cancelled. Err then wraps cause, which may be nil.
func (t *Turn) Revoke(cause error) {
	t.lock.mu.Lock()
	defer t.lock.mu.Unlock()
	t.endLocked(cause)
}

// Done is closed once the turn has ended and its release hook has returned.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Err is nil until the turn begins to end, and then an [ErrTurnEnded] with the cause.
func (t *Turn) Err() error { return context.Cause(t.life) }

func (t *Turn) endLocked(cause error) {
	if t.Err() != nil {
		return
	}
	t.cause = cause
	if cause == nil {
		t.cancel(ErrTurnEnded)
	} else {
		t.cancel(fmt.Errorf("%w: %w", ErrTurnEnded, cause))
	}
	if index := slices.Index(t.lock.queue, t); index >= 0 {
		t.lock.queue = slices.Delete(t.lock.queue, index, index+1)
		close(t.done)
	}
	t.lock.advanceLocked()
}

type turnKey struct{}

func turnIn(ctx context.Context) *Turn {
	turn, _ := ctx.Value(turnKey{}).(*Turn)
	return turn
}

// Bind returns a context in which the agent's calls join this turn. It is
// cancelled when the turn ends. Call cancel when done with it.
func (t *Turn) Bind(ctx context.Context) (bound context.Context, cancel context.CancelFunc) {
	if turnIn(ctx) != t {
		ctx = hostproc.Observed(ctx, t.noteCommand)
	}
	bound, cancelWith := context.WithCancelCause(context.WithValue(ctx, turnKey{}, t))
	stop := context.AfterFunc(t.life, func() { cancelWith(t.Err()) })
	return bound, func() {
		stop()
		cancelWith(t.Err())
	}
}

// noteCommand hears of each process that is started on this host in the turn.
func (t *Turn) noteCommand(pid int) (ended func()) {
	t.folderClaim().Include(pid, false)
	return t.lock.board.noteCommand(t.Info().Agent, pid)
}

// Mutate runs change while this turn holds the lock, waiting first if the turn is
// in line or suspended. The lock is not handed over until change has returned, so
// change must not release the turn or keep sb.
func (t *Turn) Mutate(ctx context.Context, change func(ctx context.Context, sb sandbox.Sandbox) error) error {
	sb, err := t.beginMutation(ctx)
	if err != nil {
		return err
	}
	defer func() {
		t.lock.mu.Lock()
		defer t.lock.mu.Unlock()
		t.mutations--
		t.lock.driveLocked()
	}()
	return t.run(ctx, func(ctx context.Context) error { return change(ctx, sb) })
}

// run gives call a context that is bound to the turn. If the turn's end cancels the call, the error says why.
func (t *Turn) run(ctx context.Context, call func(context.Context) error) error {
	bound, cancel := t.Bind(ctx)
	defer cancel()
	err := call(bound)
	if ended := t.Err(); ended != nil && errors.Is(err, context.Canceled) {
		return ended
	}
	return blameOperator(t.Err(), err)
}

// beginMutation waits until the turn may write, and counts a call in flight.
func (t *Turn) beginMutation(ctx context.Context) (sandbox.Sandbox, error) {
	l := t.lock
	for {
		l.mu.Lock()
		err, sb, changed := t.Err(), l.sandbox, l.changed
		if err == nil && l.holder == t && l.open {
			t.mutations++
			l.mu.Unlock()
			return sb, nil
		}
		l.mu.Unlock()
		if err != nil {
			return nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func awaitEnd(ctx context.Context, turns []*Turn) error {
	for _, turn := range turns {
		select {
		case <-turn.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
