package panel

import (
	"context"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// A remedy is a kind of fix, with its key and its words. Keys go by kind and not by position, so
// that none changes its meaning when the findings do.
type remedy struct {
	kind             control.FixKind
	key, title, hint string
}

var (
	processRemedies = []remedy{
		{control.FixOpen, "enter", "Go to pane of process", "pane"},
		{control.FixInterrupt, "i", "Interrupt process", "interrupt"},
		{control.FixContinue, "c", "Continue process", "continue"},
		{control.FixEnd, "x", "End process", "end"},
		{control.FixEndTree, "X", "End tree of process", "end tree"},
	}
	remedies = slices.Concat(processRemedies, []remedy{
		{control.FixRelease, "e", "Release turn", ""},
		{control.FixTakeOver, "T", "Take over turn now", ""},
		{control.FixRestart, "R", "Restart pane", ""},
		{control.FixDraft, "M", "Move a waiter to a draft", ""},
	})
)

// fixKeys has a key for each fix. A further one of a kind gets a digit.
func fixKeys(fixes []control.Fix) (keys []string) {
	spare := 0
	for _, fix := range fixes {
		key := find(remedies, func(r remedy) bool { return r.kind == fix.Kind }).key
		if key == "" || slices.Contains(keys, key) {
			spare++
			key = strconv.Itoa(spare)
		}
		keys = append(keys, key)
	}
	return keys
}

// applyFix carries out a remedy, after naming what would be lost. What it acts on is
// settled here, whatever a refresh does behind the question.
func applyFix(s *Scene, fix control.Fix, details ...string) tea.Msg {
	applyThen := func(done tea.Msg) Operation {
		return change(s, Batch{lookAgain{}, done}, func(ctx context.Context, name string) error {
			return s.Client.Fix(ctx, name, fix, control.FixOptions{Env: s.Env})
		})
	}
	apply := applyThen(Inform("done: " + fix.Label))
	ask := func(yes, loss string) tea.Msg {
		return confirm(s, apply, fix.Label+"?", yes, "leave it", append([]string{loss}, details...)...)
	}
	switch fix.Kind {
	case control.FixOpen:
		return applyThen(EnterPane(fix.Pane))
	case control.FixTakeOver: // The turn is for editing, and is released from the panels.
		return applyThen(Batch{ClosePages(EveryPage), tookOver})
	case control.FixInterrupt:
		return ask("interrupt it",
			"This is Ctrl-C for it and all that it started. Most programs then end, and lose whatever they have not saved.")
	case control.FixEnd:
		return ask("end it", "This ends that one process, with whatever it has not saved. What it started is not signalled.")
	case control.FixEndTree:
		return ask("end them all", "This ends that process and all that it started, with whatever they have not saved.")
	case control.FixRelease:
		return unlessTurnIsBusy(s, apply)
	case control.FixRestart:
		return unlessRunning(s, findPane(s.Sandbox, fix.Pane), "Restart", "Its output stays.", apply)
	default:
		return apply
	}
}
