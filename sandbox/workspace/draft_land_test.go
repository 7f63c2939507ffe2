package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDraftsLandByLineAsTurnsOfTheirOwn(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1\n2\n3\n", "old/x": "x", "link": "-> a", "run": "#!"})
	coder, tester := r.draft("coder"), r.draft("tester")
	if !coder.land().Empty() || r.w.lock.lastNumber != 0 {
		t.Fatal("a draft with no work took a turn")
	}
	coder.edit(contents{"a": "one\n2\n3\n", "old": gone, "new/deep/y": "y", "link": "-> run", "empty/": ""})
	r.ok(os.Chmod(filepath.Join(coder.tree, "run"), 0o755))
	tester.edit(contents{"a": "1\ntwo\n3\n"})
	r.save(contents{"a": "1\n2\nthree\n", "mine": "user"})
	r.has(coder.tree, contents{"mine": gone})

	landed := coder.land()
	if got, want := (Work{Changes: landed.Changes}).paths(), []string{"a", "empty/", "link", "new/deep/y", "old/x", "run"}; !slices.Equal(got, want) {
		t.Fatalf("the landing holds %q, want %q", got, want)
	}
	if a := landed.Changes[0]; a.Added != 1 || a.Removed != 1 {
		t.Fatalf("the user's line was counted in the landing: %+v", a)
	}
	tester.land()
	want := contents{"a": "one\ntwo\nthree\n", "mine": "user", "new/deep/y": "y", "link": "-> run", "run": "#!", "empty/": ""}
	if got := r.read(r.root); !maps.Equal(got, want) || r.w.lock.lastNumber != 2 {
		t.Fatalf("after %d turns the checkout is %q", r.w.lock.lastNumber, got)
	}
	if info, _ := os.Stat(filepath.Join(r.root, "run")); info.Mode() != 0o755 {
		t.Fatalf("the mode did not land: %v", info.Mode())
	}
	if news := coder.catchUp(); !slices.Equal(news.Changed, []string{"a", "mine"}) || !maps.Equal(r.read(coder.tree), want) {
		t.Fatalf("the news is %q, and the draft %q", news.Changed, r.read(coder.tree))
	}
	r.restart()
	if coder = r.draft("coder"); len(coder.catchUp().Changed) > 0 || coder.LastLanding().Step != landed.Step {
		t.Fatal("a restart told the news again, or forgot the landing")
	}
	coder.holds()
}

func TestADraftCatchesUpWithWhatWasThereBeforeATurn(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1\n"})
	coder, holder := r.draft("coder"), NewAgent("holder")
	r.ok(r.w.Attach(t.Context(), holder, ReadWrite))
	r.save(contents{"before": "b"})
	turn, err := holder.Acquire(t.Context())
	r.ok(err)
	r.save(contents{"half": "h"})
	operator, err := r.w.Take(t.Context(), TakeOptions{Now: true})
	r.ok(err)
	r.ok(operator.Wait(t.Context()))
	turn.Release()
	coder.catchUp()
	r.has(coder.tree, contents{"before": "b", "half": gone})
	r.has(r.draft("late").tree, contents{"before": "b", "half": gone})
	operator.Release()
	coder.catchUp()
	r.has(coder.tree, contents{"half": "h"})
}

func TestTheCheckSeesExactlyWhatLands(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1\n", "b": "1\n2\n3\n", "c": "c"})
	d := r.draft("coder")
	d.edit(contents{"a": "2\n", "b": "one\n2\n3\n", "c": gone, "d/e": "e"})
	r.save(contents{"user": "u"})
	failure := errors.New("no good")
	for _, result := range []error{failure, nil} {
		_, err := d.Land(t.Context(), LandOptions{Paths: []string{"./a"}, Check: func(context.Context, Landing) error {
			if got, want := r.read(d.tree), (contents{"a": "2\n", "b": "1\n2\n3\n", "c": "c", "user": "u"}); !maps.Equal(got, want) {
				t.Errorf("the check saw %q", got)
			}
			r.has(r.root, contents{"a": "1\n"})
			d.holds("a", "b", "c", "d/e") // That does not wait for the check.
			if result == nil {
				d.edit(contents{"b": "1\n2\nformatted\n"})
			}
			return result
		}})
		r.fails(err, result)
	}
	r.has(r.root, contents{"a": "2\n", "b": "1\n2\n3\n", "c": "c", "d/e": gone})
	r.has(d.tree, contents{"b": "one\n2\nformatted\n", "c": gone, "d/e": "e"})
	d.holds("b", "c", "d/e")

	for given, want := range map[string]error{"nowhere": ErrNotInDraft, "../b": fs.ErrInvalid, "/b": fs.ErrInvalid, "": fs.ErrInvalid} {
		_, err := d.Land(t.Context(), LandOptions{Paths: []string{given}})
		r.fails(err, want)
	}
}

func TestThePolicysCheckCatchesChangesThatBreakTogether(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	d := r.draft("coder")
	d.policy.Store(&DraftPolicy{Check: "seq 9999; echo both >&2; ! test -e a -a -e b"})
	d.edit(contents{"a": "a"})
	r.save(contents{"b": "b"})
	_, err := d.Land(t.Context(), LandOptions{})
	failed, is := errors.AsType[*CheckError](err)
	if !is || failed.Result != "exited 1" || !strings.Contains(failed.Output, "9999\n") || len(failed.Output) > maxCheckOutput {
		t.Fatalf("got %v", err)
	}
	r.has(r.root, contents{"a": gone})
	d.policy.Store(&DraftPolicy{Check: "sleep 60", CheckTimeout: time.Millisecond})
	_, err = d.Land(t.Context(), LandOptions{})
	r.fails(err, ErrCheckFailed)
	d.holds("a")
}

