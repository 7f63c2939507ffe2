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
	// bandLeftWidth leaves the band's right side room for the timeline's legend at minWidth.
	bandLeftWidth = 35
	// leastHeight is a border and two lines.
	leastHeight = 4
)

// placedByName are the panels that have places of their own. Any other shares the rest of the sidebar on a wide
// screen, and on a narrow one takes the band while it has the focus.
var placedByName = []panel.ID{panel.SandboxesID, panel.AgentsID, panel.TurnID, panel.ChangesID, panel.PanesID}

type places = map[panel.ID]panel.Place

// place fills in where a scene's parts are. An agent CLI redraws itself on every resize, so the room of the panes never
// follows the focus, turns or events. It follows the screen's size and the zoom, and on a narrow screen the number of agents.
func (m *model) place(s *panel.Scene) {
	t := &m.terminal
	body := panel.Rect{Y: 1, W: t.width, H: t.height - 2 - m.narrator.rows()} // The header and the footer take a row each.
	if t.width >= wideWidth {
		s.Places, s.PaneRoom = m.wideLayout(s, body)
	} else {
		s.Places, s.PaneRoom = m.narrowLayout(s, body)
	}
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

// height returns what a panel can fill, up to most.
func (m *model) height(s *panel.Scene, id panel.ID, most int) int {
	if sizer, ok := m.part(id).(panel.Sizer); ok {
		return min(sizer.Height(s), most)
	}
	return most
}

// wideLayout stacks the panels beside the panes. No panel's height depends on one below it, so a turn
// never moves the sandboxes or the agents under a cursor.
func (m *model) wideLayout(s *panel.Scene, body panel.Rect) (all places, paneRoom panel.Rect) {
	side, paneRoom := body.SplitLeft(max(sidebarWidth, min(body.W/4, 48)))
	all = places{panel.PanesID: {Rect: paneRoom}}
	stack := func(id panel.ID, height int) {
		var at panel.Place
		at.Rect, side = side.SplitTop(height)
		all[id] = at
	}
	others := slices.DeleteFunc(slices.Clone(s.Panels), func(id panel.ID) bool { return slices.Contains(placedByName, id) })
	stack(panel.SandboxesID, m.height(s, panel.SandboxesID, body.H/5))
	stack(panel.AgentsID, m.height(s, panel.AgentsID, body.H/4+1))
	stack(panel.TurnID, m.height(s, panel.TurnID, max(side.H-max(body.H/3, 2*leastHeight), leastHeight)))
	changes := m.height(s, panel.ChangesID, side.H-len(others)*max(side.H/3, leastHeight))
	stack(panel.ChangesID, max(changes, min(leastHeight, side.H/(len(others)+1))))
	for i, id := range others {
		stack(id, side.H/(len(others)-i))
	}
	return all, paneRoom
}

// narrowLayout puts a band that is as high as the list of agents above the panes. For another panel that has the focus
// the band grows, and crops the panes.
func (m *model) narrowLayout(s *panel.Scene, body panel.Rect) (all places, paneRoom panel.Rect) {
	height := max(m.height(s, panel.AgentsID, max(6, body.H/4)), leastHeight, body.H/6)
	_, paneRoom = body.SplitTop(height)
	if focused := s.Focused(); focused != panel.AgentsID && focused != panel.PanesID {
		height = max(height, m.height(s, focused, body.H/2))
	}
	band, rest := body.SplitTop(height)
	left, right := band.SplitLeft(max(bandLeftWidth, body.W*2/5))
	all = places{panel.PanesID: {Rect: rest}}
	fold := func(shown panel.ID, rect panel.Rect, hidden panel.ID) {
		all[shown] = panel.Place{Rect: rect, Behind: hidden}
	}
	switch {
	case s.Focus == panel.SandboxesID:
		all[panel.SandboxesID] = panel.Place{Rect: left}
		fold(panel.AgentsID, right, panel.TurnID)
	case s.Focus == panel.ChangesID:
		fold(panel.AgentsID, left, panel.SandboxesID)
		fold(panel.ChangesID, right, panel.ActivityID)
	case slices.Contains(placedByName, s.Focus):
		fold(panel.AgentsID, left, panel.SandboxesID)
		fold(panel.TurnID, right, panel.ChangesID)
	default:
		fold(s.Focus, band, panel.AgentsID)
	}
	return all, paneRoom
}
