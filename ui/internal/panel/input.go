package panel

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// Input is one line of editable text, with the terminal's own cursor.
type Input struct {
	model textinput.Model
}

// NewInput returns an input that is width cells wide.
func NewInput(placeholder string, width int) *Input {
	model := textinput.New()
	model.Prompt, model.Placeholder = "", plain.Line(placeholder)
	model.KeyMap.Paste.SetEnabled(false) // The terminal pastes; this would run a clipboard program.
	model.SetVirtualCursor(false)
	model.SetWidth(width - 1)
	model.Focus()
	return &Input{model: model}
}

// Update edits the text.
func (in *Input) Update(msg tea.Msg) { in.model, _ = in.model.Update(msg) }

// Value returns the text.
func (in *Input) Value() string { return in.model.Value() }

// SetValue replaces the text.
func (in *Input) SetValue(text string) { in.model.SetValue(text) }

// View draws the text, and places the cursor as if that began at x, y.
func (in *Input) View(c Canvas, x, y int) (string, *tea.Cursor) {
	state := textinput.StyleState{Placeholder: c.Muted}
	in.model.SetStyles(textinput.Styles{Focused: state, Blurred: state})
	cursor := tea.NewCursor(x+in.model.Cursor().X, y)
	cursor.Shape = tea.CursorBar
	return in.model.View(), cursor
}
