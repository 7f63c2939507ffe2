package tui

import (
	"slices"

	"github.com/baton/baton/ui/internal/panel"
)

const (
	minWidth, minHeight = 80, 24
	// Below wideWidth the sidebar folds into a band above the pane.
	wideWidth    = 116
	sidebarWidth = 36
	// From tallHeight a folded screen has room for the activity as well.
	tallHeight = 34
	// Beyond maxTurnHeight the changes make better use of the room.
	maxTurnHeight = 18
)

// placedByName are the panels that have places of their own. Any other shares the activity's place on a wide
// screen, and on a narrow one takes the band while it has the focus.
var placedByName = []panel.ID{panel.SandboxesID, panel.AgentsID, panel.TurnID, panel.ChangesID, panel.PanesID}

type places = map[panel.ID]panel.Place

// layout decides where the parts are. The place of the panes depends on the screen's size and the zoom, and
// never on the focus, so that moving about resizes nothing.
type layout struct {
	// body is the screen without its header and footer.
	body           panel.Rect
	tall, tooSmall bool
	canvas         panel.Canvas
}

func (m *model) layout() layout {
	t := &m.terminal
	body := panel.Rect{Y: 1, W: t.width, H: t.height - 2 - m.narrator.rows()}
	return layout{body: body, tall: t.height >= tallHeight, tooSmall: t.tooSmall(), canvas: t.canvas}
}

// place fills in a scene's places.
func (l layout) place(s *panel.Scene) {
	if l.body.W >= wideWidth {
		s.Places = l.wide(s)
	} else {
		s.Places = l.narrow(s)
	}
	s.PaneRoom = s.Places[panel.PanesID].Rect
	if s.Zoom != panel.NoZoom && s.Focused() == panel.PanesID {
		s.PaneRoom = l.body
	}
	switch {
	case l.tooSmall:
		s.Places = nil
	case s.Page != nil || s.Zoom != panel.NoZoom:
		s.Places = places{s.Keyed(): {Rect: l.body}}
	}
	for id, at := range s.Places {
		at.Key, at.Focused = panel.NumberKey(s.Panels, id), id == s.Keyed() && s.Dialog == nil
		s.Places[id] = at
	}
}

func (l layout) wide(s *panel.Scene) places {
	height := l.body.H
	listHeight := max(5, height*2/9)
	side, main := l.body.SplitLeft(max(sidebarWidth, min(l.body.W/4, 48)))
	sandboxes, side := side.SplitTop(max(5, height/5))
	agents, side := side.SplitTop(listHeight)
	turn, changes := side.SplitTop(min(side.H-listHeight, maxTurnHeight))
	panes, strip := main.SplitTop(height - max(5, height/4))
	all := places{
		panel.SandboxesID: {Rect: sandboxes}, panel.AgentsID: {Rect: agents}, panel.TurnID: {Rect: turn},
		panel.ChangesID: {Rect: changes}, panel.PanesID: {Rect: panes},
	}
	others := slices.DeleteFunc(slices.Clone(s.Panels), func(id panel.ID) bool { return slices.Contains(placedByName, id) })
	for i, id := range others {
		var at panel.Place
		at.Rect, strip = strip.SplitLeft(strip.W / (len(others) - i))
		all[id] = at
	}
	return all
}

func (l layout) narrow(s *panel.Scene) places {
	band, rest := l.body.SplitTop(max(6, l.body.H/4))
	left, right := band.SplitLeft(sidebarWidth)
	all := places{panel.PanesID: {Rect: rest}}
	if l.tall {
		panes, activity := rest.SplitTop(rest.H - 6)
		all = places{panel.PanesID: {Rect: panes}, panel.ActivityID: {Rect: activity}}
	}
	fold := func(shown panel.ID, rect panel.Rect, hidden panel.ID) {
		all[shown] = panel.Place{Rect: rect, Behind: hidden, Folded: l.canvas.Hint(panel.NumberKey(s.Panels, hidden), string(hidden))}
	}
	switch _, placed := all[s.Focus]; {
	case s.Focus == panel.SandboxesID:
		all[panel.SandboxesID] = panel.Place{Rect: left}
		fold(panel.AgentsID, right, panel.TurnID)
	case s.Focus == panel.ChangesID && l.tall:
		fold(panel.AgentsID, left, panel.SandboxesID)
		fold(panel.ChangesID, right, panel.TurnID)
	case s.Focus == panel.ChangesID:
		fold(panel.AgentsID, left, panel.SandboxesID)
		fold(panel.ChangesID, right, panel.ActivityID)
	case placed || slices.Contains(placedByName, s.Focus):
		fold(panel.AgentsID, left, panel.SandboxesID)
		fold(panel.TurnID, right, panel.ChangesID)
	default:
		fold(s.Focus, band, panel.AgentsID)
	}
	return all
}
