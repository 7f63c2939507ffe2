package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// filterable is a panel that / narrows.
type filterable interface {
	SetFilter(text string)
	Filter() string
}

func (m *model) filterable() filterable {
	switch m.keyed() {
	case areaPage:
		return m.front()
	case areaChanges:
		return &m.changes
	case areaAgents:
		return &m.agents
	case areaActivity:
		return &m.activity
	case areaSandboxes:
		return &m.sandboxes
	default:
		return nil
	}
}

func (m *model) startFilter() tea.Cmd {
	if m.keyed() == areaPanes && m.pane().Name != "" {
		m.startSearch()
		return nil
	}
	if m.filterable() == nil {
		m.focus = areaSandboxes
	}
	placeholder := "filter"
	if inFront[*panel.Reader](m) {
		placeholder = "search"
		m.front().SetFilter("")
	} else if m.keyed() == areaActivity {
		placeholder = panel.ActivitySyntax
	}
	m.filter = panel.NewInput(placeholder, 50)
	m.filter.SetValue(m.filterable().Filter())
	return nil
}

func (m *model) updateFilter(msg tea.Msg, key string) {
	switch key {
	case "enter":
		m.filter = nil
	case "esc", "ctrl+c":
		m.filter = nil
		m.filterable().SetFilter("")
	case "up":
		m.move(m.keyed(), -1)
	case "down":
		m.move(m.keyed(), 1)
	default:
		m.filter.Update(msg)
		m.filterable().SetFilter(m.filter.Value())
	}
}
