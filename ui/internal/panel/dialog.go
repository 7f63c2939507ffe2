package panel

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// A Dialog is drawn over the workbench and takes every key.
type Dialog interface {
	Update(msg tea.Msg) Verdict
	// View draws the dialog within a screen of this size. cursor is within the
	// dialog, or nil.
	View(c Canvas, width, height int) (lines []string, cursor *tea.Cursor)
}

// Verdict is what a key did to a dialog.
type Verdict int

// The verdicts.
const (
	Undecided Verdict = iota
	Accepted
	Dismissed
)

// answer is the verdict of a key on a question. Only y accepts, so that a habitual Enter cannot.
func answer(msg tea.Msg) Verdict {
	switch KeyName(msg) {
	case "y", "Y":
		return Accepted
	case "n", "N", "esc", "q", "ctrl+c":
		return Dismissed
	}
	return Undecided
}

// closedBy is the verdict of a key on a dialog that only shows something. The keys in also close it, as do the usual ones.
func closedBy(msg tea.Msg, also ...string) Verdict {
	if slices.Contains(append(also, "enter", "esc", "q", "ctrl+c"), KeyName(msg)) {
		return Dismissed
	}
	return Undecided
}

const (
	dialogWidth = 68
	// dialogText is the room inside a dialog's border and padding.
	dialogText = dialogWidth - 4
)

func (c Canvas) dialog(title string, body []string, hints ...string) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render(plain.Line(title)), Footer: strings.Join(hints, "   "), Focused: true}
	return c.Box(Rect{W: dialogWidth, H: len(body) + 2}, frame, body)
}

// confirmDialog asks a question.
type confirmDialog struct {
	Question   string
	Paragraphs []string
	// Yes and No say what each answer does.
	Yes, No string
}

func (*confirmDialog) Update(msg tea.Msg) Verdict { return answer(msg) }

func (d *confirmDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	body := []string{""}
	for _, paragraph := range d.Paragraphs {
		body = append(append(body, c.Wrap(paragraph, dialogText, c.Plain)...), "")
	}
	return c.dialog(d.Question, body[:min(len(body), height-2)], c.Hint("y", d.Yes), c.Hint("n", d.No)), nil
}

// alertDialog shows why something failed, or with no Text only its Details.
type alertDialog struct {
	Title, Text string
	// Details follow the text, a line or more each.
	Details []string
}

func (*alertDialog) Update(msg tea.Msg) Verdict { return closedBy(msg) }

func (d *alertDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	body := []string{""}
	if d.Text != "" {
		body = slices.Concat(body, c.Wrap("✗ "+d.Text, dialogText, c.Failure), []string{""})
	}
	if len(d.Details) > 0 {
		body = slices.Concat(body, c.wrapAll(d.Details, dialogText, c.Plain), []string{""})
	}
	return c.dialog(cmp.Or(d.Title, "That did not work"), body[:min(len(body), height-2)], c.Hint("esc", "close")), nil
}
