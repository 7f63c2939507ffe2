package tui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

const wheelRows = 3

var mouseButtons = map[tea.MouseButton]control.MouseButton{
	tea.MouseNone: control.MouseNone, tea.MouseLeft: control.MouseLeft, tea.MouseMiddle: control.MouseMiddle,
	tea.MouseRight: control.MouseRight, tea.MouseWheelUp: control.MouseWheelUp, tea.MouseWheelDown: control.MouseWheelDown,
}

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
	mouse, layout := msg.Mouse(), m.layout()
	screen := layout.places[areaPanes].Inner()
	inScreen := screen.Contains(mouse.X, mouse.Y)
	if m.dragging || (inScreen && (wheeled || (clicked && m.typing))) {
		m.mouseToPane(msg, mouse.X-screen.X, mouse.Y-screen.Y)
		return nil
	}
	for i, place := range layout.places {
		switch in := area(i); {
		case !place.Contains(mouse.X, mouse.Y):
		case clicked && inScreen && m.pane().State == control.PaneRunning:
			m.enterPane(m.panes.Selected())
		case clicked:
			return m.click(layout, in, mouse.X-place.X, mouse.Y-place.Y)
		case wheeled && in != areaPanes:
			m.wheel(in, mouse.Button)
		}
	}
	return nil
}

// mouseToPane lets a drag that began in the pane end outside it.
func (m *model) mouseToPane(msg tea.MouseMsg, x, y int) {
	button, known := mouseButtons[msg.Mouse().Button]
	event := control.Mouse{X: x, Y: y, Button: button, Modifiers: modifiers(msg.Mouse().Mod)}
	switch msg.(type) {
	case tea.MouseClickMsg:
		m.dragging = true
	case tea.MouseReleaseMsg:
		event.Action, m.dragging = control.MouseRelease, false
	case tea.MouseMotionMsg:
		event.Action = control.MouseMove
	}
	if known {
		m.toPane(control.Input{Mouse: &event})
	}
}

func (m *model) wheel(in area, button tea.MouseButton) {
	rows := wheelRows
	if in == areaSandboxes || in == areaAgents {
		if rows = 1; m.typing {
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
	m.typing, m.filter, m.focus = false, nil, in
	place := layout.places[in]
	switch {
	case y == place.H-1 && place.Folded != "":
		m.focus = layout.behind[in]
	case in == areaPanes && y == 0:
		m.panes.ClickTab(x)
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