func TestASaveDuringTheCheckIsNeitherLostNorCounted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		save, want string
		conflict   ConflictKind
	}{
		"another line":  {save: "1\n2\nuser\n", want: "agent\n2\nuser\n"},
		"the same edit": {save: "agent\n2\n3\n", want: "agent\n2\n3\n"},
		"the same line": {save: "user\n2\n3\n", want: "user\n2\n3\n", conflict: ConflictMarked},
		"a deletion":    {save: gone, want: gone, conflict: ConflictDeletedInCheckout},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDraftRig(t, contents{"z": "1\n2\n3\n"})
			d := r.draft("coder")
			d.edit(contents{"a": "new", "z": "agent\n2\n3\n"})
			landed, err := d.Land(t.Context(), LandOptions{Check: func(context.Context, Landing) error {
				r.save(contents{"z": c.save, "other": "o"})
				return nil
			}})
			r.has(r.root, contents{"z": c.want, "other": "o"})
			if c.conflict != "" {
				r.fails(err, ErrConflict)
				r.has(r.root, contents{"a": gone})
				d.conflicts("z", c.conflict)
				return
			}
			r.ok(err)
			if len(landed.Changes) != 2 || landed.Changes[1].Added != 1 {
				t.Fatalf("the landing holds %+v", landed.Changes)
			}
			d.catchUp()
			d.holds()
			r.has(d.tree, r.read(r.root))
		})
	}
}

// The user saves before each step of a landing in turn, so also between the last look at a file and its rename.
func TestASaveAtAnyInstantOfALandingIsKept(t *testing.T) {
	t.Parallel()
	before := contents{"edited": "1\n2\n3\n", "deleted": "d\n", "added": gone}
	r := newDraftRig(t, before)
	var countdown countdown
	r.w.drafts.beforeStep = countdown.step
	d := r.draft("coder")
	for _, name := range []string{"edited", "deleted", "added"} {
		for at, reached := 1, true; reached; at++ {
			d.edit(contents{"edited": "agent\n2\n3\n", "deleted": gone, "added": "a\n"})
			_, err := d.Land(t.Context(), LandOptions{Check: func(context.Context, Landing) error {
				countdown.start(at, func() error {
					now := r.read(r.root)[name]
					r.save(contents{name: now + "user\n"})
					return nil
				})
				return nil
			}})
			if reached = countdown.stop(); !reached && (err != nil || at == 1) {
				t.Fatalf("with no save the landing took %d steps, and gave %v", at-1, err)
			}
			got := r.read(r.root)
			if (reached && !strings.HasSuffix(got[name], "user\n")) || strings.HasPrefix(got["edited"], "agent") != (err == nil) || len(got) > 3 {
				t.Fatalf("after a save of %s at step %d the landing gave %v, and the checkout is %q", name, at, err, got)
			}
			r.save(before)
			_, err = d.Discard(t.Context())
			r.ok(err)
			d.catchUp()
		}
	}
}

func TestLinesThatTheUserAppendsWhileLandingsComeAreAllKept(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells whether a file is open for writing")
	}
	r := newDraftRig(t, contents{"log": "0\n-\n"})
	d := r.draft("coder")
	stop, appended := make(chan struct{}), make(chan int)
	go func() {
		for count := 0; ; count++ {
			select {
			case <-stop:
				appended <- count
				return
			case <-time.After(time.Duration(count%20) * 2 * time.Millisecond):
			}
			file, _ := os.OpenFile(filepath.Join(r.root, "log"), os.O_WRONLY|os.O_APPEND, 0)
			time.Sleep(time.Duration(count%3) * time.Millisecond) // As between a shell's redirection and its command's output.
			fmt.Fprintln(file, "user", count)
			file.Close()
		}
	}()
	landed := "0"
	for i := range 5 {
		_, rest, _ := strings.Cut(r.read(d.tree)["log"], "\n")
		d.edit(contents{"log": fmt.Sprint(i+1, "\n", rest)})
		if _, err := d.Land(t.Context(), LandOptions{}); err == nil {
			landed = fmt.Sprint(i + 1)
		} else if !strings.Contains(err.Error(), "keeps changing") { // A landing may give up on so busy a file.
			t.Error(err)
		}
	}
	close(stop)
	count, lines := <-appended, strings.Split(r.read(r.root)["log"], "\n")
	if unique := union(lines, nil); lines[0] != landed || len(lines) != count+3 || len(unique) != len(lines) {
		t.Fatalf("after landing %s and %d lines of the user's, the file has %q", landed, count, lines)
	}
}

func TestADraftThatLandsAsSeenKeepsItsLaterChanges(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1\n2\n3\n", "b": "1\n2\n3\n"})
	coder := r.draft("coder")
	coder.edit(contents{"a": "seen\n2\n3\n"})
	coder.work()
	coder.edit(contents{"a": "seen\n2\nlater\n", "c": "later"})
	r.save(contents{"b": "user\n2\n3\n"})
	_, err := coder.Land(t.Context(), LandOptions{AsSeen: true})
	r.ok(err)
	r.has(r.root, contents{"a": "seen\n2\n3\n", "c": gone})
	coder.holds("a", "c")

	// A later change to a file that the catch-up must write is merged with that.
	coder.edit(contents{"b": "user\n2\nlater\n"})
	r.save(contents{"b": "user again\n2\n3\n"})
	_, err = coder.Land(t.Context(), LandOptions{AsSeen: true})
	r.ok(err)
	coder.land()
	r.has(r.root, contents{"a": "seen\n2\nlater\n", "b": "user again\n2\nlater\n", "c": "later"})
}
