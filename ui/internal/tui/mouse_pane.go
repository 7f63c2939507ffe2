package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const doubleClick = 400 * time.Millisecond

var mouseButtons = map[tea.MouseButton]control.MouseButton{
	tea.MouseNone: control.MouseNone, tea.MouseLeft: control.MouseLeft, tea.MouseMiddle: control.MouseMiddle,
	tea.MouseRight: control.MouseRight, tea.MouseWheelUp: control.MouseWheelUp, tea.MouseWheelDown: control.MouseWheelDown,
	tea.MouseWheelLeft: control.MouseWheelLeft, tea.MouseWheelRight: control.MouseWheelRight,
	tea.MouseBackward: control.MouseBackward, tea.MouseForward: control.MouseForward,
}

// A press is the last one on a pane's text. While it is held, that pane gets the
// mouse wherever it goes.
type press struct {
	tile   *tile
	screen panel.Rect
	at     tea.Mouse
	when   time.Time
	held   bool
	// outside means that keys went elsewhere, so it selects and the program hears nothing.
	outside bool
	// plain means that it is neither a drag nor a further click, so far.
	plain bool
	// undo puts the keys back where they went before the click.
	undo func()
}

// moveMouse handles motion, which changes nothing of the workbench's own.
func (m *model) moveMouse(msg tea.Msg) bool {
	motion, ok := msg.(tea.MouseMotionMsg)
	if !ok || m.pending != nil {
		return false
	}
	if p := &m.press; p.held && motion.Button != tea.MouseNone {
		p.plain = p.plain && motion.X == p.at.X && motion.Y == p.at.Y
		p.tile.mouse(motion, p.screen, p.outside)
	} else if t, rect := m.tileAt(motion.X, motion.Y); m.typing && t == m.split.current && rect.Inner().Contains(motion.X, motion.Y) {
		t.mouse(motion, rect.Inner(), false)
	}
	return true
}

func (m *model) tileAt(x, y int) (*tile, panel.Rect) {
	for t, rect := range m.tilesOnView() {
		if rect.Contains(x, y) {
			return t, rect
		}
	}
	return nil, panel.Rect{}
}

// mouseOnTiles reports whether a button or the wheel was for a pane's text.
func (m *model) mouseOnTiles(msg tea.MouseMsg) bool {
	mouse := msg.Mouse()
	if _, released := msg.(tea.MouseReleaseMsg); released {
		m.releaseButton(msg)
		return true
	}
	t, rect := m.tileAt(mouse.X, mouse.Y)
	if !rect.Inner().Contains(mouse.X, mouse.Y) {
		return false
	}
	if _, clicked := msg.(tea.MouseClickMsg); !clicked {
		t.mouse(msg, rect.Inner(), false)
		return true
	}
	again := mouse == m.press.at && time.Since(m.press.when) < doubleClick
	if again && m.press.undo != nil { // The first click turns out to have begun a selection.
		m.press.undo()
	}
	outside := !m.inPane() || t.pane != m.panes.Selected()
	m.press = press{tile: t, screen: rect.Inner(), at: mouse, when: time.Now(), held: true, outside: outside, plain: !again}
	t.mouse(msg, rect.Inner(), outside)
	return true
}

// releaseButton enters a pane on a plain click, and never for a selection.
func (m *model) releaseButton(msg tea.MouseMsg) {
	p := &m.press
	if !p.held {
		return
	}
	p.held = false
	if p.tile.mouse(msg, p.screen, p.outside); !p.outside || !p.plain {
		return
	}
	typing, pane, focus := m.typing, m.panes.Selected(), m.focus
	p.undo = func() {
		m.typing, m.focus = false, focus
		if m.showPane(pane); typing {
			m.enterPane(pane)
		}
	}
	m.typing, m.reading, m.filter = false, nil, nil
	if m.showPane(p.tile.pane); m.pane().State == control.PaneRunning {
		m.enterPane(p.tile.pane)
	} else {
		m.focus = areaPanes
	}
}

// mouse sends an event on the screen. Shift is what makes it select in any program.
func (t *tile) mouse(msg tea.MouseMsg, screen panel.Rect, selects bool) {
	mouse := msg.Mouse()
	button, known := mouseButtons[mouse.Button]
	event := control.Mouse{X: mouse.X - screen.X, Y: mouse.Y - screen.Y, Button: button, Modifiers: modifiers(mouse.Mod)}
	event.Shift = event.Shift || selects
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		event.Action = control.MouseRelease
	case tea.MouseMotionMsg:
		event.Action = control.MouseMove
	}
	if known {
		t.send(control.Input{Mouse: &event})
	}
}

// clickBorder makes a tile current, and shows the tab that was clicked.
func (m *model) clickBorder(x, y int) {
	t, rect := m.tileAt(x, y)
	if t == nil {
		return
	}
	m.split.current = t
	if m.showPane(t.pane); y == rect.Y {
		m.showPane(t.screen.TabAt(x - rect.X))
	}
}
