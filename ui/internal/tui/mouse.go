package tui

import (
	"cmp"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// routeMouse handles a button or the wheel.
func (m *model) routeMouse(msg tea.MouseMsg) tea.Cmd {
	mouse := msg.Mouse()
	_, clicked := msg.(tea.MouseClickMsg)
	_, moved := msg.(tea.MouseMotionMsg)
	switch {
	case m.terminal.tooSmall():
		return nil
	case m.pending != nil:
		m.holdOrCancel(msg)
		return nil
	case m.dialog != nil:
		return m.updateDialog(msg)
	case clicked && mouse.Y == m.terminal.height-1 && m.keyMode != panel.Typing && m.edit == nil:
		return m.apply(m.footer.click(m.survey(), mouse.X))
	}
	s, wheel := m.survey(), panel.Move{Rows: panel.WheelRows(msg), Wheel: true}
	id, at := panel.OnPage, s.Places[panel.OnPage]
	if s.Page == nil {
		if asked, taken := m.panes.Mouse(s, msg); taken {
			return m.apply(asked)
		}
		id, at = panelAt(s, mouse.X, mouse.Y)
	}
	switch {
	case id != "" && clicked:
		return m.click(id, at, panel.Click{X: mouse.X - at.X, Y: mouse.Y - at.Y, HadFocus: s.Keyed() == id})
	case id == panel.OnPage && moved && mouse.Button == tea.MouseLeft:
		return m.apply(panel.To{ID: id, Msg: panel.Drag{X: mouse.X - at.X, Y: mouse.Y - at.Y}})
	case id != "" && wheel.Rows != 0:
		return m.apply(panel.To{ID: id, Msg: wheel})
	}
	return nil
}

func panelAt(s *panel.Scene, x, y int) (panel.ID, panel.Place) {
	for id, at := range s.Places {
		if at.Contains(x, y) {
			return id, at
		}
	}
	return "", panel.Place{}
}

// click moves the focus to a panel, and passes the click on. A click on its bottom edge leads to the panel behind it, if any.
func (m *model) click(id panel.ID, at panel.Place, click panel.Click) tea.Cmd {
	if id != panel.OnPage {
		m.setKeyMode(panel.Steering)
		m.focus = id
		if click.Y == at.H-1 && id != panel.PanesID {
			m.focus = cmp.Or(at.Behind, id)
			return nil
		}
	}
	return m.apply(panel.To{ID: id, Msg: click})
}
