package panel

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func TestHistoryShowsMissingCheckpointsAndKeepsItsCursor(t *testing.T) {
	turns := []control.TurnRecord{
		{Number: 1, Agent: "coder", Outcome: control.OutcomeOK},
		{Number: 2, Agent: "coder", Outcome: control.OutcomeInterrupted, Problem: "the disk is full"},
		{Number: 3, Outside: true, Undoable: true},
	}
	var h historyPage
	h.Set(turns[:2])
	h.Set(turns)
	text := ansi.Strip(strings.Join(h.View(testCanvas, Place{Rect: Rect{W: 80, H: 22}}, nil), "\n"))
	for _, want := range []string{"expired", "! no record", "outside", "Turn 2", "the disk is full"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestHistoryEndsAReloadThatIsOutOfDate(t *testing.T) {
	for _, msg := range []tea.Msg{pastTurns{}, Closed{}} {
		s, h, ended := testScene(t, nil), &historyPage{}, false
		h.Update(s, pastTurns{})
		if !h.reload.running() {
			t.Fatal("a turn's end began no reload")
		}
		h.reload.stop = func() { ended = true }
		h.Update(s, msg)
		if !ended {
			t.Errorf("the reload goes on after %T", msg)
		}
	}
}
