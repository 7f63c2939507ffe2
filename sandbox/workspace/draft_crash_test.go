package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox/internal/tree"
)

var errCrash = errors.New("crashed")

// A crashCase has work of every kind on both sides, which merges.
var crashCase = struct{ base, own, other contents }{
	base:  contents{"both": "1\n2\n3\n", "own/x": "x", "other/y": "y", "kind": "file", "link": "-> both"},
	own:   contents{"both": "agent\n2\n3\n", "own": gone, "new/n": "n", "link": "-> kind"},
	other: contents{"both": "1\n2\nuser\n", "other": gone, "kind": gone, "kind/inner": "i"},
}

// crashEverywhere makes act fail from each of its steps on, and calls verify on the draft that is then opened.
func crashEverywhere(t *testing.T, prepare func(testDraft), act func(testDraft) error, verify func(testDraft)) {
	t.Parallel()
	r := newDraftRig(t, nil)
	at := 1
	for reached := true; reached; at++ {
		var countdown countdown
		for name := range r.read(r.root) {
			top, _, _ := strings.Cut(name, "/")
			r.save(contents{top: gone})
		}
		r.save(crashCase.base)
		r.stop()
		r.ok(os.RemoveAll(filepath.Join(r.dir, folderName("coder"))))
		r.start()
		r.w.drafts.beforeStep = countdown.step
		d := r.draft("coder")
		d.edit(crashCase.own)
		r.save(crashCase.other)
		prepare(d)
		countdown.start(at, func() error { return errCrash })
		err := act(d)
		r.restart()
		r.dropStaging()
		if reached = countdown.stop(); !reached {
			r.ok(err)
		}
		verify(r.draft("coder"))
		if t.Failed() {
			t.Fatalf("after a crash at step %d, which gave %v", at, err)
		}
	}
	if at < 10 {
		t.Fatalf("there were only %d steps", at)
	}
}

// dropStaging deletes the checkout's staging files, as a scan does once their process has really died.
func (r *draftRig) dropStaging() {
	for name := range r.read(r.root) {
		if tree.IsStaging(filepath.Base(name)) {
			r.save(contents{name: gone})
		}
	}
}

var (
	crashWork   = []string{"both", "link", "new/n", "own/x"}
	crashAbsent = contents{"both": "1\n2\nuser\n", "own/x": "x", "kind/inner": "i", "link": "-> both"}
	crashWhole  = contents{"both": "agent\n2\nuser\n", "new/n": "n", "kind/inner": "i", "link": "-> kind"}
)

func TestACrashInACatchUpLosesNothingAndInventsNothing(t *testing.T) {
	crashEverywhere(t, func(testDraft) {}, func(d testDraft) error {
		_, err := d.CatchUp(t.Context(), CatchUpOptions{})
		return err
	}, func(d testDraft) {
		d.holds(crashWork...)
		d.catchUp()
		d.r.is(d.tree, crashWhole)
		d.r.is(d.r.root, crashAbsent)
	})
}

func TestACrashLeavesALandingWholeOrAbsent(t *testing.T) {
	crashEverywhere(t, func(d testDraft) { d.catchUp() }, func(d testDraft) error {
		_, err := d.Land(t.Context(), LandOptions{Tag: "7"})
		return err
	}, func(d testDraft) {
		d.r.is(d.tree, crashWhole)
		if d.LastLanding().Tag != "7" {
			d.r.is(d.r.root, crashAbsent)
			d.holds(crashWork...)
			d.land()
		}
		d.r.is(d.r.root, crashWhole)
		d.holds()
	})
}

func TestACrashLosesNoWorkThatWasSetAside(t *testing.T) {
	crashEverywhere(t, func(d testDraft) { d.catchUp() }, func(d testDraft) error {
		_, err := d.Land(t.Context(), LandOptions{Paths: []string{"link"}, Check: func(context.Context, Landing) error { return errCrash }})
		if errors.Is(err, errCrash) {
			return nil
		}
		return err
	}, func(d testDraft) {
		d.r.is(d.tree, crashWhole)
		d.holds(crashWork...)
	})
}

