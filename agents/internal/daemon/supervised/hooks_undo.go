package supervised

import (
	"fmt"

	"github.com/baton/baton/sandbox/workspace"
)

// writesInDraft reports whether a pane's program is running, and writes in a draft that can land.
func (p *program) writesInDraft() bool {
	return p.shown() && !p.Over && p.Draft != "" && p.hooks.agent().Mode == workspace.ReadWrite
}

// explainUndo says what a CLI's own undo does to the workspace, which outside a turn is nothing: the conversation
// goes back, and some CLIs say no word of the files. The notice stays until the next prompt.
func (h *hooks) explainUndo() {
	s, p := h.p.s, h.p
	switch t := s.Turns.ownedBy(p.Agent); {
	case t != nil && !t.Ending():
	case p.writesInDraft():
		h.undoShown = true
		h.setNotice(fmt.Sprintf("its undo changes only its draft: `baton land %s %s` lands that", s.Name, p.Agent))
	case p.barredFromWriting() && h.agent().Mode == workspace.ReadWrite:
		h.undoShown = true
		h.setNotice(fmt.Sprintf("its undo changes no files: use `baton undo %s TURN`", s.Name))
	}
}
