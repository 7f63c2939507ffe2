package stall

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// draft gives tester one, with two changed files.
func (w *world) draft(state control.DraftState) *Draft {
	d := &Draft{Agent: "tester", Draft: control.Draft{State: state, Files: 2}}
	d.Check, d.CheckTimeout = "make test", time.Minute
	w.Drafts = append(w.Drafts, d)
	return d
}

func workInDraft() *Turn {
	return &Turn{
		ID: 90, Kind: turn.Prompt, Agent: "tester", InDraft: true, Since: ago(time.Minute), Phase: control.PhaseRun, Acting: []string{"tester"},
	}
}

func (w *world) conflict() *Draft {
	d := w.draft(control.DraftConflict)
	d.Conflicts, d.Reason = []string{"my cart.js"}, "it conflicts in my cart.js, with coder's turn 6"
	return d
}

func (w *world) checking() {
	w.Holder = &Turn{ID: 91, Kind: turn.Landing, Agent: "tester", Since: ago(time.Minute), Phase: control.PhaseRun, Commands: []string{"tester"}}
	w.draft(control.DraftLanding).Landing, w.tester.TurnID = w.Holder, w.Holder.ID
	w.queue("coder")
}

func TestWhyADraftHasNotLanded(t *testing.T) {
	check(t, "tester", []rule{
		{"clean", func(w *world) { w.draft(control.DraftClean) }, "", goesOn, ""},
		{"in line", func(w *world) {
			w.queue("docs", "tester")
			w.Queue[1].ID = 91
			w.draft(control.DraftLanding).Landing = w.Queue[1]
		}, control.CauseLanding, goesOn, "has waited 40 s to land. coder has the turn, and the landing is number 2 in line."},
		{"a long check", func(w *world) {
			w.checking()
			w.testerRuns("sleep 900", inspect.Sleep)
		}, control.CauseSleeping, goesOn, "waited 40 s for tester. Its landing runs the check “make test”, which may take 1m0s. tester › sleep is"},
		{"a check that hangs", func(w *world) {
			w.checking()
			w.testerRuns("make", inspect.Stopped)
		}, control.CauseStopped, stalled, "which may take 1m0s. tester › make is stopped"},
		{"sent back", func(w *world) { w.conflict().SentBack = true }, control.CauseConflict, goesOn, "coder's turn 6. That was sent back"},
		{"sent back in vain", func(w *world) {
			d := w.conflict()
			d.NeedsUser, d.Tries = true, 2
		}, control.CauseConflict, stalled, "It was sent back 2 times, so it needs you."},
		{"nobody to tell", func(w *world) { w.draft(control.DraftCheckFailed).NeedsUser = true }, control.CauseCheckFailed, stalled, "needs you"},
		{"review", func(w *world) { w.draft(control.DraftUnlanded).Review = true }, control.CauseReview, goesOn, "on 2 files, is finished"},
		{"another branch", func(w *world) {
			d := w.draft(control.DraftUnlanded)
			d.NeedsUser, d.Reason = true, "it is on another branch"
		}, control.CauseUnlanded, stalled, "has not landed: it is on another branch."},
	})
	findings := diagnose(t, func(w *world) { w.conflict().NeedsUser = true })
	if want := "Keep its side: `baton land shop tester --keep draft \"my cart.js\"`"; !slices.Contains(findings[0].Remedies, want) {
		t.Errorf("%q lacks %q", findings[0].Remedies, want)
	}
}

func TestAnAgentInItsDraftBlocksNobody(t *testing.T) {
	for cause, arrange := range map[control.Cause]func(*world){
		control.CauseInput: func(w *world) { w.testerRuns("cat", inspect.ReadsTerminal) },
		control.CauseIdleHolder: func(w *world) {
			w.testerRuns("claude", inspect.PollsTerminal)
			hook(w.tester, control.SignalEnd, "")
		},
		control.CausePermission: func(w *world) {
			w.testerRuns("codex", inspect.PollsTerminal)
			hook(w.tester, control.SignalPermission, "rm -r build")
		},
	} {
		f := diagnose(t, func(w *world) {
			w.queue("docs")
			w.draft(control.DraftWorking).Work = workInDraft()
			arrange(w)
		})[1]
		said := f.Summary + strings.Join(f.Remedies, " ")
		if f.Cause != cause || !f.Stalled || len(f.Blocks) > 0 || strings.Contains(said, "turn") || !strings.Contains(said, "in its draft for 60 s") {
			t.Errorf("for %s: %+v", cause, f)
		}
	}
}

func TestAWaiterIsOfferedADraft(t *testing.T) {
	f := diagnose(t, func(w *world) {
		w.coderRuns("make", inspect.Working)
		w.queue("docs", "tester")
		w.Queue[1].Movable = true
	})[0]
	if fix := f.Fixes[len(f.Fixes)-1]; fix.Kind != control.FixDraft || fix.Agent != "tester" {
		t.Errorf("got %+v", f.Fixes)
	}
}

func TestEachDraftsSilenceCountsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		facts := Facts{Holder: &Turn{ID: 1, Agent: "coder", Since: ago(10 * time.Second)}, Drafts: []*Draft{{Agent: "tester", Work: workInDraft()}}}
		silent, next := NewWatcher(WatcherOptions{}).symptoms(facts).silent(30 * time.Second)
		if !slices.Equal(silent, []string{"tester"}) || next != 20*time.Second {
			t.Errorf("%q are silent, and the next is after %v", silent, next)
		}
	})
}

func TestAStallThatHoldsNobodyUpBeginsWithItsCause(t *testing.T) {
	asks := func(w *world) {
		w.testerRuns("codex", inspect.PollsTerminal)
		hook(w.tester, control.SignalPermission, "rm -r build")
	}
	for name, c := range map[string]struct {
		arrange     func(*world)
		first, last string
	}{
		"in a draft": {func(w *world) {
			w.draft(control.DraftWorking).Work = workInDraft()
			asks(w)
		}, "tester asked for your permission", "tester has worked in its draft for 60 s."},
		"with the turn": {func(w *world) {
			w.Holder, w.Queue = workInDraft(), nil
			w.Holder.InDraft = false
			asks(w)
		}, "tester asked for your permission", "tester has held the turn for 60 s."},
		"in a check": {func(w *world) {
			w.checking()
			w.Queue = nil
			w.testerRuns("make", inspect.Stopped)
		}, "tester › make is stopped", "runs the check “make test”, which may take 1m0s. tester has held the turn for 60 s."},
	} {
		if got := diagnose(t, c.arrange)[0].Summary; !strings.HasPrefix(got, c.first) || !strings.HasSuffix(got, c.last) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
