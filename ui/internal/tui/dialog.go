package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// A dialog is a panel.Dialog and what accepting it does.
type dialog struct {
	panel.Dialog
	// accept may begin an operation, which keeps the dialog until it has succeeded.
	accept func() tea.Cmd
	// sandbox is what it is about, if anything.
	sandbox string
	// under comes back if this one is dismissed.
	under *dialog
}

func (m *model) updateDialog(msg tea.Msg) tea.Cmd {
	current := m.dialog
	switch current.Update(msg) {
	case panel.Dismissed:
		m.dialog = current.under
	case panel.Accepted:
		return current.accept()
	case panel.Undecided:
	}
	return nil
}

func (m *model) confirm(question panel.Confirm, then func() tea.Cmd) tea.Cmd {
	return m.ask(&question, func() tea.Cmd {
		m.dialog = nil
		return then()
	})
}

// ask opens a dialog about the selected sandbox.
func (m *model) ask(d panel.Dialog, accept func() tea.Cmd) tea.Cmd {
	m.dialog = &dialog{Dialog: d, accept: accept, sandbox: m.sandboxes.Selected()}
	return nil
}
