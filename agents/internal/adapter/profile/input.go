package profile

import (
	"strings"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// Input is the state of an agent's box for prompts. No hook tells of it, but every agent keeps the terminal's cursor there.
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
	def := definitionOf(base)
	return heard || def.neverGreets || (def.greetsLate && activity != Unknown)
}

// MayBeUnprompted reports whether an agent has no hook before its first prompt, and has shown no sign of one.
func MayBeUnprompted(base Base, activity Activity) bool {
	return definitionOf(base).neverGreets && activity == Unknown
}

func emptyIf(empty bool) Input {
	if empty {
		return EmptyInput
	}
	return Draft
}

// findPromptSign finds the first row of an input box, which has a sign such as ">" in column while its later rows are indented.
// It returns the nearest row, from the cursor's up, with something in that column, and the text from there on. y is -1 if there is none.
func findPromptSign(c vt.Caret, column int) (y int, text string) {
	for y = c.Y; y >= 0 && c.X > column+1; y-- {
		if row := []rune(c.Rows[y]); len(row) > column && row[column] != ' ' {
			return y, string(row[column:])
		}
	}
	return -1, ""
}

// rowsAround finds the nearest rows above and below the cursor's that begin with a box's upper and lower edge.
func rowsAround(c vt.Caret, upper, lower string) (top, foot int, found bool) {
	for top = c.Y; top >= 0 && !strings.HasPrefix(c.Rows[top], upper); {
		top--
	}
	for foot = c.Y; foot < len(c.Rows) && !strings.HasPrefix(c.Rows[foot], lower); {
		foot++
	}
	return top, foot, top >= 0 && foot < len(c.Rows) && top < c.Y && c.Y < foot
}

// builtinInput reads a console's line. It never finds NoInput, since a console takes pastes only while it reads a prompt.
func builtinInput(c vt.Caret) Input { return emptyIf(c.X == 2 && c.Rows[c.Y] == ">") }
