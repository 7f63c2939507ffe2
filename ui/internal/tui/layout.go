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

// place fills in where a scene's parts are. The place of the panes depends on the screen's size and the zoom, and
// never on the focus, so that moving about resizes nothing.
func (m *model) place(s *panel.Scene) {
	t := &m.terminal
	body := panel.Rect{Y: 1, W: t.width, H: t.height - 2 - m.narrator.rows()} // The header and the footer take a row each.
	if t.width >= wideWidth {
		s.Places = wideLayout(s, body)
	} else {
		s.Places = narrowLayout(s, body, t.height >= tallHeight)
	}
	s.PaneRoom = s.Places[panel.PanesID].Rect
	if s.Zoom != panel.NoZoom && s.Focused() == panel.PanesID {
		s.PaneRoom = body
	}
	switch {
	case t.tooSmall():
		s.Places = nil
	case s.Page != nil || s.Zoom != panel.NoZoom:
		s.Places = places{s.Keyed(): {Rect: body}}
	}
	for id, at := range s.Places {
		at.Key, at.Focused = panel.NumberKey(s.Panels, id), id == s.Keyed() && s.Dialog == nil
		if at.Behind != "" {
			at.Folded = t.canvas.Hint(panel.NumberKey(s.Panels, at.Behind), string(at.Behind))
		}
		s.Places[id] = at
	}
}

func wideLayout(s *panel.Scene, body panel.Rect) places {
	height := body.H
	listHeight := max(5, height*2/9)
	side, main := body.SplitLeft(max(sidebarWidth, min(body.W/4, 48)))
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

func narrowLayout(s *panel.Scene, body panel.Rect, tall bool) places {
	band, rest := body.SplitTop(max(6, body.H/4))
	left, right := band.SplitLeft(sidebarWidth)
	all := places{panel.PanesID: {Rect: rest}}
	if tall {
		panes, activity := rest.SplitTop(rest.H - 6)
		all = places{panel.PanesID: {Rect: panes}, panel.ActivityID: {Rect: activity}}
	}
	fold := func(shown panel.ID, rect panel.Rect, hidden panel.ID) {
		all[shown] = panel.Place{Rect: rect, Behind: hidden}
	}
	switch _, placed := all[s.Focus]; {
	case s.Focus == panel.SandboxesID:
		all[panel.SandboxesID] = panel.Place{Rect: left}
		fold(panel.AgentsID, right, panel.TurnID)
	case s.Focus == panel.ChangesID && tall:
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
