package tui

import (
	tea "charm.land/bubbletea/v2"
)

const wheelRows = 3

func (m *model) routeMouse(msg tea.MouseMsg) tea.Cmd {
	if m.tooSmall() {
		return nil
	}
	if m.pending != nil {
		m.pending.typed = append(m.pending.typed, msg)
		return nil
	}
	if m.dialog != nil {
		return m.updateDialog(msg)
	}
	mouse := msg.Mouse()
	_, clicked := msg.(tea.MouseClickMsg)
	_, wheeled := msg.(tea.MouseWheelMsg)
	if clicked && mouse.Y == m.height-1 && !m.typing && m.filter == nil {
		return m.clickFooter(mouse.X)
	}
	if p := m.front(); p != nil {
		if clicked {
			p.Click(mouse.X, mouse.Y-m.body().Y)
		} else if wheeled {
			m.wheel(areaPage, mouse.Button)
		}
		return nil
	}
	return m.mouseOnPanels(msg, clicked, wheeled)
}

func (m *model) mouseOnPanels(msg tea.MouseMsg, clicked, wheeled bool) tea.Cmd {
	if m.mouseOnTiles(msg) {
		return nil
	}
	mouse, layout := msg.Mouse(), m.layout()
	for i, place := range layout.places {
		switch in := area(i); {
		case !place.Contains(mouse.X, mouse.Y):
		case clicked:
			return m.click(layout, in, mouse.X-place.X, mouse.Y-place.Y)
		case wheeled && in != areaPanes:
			m.wheel(in, mouse.Button)
		}
	}
	return nil
}

func (m *model) wheel(in area, button tea.MouseButton) {
	rows := wheelRows
	if in == areaSandboxes || in == areaAgents {
		if rows = 1; m.inPane() {
			return // It would change the pane that keys go to.
		}
	}
	switch button {
	case tea.MouseWheelUp:
		m.move(in, -rows)
	case tea.MouseWheelDown:
		m.move(in, rows)
	}
}

// click handles a click at x, y within a panel.
func (m *model) click(layout layout, in area, x, y int) tea.Cmd {
	hadFocus := m.focused() == in
	m.typing, m.reading, m.filter, m.focus = false, nil, nil, in
	place := layout.places[in]
	switch {
	case y == place.H-1 && place.Folded != "":
		m.focus = layout.behind[in]
	case in == areaPanes:
		m.clickBorder(place.X+x, place.Y+y)
	case y == place.H-1:
	case in == areaSandboxes:
		m.sandboxes.Click(y - 1)
	case in == areaAgents:
		m.agents.Click(y - 1)
		m.showAgentsPane()
	case in == areaChanges && y > 0:
		was := m.changes.Selected()
		if m.changes.Click(y - 1); hadFocus && was != "" && m.changes.Selected() == was {
			return m.showTurnDiff()
		}
	}
	return nil
}

func (m *model) clickFooter(x int) tea.Cmd {
	for _, hint := range m.drawn.hints {
		if x >= hint.from && x < hint.to {
			return m.perform(hint.action, hint.action.keys[0])
		}
	}
	return nil
}
