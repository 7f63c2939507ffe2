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
	expectOnPage(t, &h, "expired", "! no record", "outside", "Turn 2", "the disk is full")
}

func TestHistoryEndsAReloadThatIsOutOfDate(t *testing.T) {
	for _, msg := range []tea.Msg{pastTurns{}, Closed{}} {
		s, h, ended := sceneOfAPI(t), &historyPage{}, false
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

func TestHistorySaysWhyATurnFailed(t *testing.T) {
	var h historyPage
	h.Set([]control.TurnRecord{{Number: 6, Agent: "coder", Outcome: control.OutcomeFailed, Undoable: true, Failure: "the check `make` exited 1"}})
	text := ansi.Strip(strings.Join(h.View(testCanvas, Place{Rect: Rect{W: 80, H: 22}}, nil), "\n"))
	if !strings.Contains(text, "✗ the check `make` exited 1") || strings.Contains(text, "It changed nothing") {
		t.Errorf("got:\n%s", text)
	}
}

func TestTheHistoryShowsATurnsPromptAndAnswer(t *testing.T) {
	var h historyPage
	h.Set([]control.TurnRecord{{Number: 1, Agent: "coder", Prompt: "mend the cart", Answer: "It is mended.", Usage: &control.Usage{InputTokens: 9}}})
	expectOnPage(t, &h, "> mend the cart", "It is mended.", "9 in, 0 out")
}
