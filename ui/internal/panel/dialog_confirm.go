package panel

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// confirmDialog asks a question. Only y accepts, so that a habitual Enter cannot.
type confirmDialog struct {
	Question   string
	Paragraphs []string
	// Yes and No say what each answer does.
	Yes, No string
}

func (*confirmDialog) Update(msg tea.Msg) Verdict {
	switch KeyName(msg) {
	case "y", "Y":
		return Accepted
	case "n", "N", "esc", "q", "ctrl+c":
		return Dismissed
	}
	return Undecided
}

func (d *confirmDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	body := []string{""}
	for _, paragraph := range d.Paragraphs {
		body = append(append(body, c.Wrap(plain.Line(paragraph), dialogText, lipgloss.NewStyle())...), "")
	}
	return c.dialog(d.Question, body[:min(len(body), height-2)], c.Hint("y", d.Yes), c.Hint("n", d.No)), nil
}

// alertDialog shows why something failed.
type alertDialog struct {
	Title, Text string
	// Details follow the text, a line or more each.
	Details []string
}

func (*alertDialog) Update(msg tea.Msg) Verdict {
	switch KeyName(msg) {
	case "enter", "esc", "q", "ctrl+c":
		return Dismissed
	}
	return Undecided
}

func (d *alertDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	body := slices.Concat([]string{""}, c.Wrap("✗ "+plain.Line(d.Text), dialogText, c.Failure), []string{""})
	for _, detail := range d.Details {
		body = append(body, c.Wrap(plain.Line(detail), dialogText, lipgloss.NewStyle())...)
	}
	if len(d.Details) > 0 {
		body = append(body, "")
	}
	return c.dialog(cmp.Or(d.Title, "That did not work"), body[:min(len(body), height-2)], c.Hint("esc", "close")), nil
}
