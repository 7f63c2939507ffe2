package panel

import (
	"cmp"
	"iter"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

const (
	maxTiles     = 4
	minTileWidth = 40
)

// A tile is a window on one pane.
type tile struct {
	pane   string
	link   *link
	screen Screen
	// The rest is as last drawn. lines is nil once a frame has put it out of date.
	place   Place
	showing Showing
	lines   []string
}

func (t *tile) send(input control.Input) {
	if t.link != nil {
		t.link.push(input)
	}
}

func (t *tile) unlink() {
	if t.link != nil {
		t.link.stop()
	}
	t.link, t.screen = nil, Screen{}
}

// A split is a sandbox's tiles. There is at least one, and no pane is in two.
type split struct {
	sandbox identity
	tiles   []*tile
	current *tile
	// noted is the layout as it was loaded, or last given to the saver.
	noted control.Layout
	saver layoutSaver
}

func (s *split) index() int { return slices.Index(s.tiles, s.current) }

func (s *split) showing(pane string) *tile {
	return find(s.tiles, func(t *tile) bool { return t.pane == pane })
}

// tabsOf returns the panes that a tile has as tabs. That is its own, and for the current tile also those that are in no tile, since
// selecting one of them puts it there.
func (s *split) tabsOf(sb control.Sandbox, t *tile) []control.Pane {
	return only(sb.Panes, func(p control.Pane) bool {
		home := cmp.Or(s.showing(p.Name), s.current)
		return home == t
	})
}

// neighbourTab names the pane that is step tabs on in the current tile, going round either end.
func (s *split) neighbourTab(sb control.Sandbox, step int) string {
	tabs := s.tabsOf(sb, s.current)
	i := slices.IndexFunc(tabs, func(p control.Pane) bool { return p.Name == s.current.pane })
	return tabs[around(i+step, len(tabs))].Name
}

// neighbourTile goes round the tiles, and returns the pane of the one that it comes to.
func (s *split) neighbourTile(step int) string {
	return s.tiles[around(s.index()+step, len(s.tiles))].pane
}

func (p *Panes) isSplit() bool { return len(p.split.tiles) > 1 }

// arrange makes the tiles follow the sandbox and its selected pane. Selecting a pane
// is thus the one way to show it: its tile becomes current, or it takes the current one.
func (p *Panes) arrange(sb control.Sandbox) {
	names := paneNames(sb, everyPane)
	// A sandbox that had no panes may have been waiting to be restored.
	if known := p.splits[sb.Name]; known == nil || known.sandbox != identify(sb) || (known.current.pane == "" && len(names) > 0) {
		p.splits[sb.Name] = storedSplit(sb)
	}
	if next := p.splits[sb.Name]; next != p.split {
		if p.split != nil {
			for _, t := range p.split.tiles {
				t.unlink()
			}
		}
		p.split, p.list = next, List{selected: next.current.pane}
	}
	p.list.SetNames(names)
	for _, t := range slices.Clone(p.split.tiles) {
		if p.isSplit() && !slices.Contains(names, t.pane) {
			p.dropTile(t)
		}
	}
	p.split.current = cmp.Or(p.split.showing(p.list.selected), p.split.current)
	p.split.current.pane = p.list.selected
}

func (p *Panes) dropTile(t *tile) {
	i := slices.Index(p.split.tiles, t)
	t.unlink()
	p.split.tiles = slices.Delete(p.split.tiles, i, i+1)
	if t == p.split.current {
		p.split.current = p.split.tiles[max(i-1, 0)]
		p.list.Select(p.split.current.pane)
	}
}

// switchTab goes to another tab, or to another tile if the current one has no other tab.
func (p *Panes) switchTab(step int) Step {
	return func(s *Scene) tea.Msg {
		if next := p.split.neighbourTab(s.Sandbox, step); next != s.Pane.Name {
			return ShowPane(next)
		}
		return ShowPane(p.split.neighbourTile(step))
	}
}

// switchTile goes to another tile, or to another tab if there is no split.
func (p *Panes) switchTile(step int) Step {
	return func(s *Scene) tea.Msg {
		if p.isSplit() {
			return ShowPane(p.split.neighbourTile(step))
		}
		return ShowPane(p.split.neighbourTab(s.Sandbox, step))
	}
}

func (p *Panes) needSplit(s *Scene) string {
	return unless(p.isSplit(), "there is no split: press "+s.key("split")+" to make one")
}

// needMoreTiles holds if there is room for a tile, and either a pane is not yet on view or a shell could be opened.
func (p *Panes) needMoreTiles(s *Scene) string {
	switch {
	case len(p.split.tiles) >= maxTiles:
		return "four panes are the most on view: press " + s.key("next_tab") + " for another in this one's place"
	case len(p.split.tabsOf(s.Sandbox, p.split.current)) > 1:
		return ""
	}
	return cmp.Or(unless(!s.Watching, "every pane is on view"), needRunning(s))
}

// addTile adds a tile for the next tab, or with none for a new shell.
func (p *Panes) addTile(s *Scene) tea.Msg {
	add := func(name string) Step {
		return func(s *Scene) tea.Msg {
			if p.split.showing(name) == nil {
				p.split.tiles = append(p.split.tiles, &tile{pane: name})
			}
			return Batch{Focus(PanesID), min(s.Zoom, ZoomPanel), ShowPane(name)}
		}
	}
	if next := p.split.neighbourTab(s.Sandbox, 1); next != s.Pane.Name {
		return add(next)
	}
	return openShell(s, func(name string) tea.Msg { return Batch{add(name), EnterPane(name)} })
}

func (p *Panes) unsplit(s *Scene) tea.Msg {
	p.dropTile(p.split.current)
	return Batch{selectPanesAgent, min(s.Zoom, ZoomPanel)}
}

// tileRects has a place for every tile, also for one that a zoom hides, so that its pane keeps its size.
func (p *Panes) tileRects(s *Scene, room Rect) []Rect {
	rects := tiling(room, len(p.split.tiles))
	if s.Zoom == ZoomTile && s.Focused() == PanesID {
		rects[p.split.index()] = room
	}
	return rects
}

// tilesOnView yields the tiles that are on view, from left to right.
func (p *Panes) tilesOnView(s *Scene) iter.Seq2[*tile, Rect] {
	return func(yield func(*tile, Rect) bool) {
		for i, rect := range p.tileRects(s, s.Places[PanesID].Rect) {
			t := p.split.tiles[i]
			shown := s.onView(PanesID) && (t == p.split.current || s.Zoom != ZoomTile)
			if shown && !yield(t, rect) {
				return
			}
		}
	}
}

// tiling divides room into the columns that leave the smallest of n tiles most like
// a terminal of 80x24. The later columns take the odd tiles.
func tiling(room Rect, n int) (rects []Rect) {
	columns, best := 1, 0
	for try := 1; try <= min(n, room.W/minTileWidth); try++ {
		rows := (n + try - 1) / try
		if fit := min((room.W/try-2)*24, (room.H/rows-2)*80); fit > best {
			columns, best = try, fit
		}
	}
	for ; columns > 0; columns-- {
		var column, rect Rect
		column, room = room.SplitLeft(room.W / columns)
		for rows := (n - len(rects)) / columns; rows > 0; rows-- {
			rect, column = column.SplitTop(column.H / rows)
			rects = append(rects, rect)
		}
	}
	return rects
}

func sizeOf(tile Rect) control.Size { return control.Size{Cols: tile.Inner().W, Rows: tile.Inner().H} }
