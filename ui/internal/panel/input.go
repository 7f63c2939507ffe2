package panel

import (
	"math"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// Input is one line of editable text, with the terminal's own cursor.
type Input struct{ textinput.Model }

// NewInput returns an input that is width cells wide.
func NewInput(placeholder string, width int) *Input {
	model := textinput.New()
	model.Prompt, model.Placeholder = "", plain.Line(placeholder)
	model.KeyMap.Paste.SetEnabled(false) // The terminal pastes; this would run a clipboard program.
	model.SetVirtualCursor(false)
	model.SetWidth(width - 1)
	model.Focus()
	return &Input{model}
}

// Update edits the text.
func (in *Input) Update(msg tea.Msg) { in.Model, _ = in.Model.Update(msg) }

// View draws the text, and places the cursor as if that began at x, y.
func (in *Input) View(c Canvas, x, y int) (string, *tea.Cursor) {
	state := textinput.StyleState{Placeholder: c.Muted}
	in.SetStyles(textinput.Styles{Focused: state, Blurred: state})
	cursor := tea.NewCursor(x+in.Cursor().X, y)
	cursor.Shape = tea.CursorBar
	return in.Model.View(), cursor
}

// KeyName returns the name of the key that msg presses, or "".
func KeyName(msg tea.Msg) string {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		return key.String()
	}
	return ""
}

const (
	// pageRows is how far Page Down moves in a dialog's list.
	pageRows = 10
	// toTheEnd is more rows than anything has, and still leaves room to add an index.
	toTheEnd = math.MaxInt32 / 2
)

// WheelRows is how far down msg moves in a list, if it is a turn of the wheel.
func WheelRows(msg tea.Msg) int {
	wheel, _ := msg.(tea.MouseWheelMsg)
	return map[tea.MouseButton]int{tea.MouseWheelUp: -3, tea.MouseWheelDown: 3}[wheel.Button]
}

// rowsFor is how far down a key or the wheel moves in a dialog's list.
func rowsFor(msg tea.Msg) int { return WheelRows(msg) + keyRows(KeyName(msg), pageRows) }

// keyRows is how far down a key moves in a list that shows page rows.
func keyRows(key string, page int) int {
	return map[string]int{"down": 1, "j": 1, "up": -1, "k": -1, "pgdown": page, "pgup": -page, "home": -toTheEnd, "end": toTheEnd}[key]
}

const editWidth = 50
