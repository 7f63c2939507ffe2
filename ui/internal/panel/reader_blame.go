package panel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

const (
	// gutterFrom is the width from which a file that turns have written in shows its gutter unasked.
	gutterFrom = 100
	// maxAuthor is how much of an author's name the gutter shows.
	maxAuthor = 12
)

// A gutter shows beside each line of a file who wrote it.
type gutter struct {
	control.Blame
	// problem says why there is nothing to show.
	problem                string
	turnWidth, authorWidth int
	// flip overrules what the width suggests. width is as last drawn, and zero while it is hidden.
	flip  bool
	width int
}

// addBlame fetches who wrote each line. A failure only disables the gutter, since the file can be read all the same.
func (r *Reader) addBlame(ctx context.Context, s *Scene) {
	blame, err := s.Client.History.Blame(ctx, s.Sandbox.Name, r.Path())
	if err != nil {
		r.gutter.problem = err.Error()
		return
	}
	r.setBlame(blame)
}

// setBlame fills the gutter, unless the file on view differs from the one that blame is about.
func (r *Reader) setBlame(blame control.Blame) {
	lines := r.patch.Files[0].Lines
	for i, line := range lines {
		last := i == len(lines)-1 // It may have been cut short.
		if i >= len(blame.Lines) || (!last && asSent(strings.TrimSuffix(line.Text, "\r")) != blame.Lines[i].Text) {
			r.gutter.problem = "the file is not as it was last recorded: open it again"
			return
		}
	}
	r.gutter.Blame = blame
	for _, line := range blame.Lines {
		turn, author := plain.Blamed(blame, line.Turn)
		r.gutter.turnWidth = max(r.gutter.turnWidth, len(turn))
		r.gutter.authorWidth = max(r.gutter.authorWidth, min(len(author), maxAuthor))
	}
}

// fit returns how much of the room the gutter takes.
func (g *gutter) fit(room int) int {
	g.width = 0
	shownByDefault := room >= gutterFrom && len(g.Turns) > 0
	if len(g.Lines) > 0 && shownByDefault != g.flip {
		g.width = g.turnWidth + g.authorWidth + 4
	}
	return g.width
}

// blamed returns the turn behind a row, if the gutter shows one.
func (r *Reader) blamed(index int) (turn int, shown bool) {
	if r.gutter.width == 0 || index >= len(r.rows) || !r.rows[index].isCode() {
		return 0, false
	}
	return r.gutter.Lines[r.rows[index].left].Turn, true
}

// drawGutter picks out the lines of the turn that the cursor is on, and leaves those from the beginning bare.
func (r *Reader) drawGutter(index int, firstLine bool) string {
	c, g := r.canvas, &r.gutter
	if g.width == 0 {
		return ""
	}
	label := ""
	if number, shown := r.blamed(index); shown && firstLine && number != 0 {
		turn, author := plain.Blamed(g.Blame, number)
		style := c.Muted
		if pointed, _ := r.blamed(r.cursor); number == pointed {
			style = c.Accent
		}
		label = style.Render(c.right(turn, g.turnWidth) + " " + author)
	}
	return c.Fit(label, g.width-3) + c.Border.Render(" │ ")
}

// blameNote says what the cursor's line was written for.
func (r *Reader) blameNote() string {
	number, shown := r.blamed(r.cursor)
	switch record := r.gutter.Turns[number]; {
	case !shown:
		return ""
	case number == control.UnknownTurn:
		return "unknown: its turn's checkpoints have expired, or failed"
	case number == 0:
		return "there from the beginning"
	case record.EndedAt.IsZero():
		return plain.Line(fmt.Sprintf("turn %d, in progress · %s", number, credit(record)))
	default:
		return plain.Line(fmt.Sprintf("turn %d · %s", number, credit(record)))
	}
}

// credit is a turn's author, and what the turn was for if that is known.
func credit(record control.TurnRecord) string {
	return strings.TrimSuffix(plain.Author(record)+" · "+plain.Task(record), " · ")
}

// blameActions give enter to the line's turn if the gutter names one, and otherwise to all the file's turns.
func (r *Reader) blameActions() []Action {
	enter := act("", "enter", "Turns that changed it", showHistory).looks().urgentHint("its turns", OnPage)
	if turn, _ := r.blamed(r.cursor); turn > 0 {
		enter = act("", "enter", "Diff of the line's turn", r.showBlamedTurn).looks().urgentHint("its diff", OnPage)
	}
	flip := does(func() { r.gutter.flip = !r.gutter.flip })
	needBlame := func(*Scene) string { return r.gutter.problem }
	return []Action{enter, act("", "B", "Who wrote each line", flip).looks().needs(needBlame).urgentHint("blame", OnPage)}
}

// showBlamedTurn opens the diff of the turn that wrote the cursor's line, at that line. The file may have had another name then.
func (r *Reader) showBlamedTurn(s *Scene) tea.Msg {
	line := r.gutter.Lines[r.rows[r.cursor].left]
	return showDiffAt(s, line.Turn, func(diff *Reader) {
		diff.Show(r.Path())
		diff.showAdded(line.Text)
	})
}

// showAdded brings the cursor to the next line that adds text.
func (r *Reader) showAdded(text string) {
	if len(r.rows) == 0 {
		return
	}
	found := slices.IndexFunc(r.rows[r.cursor:], func(at row) bool {
		if !at.isCode() {
			return false
		}
		line := r.patch.Files[at.file].Lines[max(at.left, at.right)]
		return line.Op == patch.Added && strings.TrimSuffix(line.Text, "\r") == text
	})
	if found >= 0 {
		r.jump(r.cursor + found)
	}
}
