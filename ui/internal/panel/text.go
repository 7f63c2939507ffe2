package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

const (
	// The editor lays out all of its text for each key, so it has limits.
	maxTextBytes, maxTextLines = 64 << 10, 1000
	// shownTab stands for a tab, which the editor would turn into spaces.
	shownTab = "␉"
	// newLineKey is the key for a line break that every terminal has.
	newLineKey = "ctrl+j"
)

// Text is several lines of editable text. It leaves Enter, Tab and Escape to its dialog.
type Text struct {
	area textarea.Model
	// Problem says why the last key or paste was refused, if it was.
	Problem string
}

// NewText returns an empty editor.
func NewText(placeholder string) *Text {
	area := textarea.New()
	area.Prompt, area.Placeholder, area.ShowLineNumbers = "", plain.Line(placeholder), false
	area.DynamicHeight, area.MaxContentHeight = true, maxTextBytes // Without the latter, it takes no more lines than it shows.
	area.KeyMap.InsertNewline.SetKeys(newLineKey, "shift+enter", "alt+enter")
	// The terminal copies and pastes; these would run a clipboard program.
	area.KeyMap.Paste.SetEnabled(false)
	area.KeyMap.CopySelection.SetEnabled(false)
	area.SetVirtualCursor(false)
	area.Focus()
	return &Text{area: area}
}

// Value returns the text without the blank space at its ends.
func (t *Text) Value() string {
	return strings.Trim(strings.TrimRight(strings.ReplaceAll(t.area.Value(), shownTab, "\t"), " \t\n"), "\n")
}

// SetValue replaces the text, and puts the cursor at its end.
func (t *Text) SetValue(text string) {
	t.area.Reset()
	t.Update(tea.PasteMsg{Content: text})
}

// Update edits the text.
func (t *Text) Update(msg tea.Msg) {
	t.Problem = ""
	if paste, ok := msg.(tea.PasteMsg); ok {
		paste.Content = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\t", shownTab).Replace(paste.Content)
		whole := t.area.Value() + paste.Content
		if len(whole) > maxTextBytes || strings.Count(whole, "\n") >= maxTextLines {
			const limit = "that was not pasted: this editor takes %d KiB in %d lines, so use a command for more"
			t.Problem = fmt.Sprintf(limit, maxTextBytes>>10, maxTextLines)
			return
		}
		msg = paste
	}
	t.area, _ = t.area.Update(msg)
}

// textDialogRoom is the width inside a dialog that ends in a [Text], on a screen of that width.
func textDialogRoom(screenWidth int) int {
	const widest = 100
	return min(screenWidth-4, widest) - 4
}

// viewInDialog draws a whole dialog on a screen of width and height: the lines of head, the text in at least leastRows
// rows, and then what is wrong, if anything is.
func (t *Text) viewInDialog(c Canvas, frame Frame, head []string, problem string, leastRows, width, height int) ([]string, *tea.Cursor) {
	room := textDialogRoom(width)
	var below []string
	if problem = cmp.Or(problem, t.Problem); problem != "" {
		below = c.Wrap("✗ "+problem, room, c.Failure)
	}
	mostRows := max(height-4-len(head)-len(below), 1)
	text, cursor := t.View(c, 2, 1+len(head), room, leastRows, mostRows)
	body := slices.Concat(head, text, below)
	return c.Box(Rect{W: room + 4, H: min(len(body)+2, height)}, frame, body), cursor
}

// View draws the text in as many rows as it needs between least and most, and places the cursor as if the first began at x, y.
func (t *Text) View(c Canvas, x, y, width, least, most int) ([]string, *tea.Cursor) {
	state := textarea.StyleState{Placeholder: c.Muted, Selection: c.Plain.Reverse(true)}
	t.area.SetStyles(textarea.Styles{Focused: state, Blurred: state})
	if t.area.Width() != width || t.area.MaxHeight != most {
		t.area.MinHeight, t.area.MaxHeight = min(least, most), most
		t.area.SetWidth(width)
		t.area, _ = t.area.Update(nil) // Only that scrolls to the cursor.
	}
	cursor := tea.NewCursor(x+t.area.Cursor().X, y+t.area.Cursor().Y)
	cursor.Shape = tea.CursorBar
	return strings.Split(t.area.View(), "\n"), cursor
}
