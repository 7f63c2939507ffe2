package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
)

func (d testDraft) do(files contents, result error) <-chan error {
	done := make(chan error, 1)
	go func() {
		done <- d.agent.Do(d.r.Context(), func(ctx context.Context) error {
			for name, content := range files {
				if err := d.agent.Sandbox().WriteFile(ctx, name, strings.NewReader(content), sandbox.WriteOptions{}); err != nil {
					return err
				}
			}
			return result
		})
	}()
	return done
}

func awaitState(state func() State, reached func(State) bool) {
	for now := state(); !reached(now); now = state() {
		<-now.Changed
	}
}

// awaitLanding returns the next turn that waits in the workspace's line. The call that result is for must not end first.
func (d testDraft) awaitLanding(after *Turn, result <-chan error) *Turn {
	for {
		state := d.r.w.State()
		if len(state.Queue) == 1 && state.Queue[0] != after {
			return state.Queue[0]
		}
		select {
		case <-state.Changed:
		case err := <-result:
			d.r.Fatalf("the prompt ended with %v, and its landing does not wait", err)
		}
	}
}

// doWhen is do for a prompt that goes on until finish is closed. It returns once the prompt is at work.
func (d testDraft) doWhen(finish <-chan struct{}, files contents) <-chan error {
	done, begun := make(chan error, 1), make(chan struct{})
	go func() {
		done <- d.agent.Do(d.r.Context(), func(context.Context) error {
			close(begun)
			<-finish
			return nil
		})
	}()
	<-begun
	d.edit(files)
	return done
}

func (d testDraft) awaitInLine(count int) {
	awaitState(d.State, func(s State) bool { return len(s.Queue) == count })
}

func TestANewPromptWithdrawsAWaitingLanding(t *testing.T) {
	t.Parallel()
	for prompts := 2; prompts <= 4; prompts++ {
		r := newDraftRig(t, nil)
		d := r.draft("coder")
		operator, err := r.w.Take(t.Context(), TakeOptions{})
		r.ok(err)
		var results []<-chan error
		var landing *Turn
		written := contents{}
		for i := range prompts {
			name, finish := strconv.Itoa(i), make(chan struct{})
			written[name] = name
			results = append(results, d.doWhen(finish, contents{name: name}))
			d.awaitInLine(i) // The earlier calls wait there for their outcome, and are no new prompts.
			close(finish)
			landing = d.awaitLanding(landing, results[i])
		}
		operator.Release()
		for _, result := range results {
			r.ok(<-result)
		}
		if r.is(r.root, written); r.w.lock.lastNumber != 2 {
			t.Fatalf("%d prompts did not land as one turn", prompts)
		}
	}
}

func TestALandingMakesWayForAPromptThatCameEarly(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	d := r.draft("coder")
	operator, err := r.w.Take(t.Context(), TakeOptions{})
	r.ok(err)
	finish := make(chan struct{})
	first := d.doWhen(finish, contents{"a": "a"})
	failure := errors.New("the prompt failed")
	second := d.do(contents{"b": "b"}, failure)
	d.awaitInLine(1)
	close(finish)
	r.fails(<-second, failure)
	r.fails(<-first, errWithdrawn)
	operator.Release()
	r.is(r.root, contents{})
	r.is(d.tree, contents{"a": "a", "b": "b"})
}

func TestALandingMakesWayForNothingButAPrompt(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	d := r.draft("coder")
	operator, err := r.w.Take(t.Context(), TakeOptions{})
	r.ok(err)
	finish := make(chan struct{})
	result := d.doWhen(finish, contents{"a": "a"})
	plain, err := d.agent.Enqueue(t.Context())
	r.ok(err)
	go func() {
		if plain.Wait(t.Context()) == nil {
			plain.Release()
		}
	}()
	close(finish)
	d.awaitLanding(nil, result)
	operator.Release()
	r.ok(<-result)
	r.is(r.root, contents{"a": "a"})
}

func TestEveryOverlappingPromptHasLandedWhenItReturns(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	var callers sync.WaitGroup
	for _, d := range []testDraft{r.draft("coder"), r.draft("tester")} {
		for caller := range 3 {
			callers.Go(func() {
				for prompt := range 3 {
					name := fmt.Sprint(d.agent.name, caller, "-", prompt)
					failed := <-d.do(contents{name: name}, nil)
					if _, missing := os.Stat(filepath.Join(r.root, name)); failed != nil || missing != nil {
						t.Errorf("prompt %s: %v", name, errors.Join(failed, missing))
					}
				}
			})
		}
	}
	callers.Wait()
}

