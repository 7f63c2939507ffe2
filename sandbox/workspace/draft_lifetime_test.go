package workspace

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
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

func TestANewPromptWithdrawsAWaitingLanding(t *testing.T) {
	t.Parallel()
	failure := errors.New("the prompt failed")
	for _, result := range []error{nil, failure} {
		r := newDraftRig(t, nil)
		d := r.draft("coder")
		operator, err := r.w.Take(t.Context(), TakeOptions{})
		r.ok(err)
		first := d.do(contents{"a": "a"}, nil)
		awaitState(r.w.State, func(s State) bool { return len(s.Queue) == 1 })
		waiting := r.w.State().Queue[0]
		second := d.do(contents{"b": "b"}, result)
		<-waiting.Done()
		operator.Release()
		r.fails(<-second, result)
		if result != nil {
			r.fails(<-first, errWithdrawn)
			r.is(r.root, contents{})
			continue
		}
		r.ok(<-first)
		if r.is(r.root, contents{"a": "a", "b": "b"}); r.w.lock.lastNumber != 2 {
			t.Fatal("the two prompts did not land as one turn")
		}
	}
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
	r.opts.TTL = time.Hour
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
	if _, err := r.w.Draft(t.Context(), NewAgent("coder"), DraftPolicy{}); err == nil {
		t.Fatal("a second agent got the draft of one that is attached")
	}
	if r.draft("../Coder").Place().Dir == r.draft("../coder").Place().Dir {
		t.Fatal("two names share a folder")
	}
	r.opts.Drafts.Dir = r.root + "/drafts"
	r.restart()
	if _, err := r.w.Draft(t.Context(), NewAgent("coder"), DraftPolicy{}); err == nil || len(r.read(r.root)) > 0 {
		t.Fatalf("drafts inside the workspace gave %v", err)
	}
}
