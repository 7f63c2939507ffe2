package supervised

import (
	"fmt"

	"github.com/baton/baton/sandbox/workspace"
)

// drafts reports whether a pane's program is running, and writes in a draft that can land.
func (p *program) drafts() bool {
	return p.shown() && !p.Over && p.Draft != "" && p.hooks.agent().Mode == workspace.ReadWrite
}

// explainUndo says what a CLI's own undo does to the workspace, which outside a turn is nothing: the conversation
// goes back, and some CLIs say no word of the files. The notice stays until the next prompt.
func (h *hooks) explainUndo() {
	s, p := h.p.s, h.p
	switch t := s.Turns.ownedBy(p.Agent); {
	case t != nil && !t.Ending():
	case p.drafts():
		h.undoes = true
		h.setNotice(fmt.Sprintf("its undo changes only its draft: `baton land %s %s` lands that", s.Name, p.Agent))
	case p.barred() && h.agent().Mode == workspace.ReadWrite:
		h.undoes = true
		h.setNotice(fmt.Sprintf("its undo changes no files: use `baton undo %s TURN`", s.Name))
	}
}
