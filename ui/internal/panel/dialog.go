package panel

import (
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

const (
	dialogWidth = 68
	// dialogText is the room inside a dialog's border and padding.
	dialogText = dialogWidth - 4
)

func (c Canvas) dialog(title string, body []string, hints ...string) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render(plain.Line(title)), Footer: strings.Join(hints, "   "), Focused: true}
	return c.Box(Rect{W: dialogWidth, H: len(body) + 2}, frame, body)
}
