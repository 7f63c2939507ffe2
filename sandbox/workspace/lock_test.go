package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func TestTurnsAreExclusiveAndInArrivalOrder(t *testing.T) {
	w := started(t, workspace.Options{})
	agents := []*workspace.Agent{attach(t, w, "a", ""), attach(t, w, "b", ""), attach(t, w, "c", "")}
	first := acquire(t, agents[0])

	var order []int // Unguarded on purpose: the race detector sees any overlap.
	var calls sync.WaitGroup
	for i := range 60 {
		calls.Go(func() {
			if err := agents[i%3].Do(t.Context(), func(context.Context) error { order = append(order, i); return nil }); err != nil {
				t.Error(err)
			}
		})
		awaitQueue(w, i+1)
	}
	if state := w.State(); state.Holder != first || state.Queue[1].Info().Agent != "b" {
		t.Errorf("state = %+v", state)
	}
	first.Release()
	calls.Wait()
	if len(order) != 60 || !slices.IsSorted(order) {
		t.Errorf("served in order %v", order)
	}
}

func TestCancellingAWaitFreesItsPlace(t *testing.T) {
	w := started(t, workspace.Options{})
	coder := attach(t, w, "coder", "")
	held := acquire(t, coder)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { _, err := coder.Acquire(ctx); result <- err }()
	awaitQueue(w, 1)
	behind := enqueue(t, coder)

	cancel()
	wantErr(t, <-result, context.Canceled)
	held.Release()
	must(t, behind.Wait(t.Context()))
	if got := behind.Info().Number; got != 2 {
		t.Errorf("the next turn is number %d", got)
	}
}

func TestErrorAndPanicRelease(t *testing.T) {
	w := started(t, workspace.Options{})
	coder, failure := attach(t, w, "coder", ""), errors.New("failed")
	wantErr(t, coder.Do(t.Context(), func(context.Context) error { return failure }), failure)
	func() {
		defer func() {
			if recover() == nil {
				t.Error("the panic was swallowed")
			}
		}()
		_ = coder.Do(t.Context(), func(context.Context) error { panic("boom") })
	}()
	if w.State().Holder != nil {
		t.Error("the lock is still held")
	}
}

func TestNestedCalls(t *testing.T) {
	w := started(t, workspace.Options{})
	coder, planner := attach(t, w, "coder", ""), attach(t, w, "planner", "")
	var escaped context.Context
	must(t, coder.Do(t.Context(), func(ctx context.Context) error {
		escaped = context.WithoutCancel(ctx)
		must(t, coder.Do(ctx, func(ctx context.Context) error { return write(ctx, coder.Sandbox(), "a", "1") }))
		if holder := w.State().Holder; holder == nil || holder.Info().Number != 1 {
			t.Error("the nested call did not join turn 1")
		}
		wantErr(t, write(ctx, planner.Sandbox(), "b", "1"), workspace.ErrDeadlock)
		return nil
	}))
	wantErr(t, write(escaped, coder.Sandbox(), "a", "2"), workspace.ErrTurnEnded)
	must(t, write(escaped, planner.Sandbox(), "b", "1"))
}

func TestDeadlockAcrossWorkspaces(t *testing.T) {
	left, right := started(t, workspace.Options{}), started(t, workspace.Options{})
	holdsLeft, holdsRight := acquire(t, attach(t, left, "a", "")), acquire(t, attach(t, right, "a", ""))
	inLeft, cancelLeft := holdsLeft.Bind(t.Context())
	defer cancelLeft()
	inRight, cancelRight := holdsRight.Bind(t.Context())
	defer cancelRight()

	_, err := attach(t, right, "b", "").Enqueue(inLeft)
	must(t, err)
	_, err = attach(t, left, "b", "").Enqueue(inRight)
	wantErr(t, err, workspace.ErrDeadlock)
}

func TestEndedTurnCannotWrite(t *testing.T) {
	w := started(t, workspace.Options{})
	coder := attach(t, w, "coder", "")
	old := acquire(t, coder)
	old.Release()
	current := acquire(t, coder)
	old.Release()
	wantErr(t, writeIn(t.Context(), old, "a", "1"), workspace.ErrTurnEnded)
	must(t, writeIn(t.Context(), current, "a", "1"))
}

// journal records hooks as "grant coder".
type journal chan string

func (j journal) hooks() workspace.Hooks {
	note := func(what string) func(*workspace.Turn) {
		return func(turn *workspace.Turn) { j <- fmt.Sprint(what, " ", turn.Info().Number) }
	}
	return workspace.Hooks{
		Grant:   func(_ context.Context, turn *workspace.Turn) error { note("grant")(turn); return nil },
		Release: note("release"), Suspend: note("suspend"), Resume: note("resume"),
	}
}

