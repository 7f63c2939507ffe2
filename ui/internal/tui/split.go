package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const maxTiles = 4

// A tile is a window on one pane.
type tile struct {
	pane   string
	link   *link
	screen panel.Screen
	// lines is the tile as drawn, or nil once that is out of date.
	lines []string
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
	t.link, t.screen = nil, panel.Screen{}
}

// A split is a sandbox's tiles. There is at least one, and no pane is in two.
type split struct {
	tiles   []*tile
	current *tile
}

func (s *split) index() int { return slices.Index(s.tiles, s.current) }

func (s *split) showing(pane string) *tile {
	if i := slices.IndexFunc(s.tiles, func(t *tile) bool { return t.pane == pane }); i >= 0 {
		return s.tiles[i]
	}
	return nil
}

func isSplit(m *model) bool { return len(m.split.tiles) > 1 }

// arrange makes the tiles follow the sandbox and its selected pane. Selecting a pane
// is thus the one way to show it: its tile becomes current, or it takes the current one.
func (m *model) arrange() {
	sb := m.sandbox()
	var names []string
	for _, pane := range sb.Panes {
		names = append(names, pane.Name)
	}
	if m.splits[sb.Name] == nil {
		first := &tile{}
		m.splits[sb.Name] = &split{tiles: []*tile{first}, current: first}
	}
	if s := m.splits[sb.Name]; s != m.split {
		if m.split != nil {
			for _, t := range m.split.tiles {
				t.unlink()
			}
		}
		m.split, m.panes = s, panel.List{}
		m.panes.SetNames(names)
		m.panes.Select(s.current.pane)
	}
	m.panes.SetNames(names)
	for _, t := range slices.Clone(m.split.tiles) {
		if isSplit(m) && !slices.Contains(names, t.pane) {
			m.dropTile(t)
		}
	}
	if t := m.split.showing(m.panes.Selected()); t != nil {
		m.split.current = t
	}
	m.split.current.pane = m.panes.Selected()
}

func (m *model) dropTile(t *tile) {
	s := m.split
	i := slices.Index(s.tiles, t)
	t.unlink()
	if s.tiles = slices.Delete(s.tiles, i, i+1); t == s.current {
		s.current = s.tiles[max(i-1, 0)]
		m.panes.Select(s.current.pane)
	}
}

// tabsOf returns a tile's pane, and those that have no tile.
func (m *model) tabsOf(t *tile) []control.Pane {
	return slices.DeleteFunc(slices.Clone(m.sandbox().Panes), func(p control.Pane) bool { return p.Name != t.pane && m.split.showing(p.Name) != nil })
}

// neighbourTab goes round the current tile's tabs.
func (m *model) neighbourTab(step int) string {
	tabs := m.tabsOf(m.split.current)
	i := slices.IndexFunc(tabs, func(p control.Pane) bool { return p.Name == m.split.current.pane })
	return tabs[(i+step+len(tabs))%len(tabs)].Name
}

// showPane takes the agents' cursor along.
func (m *model) showPane(name string) {
	m.panes.Select(name)
	m.agents.Select(m.pane().Agent)
}

// switchTab and switchTile stand in for each other where there is nothing to switch to.
func (m *model) switchTab(step int) {
	if next := m.neighbourTab(step); next != m.split.current.pane || !isSplit(m) {
		m.showPane(next)
	} else {
		m.switchTile(step)
	}
}

func (m *model) switchTile(step int) {
	if s := m.split; isSplit(m) {
		m.showPane(s.tiles[(s.index()+step+len(s.tiles))%len(s.tiles)].pane)
	} else {
		m.switchTab(step)
	}
}

// splitPane adds a tile for the next tab, or with none for a new shell.
func (m *model) splitPane() tea.Cmd {
	add := func(name string) {
		if m.split.showing(name) == nil {
			m.split.tiles = append(m.split.tiles, &tile{pane: name})
		}
		m.focus, m.alone = areaPanes, false
		m.showPane(name)
	}
	if next := m.neighbourTab(1); next != m.split.current.pane {
		add(next)
		return nil
	}
	return m.openShellAnd(func(name string) {
		add(name)
		m.enterPane(name)
	})
}

func (m *model) unsplit() tea.Cmd {
	m.dropTile(m.split.current)
	m.showPane(m.split.current.pane)
	m.alone = false
	return nil
}
