package panel

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

const doubleClick = 400 * time.Millisecond

var mouseButtons = map[tea.MouseButton]control.MouseButton{
	tea.MouseNone: control.MouseNone, tea.MouseLeft: control.MouseLeft, tea.MouseMiddle: control.MouseMiddle,
	tea.MouseRight: control.MouseRight, tea.MouseWheelUp: control.MouseWheelUp, tea.MouseWheelDown: control.MouseWheelDown,
	tea.MouseWheelLeft: control.MouseWheelLeft, tea.MouseWheelRight: control.MouseWheelRight,
	tea.MouseBackward: control.MouseBackward, tea.MouseForward: control.MouseForward,
}

// A press is the last press of a button on a pane's text. While it is held, that pane gets the
// mouse wherever it goes.
type press struct {
	tile   *tile
	screen Rect
	at     tea.Mouse
	when   time.Time
	held   bool
	// outside means that keys were not going to that pane, so the press selects text and the program hears nothing of it.
	outside bool
	// plain means that it is neither a drag nor a further click, so far.
	plain bool
	// undo puts the keys back where they went before the click.
	undo Batch
}

// Hover handles the mouse's motion, which changes nothing of the workbench's own.
func (p *Panes) Hover(s *Scene, motion tea.MouseMotionMsg) {
	if press := &p.press; press.held && motion.Button != tea.MouseNone {
		press.plain = press.plain && motion.X == press.at.X && motion.Y == press.at.Y
		press.tile.mouse(motion, press.screen, press.outside)
		return
	}
	t, rect := p.tileAt(s, motion.X, motion.Y)
	if s.KeyMode == Typing && t == p.split.current && rect.Inner().Contains(motion.X, motion.Y) {
		t.mouse(motion, rect.Inner(), false)
	}
}

func (p *Panes) tileAt(s *Scene, x, y int) (*tile, Rect) {
	for t, rect := range p.tilesOnView(s) {
		if rect.Contains(x, y) {
			return t, rect
		}
	}
	return nil, Rect{}
}

// Mouse handles a button or the wheel, and reports whether that was for a pane's text.
func (p *Panes) Mouse(s *Scene, msg tea.MouseMsg) (asked tea.Msg, taken bool) {
	mouse := msg.Mouse()
	if _, released := msg.(tea.MouseReleaseMsg); released {
		return p.releaseButton(s, msg), true
	}
	t, rect := p.tileAt(s, mouse.X, mouse.Y)
	if !rect.Inner().Contains(mouse.X, mouse.Y) {
		return nil, false
	}
	if _, clicked := msg.(tea.MouseClickMsg); !clicked {
		t.mouse(msg, rect.Inner(), false)
		return nil, true
	}
	again := mouse == p.press.at && time.Since(p.press.when) < doubleClick
	hold := func(s *Scene) tea.Msg {
		outside := s.KeyMode == Steering || t.pane != s.Pane.Name
		p.press = press{tile: t, screen: rect.Inner(), at: mouse, when: time.Now(), held: true, outside: outside, plain: !again}
		t.mouse(msg, rect.Inner(), outside)
		return nil
	}
	if again { // The first click turns out to have begun a selection.
		return Batch{p.press.undo, hold}, true
	}
	return hold, true
}

// releaseButton enters a pane on a plain click, and never for a selection.
func (p *Panes) releaseButton(s *Scene, msg tea.MouseMsg) tea.Msg {
	press := &p.press
	if !press.held {
		return nil
	}
	press.held = false
	press.tile.mouse(msg, press.screen, press.outside)
	if !press.outside || !press.plain {
		return nil
	}
	press.undo = Batch{Steering, Focus(s.Focus), ShowPane(s.Pane.Name)}
	if s.KeyMode == Typing {
		press.undo = append(press.undo, EnterPane(s.Pane.Name))
	}
	name := press.tile.pane
	if findPane(s.Sandbox, name).State != control.PaneRunning {
		return Batch{Steering, ShowPane(name), Focus(PanesID)}
	}
	return Batch{Steering, EnterPane(name)}
}

// mouse sends an event to the tile's pane, whose text is at screen. With selects it adds Shift, which makes the pane select text even
// if its program has asked for the mouse.
func (t *tile) mouse(msg tea.MouseMsg, screen Rect, selects bool) {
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
func (p *Panes) clickBorder(s *Scene, x, y int) tea.Msg {
	switch t, rect := p.tileAt(s, x, y); {
	case t == nil:
		return nil
	case y == rect.Y:
		return Batch{ShowPane(t.pane), ShowPane(t.screen.tabAt(x - rect.X))}
	default:
		return ShowPane(t.pane)
	}
}
