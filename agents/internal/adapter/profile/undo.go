package profile

import (
	"slices"
	"strings"
)

// A CLI's own undo writes with no hook before it, and so with no turn. baton learns of it from a plugin, or else from the screen.

// Undone is the text of the session signal by which a plugin tells that the user has taken prompts back.
const Undone = "undone"

// OffersUndo reports whether a screen shows the dialog in which a CLI puts files back.
func OffersUndo(base Base, screen string) bool {
	return slices.ContainsFunc(definitionOf(base).undoSigns, func(sign string) bool { return strings.Contains(screen, sign) })
}

// HasUndo reports whether [OffersUndo] can ever be true of such an agent.
func HasUndo(base Base) bool { return len(definitionOf(base).undoSigns) > 0 }