func (j journal) expect(t *testing.T, entries ...string) {
	t.Helper()
	for _, want := range entries {
		if got := <-j; got != want {
			t.Fatalf("hook %q, want %q", got, want)
		}
	}
}

func TestReleaseHookDelaysTheHandOver(t *testing.T) {
	entered, proceed := make(chan struct{}, 2), make(chan struct{})
	w := started(t, workspace.Options{Hooks: workspace.Hooks{Release: func(*workspace.Turn) { entered <- struct{}{}; <-proceed }}})
	coder := attach(t, w, "coder", "")
	held, next := acquire(t, coder), enqueue(t, coder)
	held.Revoke(nil)
	<-entered
	if next.Info().Number != 0 {
		t.Error("granted during the release hook")
	}
	close(proceed)
	must(t, next.Wait(t.Context()))
}

func TestFailedGrantPassesTheTurnOn(t *testing.T) {
	failure := errors.New("no gate")
	w := started(t, workspace.Options{Hooks: workspace.Hooks{Grant: func(_ context.Context, turn *workspace.Turn) error {
		if turn.Info().Number == 1 {
			return failure
		}
		return nil
	}}})
	coder := attach(t, w, "coder", "")
	first, second := enqueue(t, coder), enqueue(t, coder)
	wantErr(t, first.Wait(t.Context()), failure)
	must(t, second.Wait(t.Context()))
}

func TestOperatorGoesFirst(t *testing.T) {
	w := started(t, workspace.Options{})
	coder := attach(t, w, "coder", "")
	held, waiting := acquire(t, coder), enqueue(t, coder)
	operator, err := w.Take(t.Context(), workspace.TakeOptions{})
	must(t, err)
	if state := w.State(); state.Holder != held || !slices.Equal(state.Queue, []*workspace.Turn{operator, waiting}) {
		t.Errorf("state = %+v", state)
	}
}

func TestTakingNowSuspendsTheHolder(t *testing.T) {
	ctx, log := t.Context(), make(journal, 16)
	w := started(t, workspace.Options{Hooks: log.hooks()})
	coder := attach(t, w, "coder", "")
	held := acquire(t, coder)
	enqueue(t, coder)
	operator, err := w.Take(ctx, workspace.TakeOptions{Now: true})
	must(t, err)
	must(t, operator.Wait(ctx))
	log.expect(t, "grant 1", "suspend 1", "grant 2")

	gaveUp, cancel := context.WithCancel(ctx)
	cancel()
	wantErr(t, writeIn(gaveUp, held, "a", "1"), context.Canceled)
	if w.State().Suspended != held {
		t.Error("the holder is not shown as suspended")
	}
	operator.Release()
	must(t, writeIn(ctx, held, "a", "1"))
	held.Release()
	log.expect(t, "release 2", "resume 1", "release 1", "grant 3")
}

func TestRestore(t *testing.T) {
	ctx, log := t.Context(), make(journal, 16)
	w := started(t, workspace.Options{Hooks: log.hooks()})
	attach(t, w, "coder", "")
	attach(t, w, "planner", "")
	for _, bad := range [][]workspace.TurnInfo{{{Agent: "stranger"}}, {{Number: 1}, {Number: 2}}} {
		if _, err := w.Restore(ctx, bad); err == nil {
			t.Errorf("restored %v", bad)
		}
	}
	turns, err := w.Restore(ctx, []workspace.TurnInfo{{Agent: "planner"}, {Agent: "coder", Number: 7, Suspended: true}, {Number: 8}})
	must(t, err)
	must(t, writeIn(ctx, turns[2], "a", "1"))
	turns[2].Release()
	log.expect(t, "release 8", "resume 7")
	turns[1].Release()
	log.expect(t, "release 7", "grant 9")
}

func TestNoExpiryDuringATurn(t *testing.T) {
	var elapsed atomic.Int64
	p := provider(t, local.Options{Now: func() time.Time { return time.Unix(1e9+elapsed.Load(), 0) }})
	w := started(t, workspace.Options{Provider: p, TTL: time.Minute})
	turn := acquire(t, attach(t, w, "coder", ""))
	elapsed.Store(3600)
	must(t, writeIn(t.Context(), turn, "a", "1"))
}

// BenchmarkHandOver times a release until the next waiter may write.
func BenchmarkHandOver(b *testing.B) {
	coder := attach(b, started(b, workspace.Options{}), "coder", "")
	holder := acquire(b, coder)
	for b.Loop() {
		next := enqueue(b, coder)
		holder.Revoke(nil)
		must(b, next.Wait(b.Context()))
		holder = next
	}
}