func TestALandingThatFailsIsTakenBack(t *testing.T) {
	for name, c := range map[string]struct {
		failure error
		// steps is how many in a row fail. With late, the landing is taken back only at the draft's next use.
		steps int
		late  bool
	}{
		"one failed write": {failure: errCrash, steps: 1},
		"a brief shortage": {failure: syscall.EMFILE, steps: 4},
		"a lasting fault":  {failure: errCrash, steps: 1000, late: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newDraftRig(t, crashCase.base)
			var untilFailure, failuresLeft atomic.Int64
			r.w.drafts.beforeStep = func() error {
				if untilFailure.Add(-1) <= 0 && failuresLeft.Add(-1) >= 0 {
					return c.failure
				}
				return nil
			}
			d := r.draft("coder")
			d.edit(crashCase.own)
			r.save(crashCase.other)
			for at := int64(1); !t.Failed(); at++ {
				_, err := d.Land(t.Context(), LandOptions{Check: func(context.Context, Landing) error {
					untilFailure.Store(at)
					failuresLeft.Store(int64(c.steps))
					return nil
				}})
				if failuresLeft.Store(0); err == nil {
					if at == 1 {
						t.Fatal("no landing has failed")
					}
					break
				}
				r.fails(err, c.failure)
				if c.late {
					d.holds(crashWork...)
				}
				if c.steps > 1 { // The deletion of a staging file may have failed too, and kept a new folder from going.
					r.dropStaging()
					_ = os.Remove(filepath.Join(r.root, "new"))
				}
				r.is(r.root, crashAbsent)
			}
			r.is(r.root, crashWhole)
		})
	}
}

func TestHalfALandingIsTakenBackAroundWhatTheUserHasSavedSince(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1\n2\n3\n", "b": "1\n2\n3\n"})
	var crashed bool
	r.w.drafts.beforeStep = func() error {
		if data, _ := os.ReadFile(filepath.Join(r.root, "a")); crashed || data[0] == 'a' {
			crashed = true
			return errCrash
		}
		return nil
	}
	d := r.draft("coder")
	d.edit(contents{"a": "agent\n2\n3\n", "b": "agent\n2\n3\n"})
	_, err := d.Land(t.Context(), LandOptions{})
	r.fails(err, errCrash)
	r.restart()
	r.save(contents{"a": "agent\n2\nuser\n", "b": "1\nuser\n3\n"})
	d = r.draft("coder")
	r.has(r.root, contents{"a": "1\n2\nuser\n", "b": "1\nuser\n3\n"})
	d.land()
	r.has(r.root, contents{"a": "agent\n2\nuser\n", "b": "agent\nuser\n3\n"})
}

func TestACrashWhileADraftIsMadeLeavesNoDeletionsToLand(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, crashCase.base)
	for at, reached := 1, true; reached; at++ {
		var countdown countdown
		countdown.start(at, func() error { return errCrash })
		r.w.drafts.beforeStep = countdown.step
		name := strconv.Itoa(at)
		_, err := r.w.Draft(t.Context(), NewAgent(name), DraftPolicy{})
		r.restart()
		if reached = countdown.stop(); !reached && (err != nil || at == 1) {
			t.Fatalf("making a draft took %d steps, and gave %v", at-1, err)
		}
		r.is(r.draft(name).tree, crashCase.base)
	}
}

func TestWhatAPowerCutToreFromANewDraftIsNoWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"empty": "1\n", "short": "1\n2\n", "lost/x": "x", "edited": "1\n"})
	d := r.draft("coder")
	<-d.files.synced
	record := d.files.record
	record.UnflushedIn = "an earlier boot"
	r.ok(d.files.save(t.Context(), record))
	d.edit(contents{"empty": "", "short": "1\n\x00\x00", "lost": gone, "edited": "2\n"})
	r.restart()
	r.draft("coder").holds("edited")
}

func TestADamagedDraftIsReportedAndKept(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "1"})
	d := r.draft("coder")
	d.edit(contents{"a": "work"})
	r.restart()
	for _, damage := range []contents{{"record": "nonsense"}, {"record": gone}} {
		r.put(d.Place().Dir, damage)
		if _, err := r.w.Draft(t.Context(), NewAgent("coder"), DraftPolicy{}); err == nil || !strings.Contains(err.Error(), "copy what you need from "+d.tree) {
			t.Fatalf("after %q, opening it gave %v", damage, err)
		}
		r.has(d.tree, contents{"a": "work"})
	}
	r.put(d.Place().Dir, contents{"tree": gone})
	r.draft("coder").holds()
}
