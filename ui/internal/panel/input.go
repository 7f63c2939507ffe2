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

// filterable is a part that the user can narrow or search.
type filterable interface {
	SetFilter(text string)
	Filter() string
}

// These messages begin and clear a filter. A part that acts on one must not return nil, or the Else of its [To] is tried.
type (
	startFilter struct{}
	clearFilter struct{}
)

// updateFilter handles startFilter and clearFilter for f. It returns nil for any other message, and if there is no filter to clear.
func updateFilter(f filterable, msg tea.Msg, placeholder string) tea.Msg {
	switch msg.(type) {
	case startFilter:
		return editFilter(f, placeholder)
	case clearFilter:
		if f.Filter() != "" {
			f.SetFilter("")
			return Batch{}
		}
	}
	return nil
}

func editFilter(f filterable, placeholder string) Edit {
	input := NewInput(placeholder, editWidth)
	input.SetValue(f.Filter())
	return Edit{Input: input, Enter: "keep", Escape: "clear", Handle: func(s *Scene, msg tea.Msg) tea.Msg {
		switch key := KeyName(msg); key {
		case "enter":
		case "esc", "ctrl+c":
			f.SetFilter("")
		case "up", "down":
			return To{ID: s.Keyed(), Msg: Move{Rows: keyRows(key, 0)}}
		default:
			input.Update(msg)
			f.SetFilter(input.Value())
		}
		return nil
	}}
}

// filterAction starts the filter of the page in front.
func filterAction(title, hint string) Action {
	return act("", "/", title, asks(To{ID: OnPage, Msg: startFilter{}})).looks().hint(hint, OnPage)
}
