package profile

import (
	"slices"
	"strings"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// Input is how an agent's box for prompts stands. No hook tells of that, but every agent keeps the terminal's cursor in it.
type Input int

// The states of an input box.
const (
	// NoInput means that keys would go elsewhere: to a dialog, a menu or a shell mode, or to a program that is not up yet.
	NoInput Input = iota
	EmptyInput
	// Draft is text that has not been submitted.
	Draft
)

// ReadInput tells from an agent's screen how its input box stands.
func ReadInput(base Base, caret vt.Caret) Input {
	// Without brackets, a paste's line breaks would each submit a prompt.
	if read := definitionOf(base).input; read != nil && caret.TakesPastes {
		return read(caret)
	}
	return NoInput
}

// TakesPrompts reports whether such an agent can be given queued prompts.
func TakesPrompts(base Base) bool { return definitionOf(base).input != nil }

// Greeted reports whether an agent has come far enough in its start to take a prompt. heard means that a hook of its has spoken.
func Greeted(base Base, heard bool, activity Activity) bool {
	return heard || (definitionOf(base).greetsLate && activity != Unknown)
}

func emptyIf(empty bool) Input {
	if empty {
		return EmptyInput
	}
	return Draft
}

// signOf finds the first row of a box whose later rows are indented past its sign. It returns the
// nearest row, from the cursor's up, that has something in the sign's column, and its text from there on.
func signOf(c vt.Caret, column int) (y int, text string) {
	for y = c.Y; y >= 0 && c.X > column+1; y-- {
		if row := []rune(c.Rows[y]); len(row) > column && row[column] != ' ' {
			return y, string(row[column:])
		}
	}
	return -1, ""
}

// claudeInput goes by the no-break space, which the earlier prompts and the menus lack. An empty box may suggest a prompt.
func claudeInput(c vt.Caret) Input {
	y, text := signOf(c, 0)
	if strings.HasPrefix(text, "─── ↑") { // The box is too low for its text, whose first row is out of view.
		return Draft
	}
	if !strings.HasPrefix(text, "❯\u00a0") {
		return NoInput
	}
	oneRow := y == c.Y && y+1 < len(c.Rows) && strings.HasPrefix(c.Rows[y+1], "─")
	return emptyIf(oneRow && c.X == 2 && (c.After == "" || c.Hint || strings.HasPrefix(c.After, `Try "`)))
}

// codexInput goes by the hint, which only an empty box shows. Its menus hide the cursor.
func codexInput(c vt.Caret) Input {
	y, text := signOf(c, 0)
	if !c.Visible || !strings.HasPrefix(text, "›") {
		return NoInput
	}
	return emptyIf(y == c.Y && c.X == 2 && c.Hint)
}

// geminiInput allows for the sign of its YOLO mode, and the hint of its vim mode. It takes the box away while it resumes.
func geminiInput(c vt.Caret) Input {
	y, text := signOf(c, 1)
	if !strings.HasPrefix(text, ">") && !strings.HasPrefix(text, "*") {
		return NoInput
	}
	return emptyIf(y == c.Y && c.X == 3 && (strings.HasPrefix(c.After, "  Type your message") || strings.HasPrefix(c.After, "  Press 'Esc'")))
}

// opencodeInput follows the box's left edge down to its foot, which is as wide as the box. The row above that names the mode.
func opencodeInput(c vt.Caret) Input {
	edge := slices.Index([]rune(c.Rows[c.Y]), '┃')
	fromEdge := func(y int) string {
		if y < 0 || y >= len(c.Rows) {
			return ""
		}
		row := []rune(c.Rows[y])
		return string(row[min(edge, len(row)):])
	}
	if !c.Visible || edge < 0 || c.X <= edge {
		return NoInput
	}
	foot := c.Y
	for strings.HasPrefix(fromEdge(foot), "┃") {
		foot++
	}
	rest, found := strings.CutPrefix(fromEdge(foot), "╹")
	width := strings.Count(rest, "▀")
	inBox := func(y int) string { // A wide terminal has a sidebar next to it.
		row := []rune(strings.TrimPrefix(fromEdge(y), "┃"))
		if width > 0 {
			row = row[:min(width, len(row))]
		}
		return strings.TrimSpace(string(row))
	}
	if !found || inBox(foot-1) == "Shell" {
		return NoInput
	}
	oneRow := foot == c.Y+3 && !strings.HasPrefix(fromEdge(c.Y-2), "┃")
	hinted := strings.HasPrefix(c.After, "Ask anything")
	return emptyIf(c.X == edge+3 && (hinted || (oneRow && inBox(c.Y) == "")))
}

// builtinInput needs no more than this, since the built-in agent takes pastes only while it reads a prompt.
func builtinInput(c vt.Caret) Input { return emptyIf(c.X == 2 && c.Rows[c.Y] == ">") }
