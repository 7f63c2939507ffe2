package panel

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// Panes shows the selected sandbox's panes, one in each tile of its split. A key's way to a program and back must be quick,
// so the workbench calls [Panes.Type], [Panes.Hover], [Panes.Apply] and [Panes.Redraw] without drawing anything else.
type Panes struct {
	leaveKey string
	// list has its cursor on the current tile's pane.
	list List
	// split is the selected sandbox's, and splits remembers every sandbox's.
	split  *split
	splits map[string]*split
	press  press
	rung   time.Time
	// drawn are the tiles that View last drew.
	drawn []*tile
}

// Contribute adds the selected pane.
func (p *Panes) Contribute(s *Scene) {
	p.arrange(s.Sandbox)
	s.Pane = findPane(s.Sandbox, p.list.selected)
	s.paneSize = sizeOf(p.tileRects(s, s.PaneRoom)[p.split.index()])
	for t := range p.tilesOnView(s) {
		s.panesOnView = append(s.panesOnView, t.pane)
	}
}

// Update implements [Part]. A [control.Input] goes to the selected pane.
func (p *Panes) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case SelectPane:
		p.list.Select(string(msg))
	case control.Input:
		p.split.current.send(msg)
	case Move:
		if !msg.Wheel { // The wheel scrolls a pane only over its text.
			p.split.current.send(control.Input{Scroll: -msg.Rows})
		}
	case Click:
		return p.clickBorder(s, s.Places[PanesID].X+msg.X, s.Places[PanesID].Y+msg.Y)
	case startFilter:
		if s.Pane.Name != "" {
			return searchPane()
		}
	case Follow:
		return tea.Batch(p.keepLinks(s), p.split.keepLayout(s))
	}
	return nil
}

// ShowPane selects a pane, and takes the agents' cursor along.
func ShowPane(name string) tea.Msg { return Batch{SelectPane(name), selectPanesAgent} }

func selectPanesAgent(s *Scene) tea.Msg { return SelectAgent(s.Pane.Agent) }

// View implements [Part].
func (p *Panes) View(c Canvas, at Place, s *Scene) []string {
	p.drawn = nil
	for t, rect := range p.tilesOnView(s) {
		showing := Showing{
			Pane: t.pane, Tabs: p.split.tabsOf(s.Sandbox, t), Current: t == p.split.current,
			Message: paneMessage(c, s, t, rect.Inner().W), Notice: paneNotice(s, findPane(s.Sandbox, t.pane)),
		}
		if showing.Current {
			showing.Badge = map[KeyMode]string{Typing: "TYPING", Reading: "READING"}[s.KeyMode]
		}
		t.place, t.showing, t.lines = Place{Rect: rect, Key: at.Key, Focused: showing.Current && at.Focused}, showing, nil
		p.drawn = append(p.drawn, t)
	}
	return p.Redraw(c, at, s)
}

// Redraw is like View, when nothing but the panes' text has changed since.
func (p *Panes) Redraw(c Canvas, at Place, s *Scene) []string {
	lines := make([]string, at.H)
	for _, t := range p.drawn {
		if t.lines == nil {
			t.lines = t.screen.View(c, t.place, s.Sandbox, t.showing)
		}
		for y, line := range t.lines {
			lines[t.place.Y-at.Y+y] += line
		}
	}
	return lines
}

var cursorShapes = map[control.CursorShape]tea.CursorShape{
	control.CursorBlock: tea.CursorBlock, control.CursorUnderline: tea.CursorUnderline, control.CursorBar: tea.CursorBar,
}

// Cursor returns the cursor of the pane that has the keys, as it was last drawn, or nil.
func (p *Panes) Cursor() *tea.Cursor {
	for _, t := range p.drawn {
		cursor, inner := t.screen.frame.Cursor, t.place.Inner()
		if x, y := inner.X+cursor.X, inner.Y+cursor.Y; t.showing.Badge != "" && cursor.Visible && inner.Contains(x, y) {
			shown := tea.NewCursor(x, y)
			shown.Shape, shown.Blink = cursorShapes[cursor.Shape], cursor.Blink
			return shown
		}
	}
	return nil
}

// Wants returns the input that the selected pane's program has asked for.
func (p *Panes) Wants() control.Wants { return p.split.current.screen.frame.Wants }

// Linked reports whether input for the selected pane has somewhere to go.
func (p *Panes) Linked() bool { return p.split.current.link != nil }
