package tui

import (
	"iter"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const (
	minWidth, minHeight = 80, 24
	// Below wideWidth the sidebar folds into a band above the pane.
	wideWidth    = 116
	sidebarWidth = 36
	// From tallHeight a folded screen has room for the activity as well.
	tallHeight  = 34
	captionRows = 2
	// Beyond maxTurnHeight the changes make better use of the room.
	maxTurnHeight = 18
	minTileWidth  = 40
)

// layout is where the panels are. It depends on the screen's size and the zoom,
// and the pane's place never on the focus, so that moving about resizes nothing.
type layout struct {
	places [areaCount]panel.Place
	// behind is the panel that a place's Folded hint leads to.
	behind [areaCount]area
}

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// focused is the panel with the heavy border.
func (m *model) focused() area {
	if m.inPane() {
		return areaPanes
	}
	return m.focus
}

// keyed is where the keys of the action table act.
func (m *model) keyed() area {
	if m.front() != nil {
		return areaPage
	}
	return m.focused()
}

func (m *model) onView(in area) bool {
	return !m.tooSmall() && m.front() == nil && m.layout().places[in].H > 0
}

func (m *model) body() panel.Rect {
	body := panel.Rect{Y: 1, W: m.width, H: m.height - 2}
	if m.opts.Captions != nil {
		body.H -= captionRows
	}
	return body
}

func (m *model) layout() layout {
	l := m.unzoomed()
	if m.zoomed {
		l = layout{}
		l.places[m.focused()].Rect = m.body()
	}
	l.places[m.focused()].Focused = m.dialog == nil
	return l
}

func (m *model) unzoomed() (l layout) {
	body := m.body()
	if m.width >= wideWidth {
		side, main := splitLeft(body, max(sidebarWidth, min(m.width/4, 48)))
		l.places[areaSandboxes].Rect, side = splitTop(side, max(5, body.H/5))
		list := max(5, body.H*2/9)
		l.places[areaAgents].Rect, side = splitTop(side, list)
		l.places[areaTurn].Rect, l.places[areaChanges].Rect = splitTop(side, min(side.H-list, maxTurnHeight))
		l.places[areaPanes].Rect, l.places[areaActivity].Rect = splitTop(main, body.H-max(5, body.H/4))
		return l
	}

	band, rest := splitTop(body, max(6, body.H/4))
	left, right := splitLeft(band, sidebarWidth)
	tall := m.height >= tallHeight
	if l.places[areaPanes].Rect = rest; tall {
		l.places[areaPanes].Rect, l.places[areaActivity].Rect = splitTop(rest, rest.H-6)
	}
	fold := func(shown area, rect panel.Rect, hidden area, key, name string) {
		l.places[shown], l.behind[shown] = panel.Place{Rect: rect, Folded: m.canvas.Hint(key, name)}, hidden
	}
	switch {
	case m.focus == areaSandboxes:
		l.places[areaSandboxes].Rect = left
		fold(areaAgents, right, areaTurn, "3", "Turn")
	case m.focus == areaActivity && !tall:
		fold(areaActivity, band, areaAgents, "2", "Agents")
	case m.focus == areaChanges:
		fold(areaAgents, left, areaSandboxes, "1", "Sandboxes")
		if fold(areaChanges, right, areaTurn, "3", "Turn"); !tall {
			fold(areaChanges, right, areaActivity, "5", "Activity")
		}
	default:
		fold(areaAgents, left, areaSandboxes, "1", "Sandboxes")
		fold(areaTurn, right, areaChanges, "4", "Changes")
	}
	return l
}

func splitLeft(r panel.Rect, width int) (left, right panel.Rect) {
	return panel.Rect{X: r.X, Y: r.Y, W: width, H: r.H}, panel.Rect{X: r.X + width, Y: r.Y, W: r.W - width, H: r.H}
}

func splitTop(r panel.Rect, height int) (top, bottom panel.Rect) {
	return panel.Rect{X: r.X, Y: r.Y, W: r.W, H: height}, panel.Rect{X: r.X, Y: r.Y + height, W: r.W, H: r.H - height}
}

// tileRects has a place for every tile, also for one that a zoom hides, so that its
// pane keeps its size.
func (m *model) tileRects() []panel.Rect {
	room := m.layout().places[areaPanes].Rect
	zoomed := m.zoomed && room.H > 0
	if room.H == 0 {
		room = m.unzoomed().places[areaPanes].Rect
	}
	rects := tiling(room, len(m.split.tiles))
	if zoomed && m.alone {
		rects[m.split.index()] = room
	}
	return rects
}

// tilesOnView yields them from left to right.
func (m *model) tilesOnView() iter.Seq2[*tile, panel.Rect] {
	return func(yield func(*tile, panel.Rect) bool) {
		if !m.onView(areaPanes) {
			return
		}
		for i, rect := range m.tileRects() {
			if t := m.split.tiles[i]; (t == m.split.current || !m.zoomed || !m.alone) && !yield(t, rect) {
				return
			}
		}
	}
}

// tiling divides room into the columns that leave the smallest of n tiles most like
// a terminal of 80x24. The later columns take the odd tiles.
func tiling(room panel.Rect, n int) (rects []panel.Rect) {
	columns, best := 1, 0
	for try := 1; try <= min(n, room.W/minTileWidth); try++ {
		rows := (n + try - 1) / try
		if fit := min((room.W/try-2)*minHeight, (room.H/rows-2)*minWidth); fit > best {
			columns, best = try, fit
		}
	}
	for ; columns > 0; columns-- {
		var column, rect panel.Rect
		column, room = splitLeft(room, room.W/columns)
		for rows := (n - len(rects)) / columns; rows > 0; rows-- {
			rect, column = splitTop(column, column.H/rows)
			rects = append(rects, rect)
		}
	}
	return rects
}

func sizeOf(tile panel.Rect) control.Size {
	return control.Size{Cols: tile.Inner().W, Rows: tile.Inner().H}
}

// paneSize is the room for the current pane's screen.
func (m *model) paneSize() control.Size { return sizeOf(m.tileRects()[m.split.index()]) }
