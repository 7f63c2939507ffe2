package panel

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

func TestBranchGivesWayToANarrowHeader(t *testing.T) {
	const long = "feature/a-very-long-name"
	for _, c := range []struct {
		status control.GitStatus
		width  int
		want   string
	}{
		{control.GitStatus{}, 40, ""},
		{control.GitStatus{Branch: "main"}, 40, "main"},
		{control.GitStatus{Commit: "0123456789", Uncommitted: 1}, 40, "detached at 0123456 1 uncommitted"},
		{control.GitStatus{Branch: long, Uncommitted: 12}, 30, long + " ±12"},
		{control.GitStatus{Branch: long, Operation: "rebase", Uncommitted: 2}, 24, "feature/a… mid-rebase ±2"},
		{control.GitStatus{Branch: "main", Uncommitted: 2}, 3, ""},
	} {
		if got := ansi.Strip(Canvas{}.Branch(c.status, c.width)); got != c.want {
			t.Errorf("%+v in %d columns: got %q, want %q", c.status, c.width, got, c.want)
		}
	}
}

func TestCommitDialogFitsWhateverItHolds(t *testing.T) {
	d := &commitDialog{text: NewText(""), obstacle: strings.Repeat("a long reason ", 50), writing: true}
	for i := range 60 {
		d.turns = append(d.turns, control.TurnRecord{Number: 60 - i, Agent: "coder", Prompt: "日本語\x1b[31m " + strings.Repeat("long ", 40)})
		d.preview.Changes = append(d.preview.Changes, checkpoint.Change{Path: fmt.Sprint("file", i)})
	}
	d.text.SetValue(strings.Repeat("line\n", 60) + "last")
	for _, size := range [][2]int{{80, 24}, {120, 36}} {
		for range 60 {
			d.Update(tea.KeyPressMsg{Code: tea.KeyPgDown})
			d.View(Canvas{}, size[0], size[1])
		}
		lines, cursor := d.View(Canvas{}, size[0], size[1])
		if len(lines) > size[1] || (Canvas{}).widest(lines) > size[0] || !strings.Contains(lines[cursor.Y], "last") ||
			!strings.Contains(strings.Join(lines, ""), "file59") || strings.Contains(strings.Join(lines, ""), "\x1b[31m") {
			t.Errorf("at %v, with the cursor at %v:\n%s", size, cursor.Position, strings.Join(lines, "\n"))
		}
	}
}

func TestTheCommitDialogReadsNoFurtherBackThanItsTurns(t *testing.T) {
	history := make([]control.TurnRecord, 100_000)
	for i := range history {
		history[i].Number = i + 1
	}
	for _, c := range []struct {
		uncommitted []int
		mostRead    int
		want        string
	}{
		{nil, 50, "[]"},
		{[]int{99_990, 100_000}, 50, "[100000 99990]"},
		{[]int{99_500, 99_999}, 1050, "[99999 99500]"},
		{[]int{1, 100_001}, 2 * len(history), "[1]"},
	} {
		states, read := map[int]control.GitTurn{7: {State: control.GitCommitted}}, 0
		for _, number := range c.uncommitted {
			states[number] = control.GitTurn{State: control.GitUncommitted}
		}
		turns, err := pendingTurns(states, func(last int) ([]control.TurnRecord, error) {
			read += min(last, len(history))
			return history[max(len(history)-last, 0):], nil
		})
		got := fmt.Sprint(each(turns, func(t control.TurnRecord) int { return t.Number }))
		if err != nil || got != c.want || read > c.mostRead {
			t.Errorf("for %v it read %d turns, and returned %s, %v", c.uncommitted, read, got, err)
		}
	}
}
