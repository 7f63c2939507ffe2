package tui

import (
	"math"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

func (m *model) goTo(key string) {
	switch number, _ := strconv.Atoi(key); key {
	case "tab":
		m.focus = (m.focus + 1) % areaCount
	case "shift+tab":
		m.focus = (m.focus + areaCount - 1) % areaCount
	case "0":
		m.focus = areaPanes
	default:
		m.focus = area(number - 1)
	}
}

func (m *model) step(key string) { m.move(m.keyed(), panel.KeyRows(key, 0)) }

// page scrolls a page, or a list that has the focus, and otherwise the pane.
func (m *model) page(key string) {
	target, rows := areaPanes, m.paneSize().Rows-1
	if p := m.front(); p != nil {
		target, rows = areaPage, max(p.Rows()-1, 1)
	} else if m.focus == areaActivity || m.focus == areaChanges {
		target, rows = m.focus, m.layout().places[m.focus].Inner().H
	}
	if key == "pgup" {
		rows = -rows
	}
	m.move(target, rows)
}

// zoom enlarges the panes unless the focus is on a panel that gains from the room.
// A split has a second step, to its current tile alone.
func (m *model) zoom() tea.Cmd {
	if m.alone = m.zoomed && !m.alone && m.focus == areaPanes && isSplit(m); m.alone {
		return nil
	}
	if m.zoomed = !m.zoomed; m.zoomed && m.focus == areaAgents && m.pane().Name != "" {
		m.focus = areaPanes
	}
	return nil
}

func (m *model) escape(string) {
	switch list := m.filterable(); {
	case list != nil && list.Filter() != "":
		list.SetFilter("")
	case m.front() != nil:
		m.pop()
	case m.zoomed:
		m.zoomed = false
	default:
		m.sandboxes.SetFilter("")
		m.toPane(control.Input{Scroll: math.MinInt32})
	}
}

// move moves a panel's cursor, or scrolls it, down by rows.
func (m *model) move(in area, rows int) {
	switch in {
	case areaSandboxes:
		m.sandboxes.Move(rows)
	case areaAgents:
		m.agents.Move(rows)
		m.showAgentsPane()
	case areaTurn:
		m.turn.Move(rows)
	case areaChanges:
		m.changes.Move(rows)
	case areaPage:
		m.front().Move(rows)
	case areaActivity:
		m.activity.Move(rows)
	default:
		m.toPane(control.Input{Scroll: -rows})
	}
}

// showAgentsPane brings the selected agent's newest pane to the front.
func (m *model) showAgentsPane() {
	if m.pane().Agent == m.agents.Selected() {
		return
	}
	for _, pane := range m.sandbox().Panes {
		if pane.Agent == m.agents.Selected() {
			m.panes.Select(pane.Name)
		}
	}
}
