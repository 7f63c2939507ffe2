package panel

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// commentDialog takes a comment's text, below the lines that it is on.
type commentDialog struct {
	on      control.Excerpt
	text    *Text
	problem string
}

func newCommentDialog(on control.Excerpt, text string) *commentDialog {
	d := &commentDialog{on: on, text: NewText("What should change?")}
	d.text.SetValue(text)
	return d
}

func (d *commentDialog) Refuse(problem string) { d.problem = problem }

func (d *commentDialog) Update(msg tea.Msg) Verdict {
	d.problem = ""
	switch key := KeyName(msg); {
	case key == "enter" && d.text.Value() == "":
		d.problem = "the comment is empty: say what should change, or press esc"
	case key == "enter":
		return Accepted
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	default:
		d.text.Update(msg)
	}
	return Undecided
}

func (d *commentDialog) View(c Canvas, width, height int) ([]string, *tea.Cursor) {
	const leastRows = 3
	frame := Frame{
		Title:   c.Accent.Bold(true).Render("Comment on "+linesOf(d.on)+" of ") + c.Path(d.on.Path, textDialogRoom(width)/2),
		Footer:  c.Hint("enter", "save") + "  " + c.Hint(newLineKey, "new line") + "  " + c.Hint("esc", "cancel"),
		Focused: true,
	}
	head := append(drawQuote(c, d.on.Quote, height/4), "")
	return d.text.viewInDialog(c, frame, head, d.problem, leastRows, width, height)
}

// drawQuote shows up to rows lines of a quote.
func drawQuote(c Canvas, quote []string, rows int) (lines []string) {
	for i, line := range quote {
		if i >= rows-1 && len(quote) > rows {
			return append(lines, c.Muted.Render("  … and "+plain.Count(len(quote)-i, "more line")))
		}
		style := c.Muted
		switch line[0] {
		case '+':
			style = c.Holding
		case '-':
			style = c.Failure
		}
		lines = append(lines, style.Render(line[:1]+" "+plain.Code(strings.TrimSuffix(line[1:], "\r"))))
	}
	return lines
}
