package panel

import (
	"math"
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

// KeyName returns the name of the key that msg presses, or "".
func KeyName(msg tea.Msg) string {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		return key.String()
	}
	return ""
}

const pageRows = 10

// WheelRows is how far down msg moves in a list, if it is a turn of the wheel.
func WheelRows(msg tea.Msg) int {
	wheel, _ := msg.(tea.MouseWheelMsg)
	return map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[wheel.Button]
}

// rowsFor is how far down a key or the wheel moves in a dialog's list.
func rowsFor(msg tea.Msg) int { return WheelRows(msg) + keyRows(KeyName(msg), pageRows) }

// keyRows is how far down a key moves in a list that shows page rows.
func keyRows(key string, page int) int {
	const far = math.MaxInt32 / 2
	return map[string]int{"down": 1, "j": 1, "up": -1, "k": -1, "pgdown": page, "pgup": -page, "home": -far, "end": far}[key]
}