func TestAnothersWithdrawnLandingIsAnErrorLikeAnyOther(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	r.fails(<-r.draft("planner").do(nil, fmt.Errorf("the coder's prompt: %w", errWithdrawn)), errWithdrawn)
}

func TestANewPromptWaitsForALandingThatHasBegun(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	d := r.draft("coder")
	d.edit(contents{"a": "a"})
	var next <-chan error
	landed, err := d.Land(t.Context(), LandOptions{Check: func(context.Context, Landing) error {
		next = d.do(contents{"b": "b"}, nil)
		awaitState(d.State, func(s State) bool { return s.Holder != nil })
		return nil
	}})
	if r.ok(errors.Join(err, <-next)); len(landed.Changes) != 1 {
		t.Fatalf("the first landing holds %v", landed.Changes)
	}
	r.is(r.root, contents{"a": "a", "b": "b"})
}

func TestAReadersDraftIsResetAndNeverLands(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": "out/\n.env\n", ".env": "1", "a": "1"})
	d := r.draft("coder")
	d.edit(contents{"a": "a writer's"})
	r.ok(r.w.Attach(t.Context(), d.agent, ReadOnly))
	r.ok(d.agent.Do(t.Context(), func(ctx context.Context) error {
		if notes := NewsIn(ctx).Notes; len(notes) != 1 || !strings.Contains(notes[0], "changes.patch") {
			t.Errorf("the writer's work went with the notes %q", notes)
		}
		d.edit(contents{"a": "junk", ".env": "2", "out/o": "o", "new/n": "n"})
		return nil
	}))
	_, err := d.Land(t.Context(), LandOptions{})
	r.fails(err, ErrMutationDenied)
	r.ok(<-d.do(nil, nil))
	r.is(d.tree, r.read(r.root))

	r.ok(<-d.do(contents{"junk": "j"}, nil))
	r.ok(r.w.Attach(t.Context(), d.agent, ReadWrite))
	r.ok(<-d.do(contents{"b": "b"}, nil))
	r.has(r.root, contents{"a": "1", "b": "b", "junk": gone})
}

func TestAStopKeepsATemporaryDraftOnlyForItsWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1"})
	var kept []Unflushed
	r.opts.Drafts.Dir, r.opts.OnUnflushed = "", func(left Unflushed) { kept = append(kept, left) }
	r.restart()
	d := r.draft("coder")
	turn, err := d.agent.Acquire(t.Context())
	r.ok(err)
	d.edit(contents{"a": "work"})
	r.stop()
	r.fails(turn.Err(), ErrTurnEnded)
	_, err = d.Work(t.Context())
	r.fails(err, ErrNotRunning)
	if len(kept) != 1 || kept[0].HostRoot != d.tree || !slices.Equal(kept[0].Paths, []string{"a"}) {
		t.Fatalf("the stop reported %+v", kept)
	}

	r.ok(r.w.Start(t.Context()))
	r.draft("coder").land()
	r.has(r.root, contents{"a": "work"})
	r.stop()
	if _, err := os.Stat(d.Place().Dir + "/.."); err == nil || len(kept) != 1 {
		t.Fatalf("a stop with nothing unlanded kept the folder, or reported %+v", kept)
	}
}

func TestExpiryDropsNoUnlandedWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	r.stop()
	var manager Manager
	var err error
	now := time.Now()
	r.opts.Now = func() time.Time { return now }
	r.w, err = manager.Open(t.Context(), r.opts)
	r.ok(err)
	d := r.draft("coder")
	d.edit(contents{"a": "work"})
	now = now.Add(2 * time.Hour)
	_, err = manager.CleanupExpired(t.Context())
	r.fails(err, ErrUnlanded)
	d.land()
	now = now.Add(2 * time.Hour)
	if closed, err := manager.CleanupExpired(t.Context()); err != nil || len(closed) != 1 {
		t.Fatalf("it closed %q: %v", closed, err)
	}
}

func TestDraftsAreRefusedWhereTheyCannotWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	r.draft("coder")
	if _, err := r.w.Draft(t.Context(), NewAgent("coder"), DraftPolicy{}); err == nil || !strings.Contains(err.Error(), "has that name") {
		t.Fatalf("asking for the draft of an agent that is attached gave %v", err)
	}
	if r.draft("../Coder").Place().Dir == r.draft("../coder").Place().Dir {
		t.Fatal("two names share a folder")
	}
	r.opts.Drafts.Dir = r.root + "/drafts"
	r.restart()
	if _, err := r.w.Draft(t.Context(), NewAgent("coder"), DraftPolicy{}); err == nil || !strings.Contains(err.Error(), "inside the workspace") {
		t.Fatalf("drafts inside the workspace gave %v", err)
	}
	r.is(r.root, contents{})
}
