package tui

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// drawn is the last screen in pieces. A pane's frame redraws only the pane.
type drawn struct {
	stale, paneStale bool
	// behind means that other sandboxes have changed, which can wait for a tick.
	behind bool

	layout layout
	panels [areaCount][]string
	page   []string
	header string
	bottom []string
	hints  []footerHint
	cursor *tea.Cursor // the filter's
	tiles  []drawnTile
	view   tea.View
}

// drawnTile is all that drawing a tile again needs, but for its pane's frame.
type drawnTile struct {
	*tile
	place   panel.Place
	showing panel.Showing
}

func (m *model) View() tea.View {
	d := &m.drawn
	if !d.stale && !d.paneStale && d.view.AltScreen {
		return d.view
	}
	d.view = tea.View{AltScreen: true, WindowTitle: strings.TrimSpace("baton " + plain.Line(m.sandboxes.Selected()))}
	m.askForInput(&d.view)
	switch {
	case m.width == 0 || (!m.connection.everUp && !m.tooSmall()):
	case m.tooSmall():
		d.view.Content = strings.Join(m.canvas.Wrap(fmt.Sprintf(
			"The terminal is too small: it is %dx%d, and baton needs %dx%d. Enlarge it, or quit with ctrl+c.",
			m.width, m.height, minWidth, minHeight), m.width, m.canvas.Waiting), "\n")
	default:
		if d.stale {
			m.drawPanels()
		}
		m.compose()
	}
	d.stale, d.paneStale = false, false
	return d.view
}

func (m *model) drawPanels() {
	m.canvas.Now = time.Now()
	d, c, sb := &m.drawn, m.canvas, m.sandbox()
	d.layout, d.panels = m.layout(), [areaCount][]string{}
	if d.page = nil; m.front() != nil {
		d.layout, d.page = layout{}, m.front().View(c, panel.Place{Rect: m.body(), Focused: m.dialog == nil})
	}
	for i, at := range d.layout.places {
		switch in := area(i); {
		case at.H == 0:
		case in == areaSandboxes:
			d.panels[in] = m.sandboxes.View(c, at, m.all)
		case in == areaAgents:
			d.panels[in] = m.agents.View(c, at, sb)
		case in == areaTurn:
			d.panels[in] = m.turn.View(c, at, sb)
		case in == areaChanges:
			d.panels[in] = m.changes.View(c, at, sb)
		case in == areaActivity:
			d.panels[in] = m.activity.View(c, at, m.zoomed)
		}
	}
	d.tiles = nil
	for t, rect := range m.tilesOnView() {
		showing := panel.Showing{
			Pane: t.pane, Tabs: m.tabsOf(t), Current: t == m.split.current,
			Message: m.paneMessage(t, rect.Inner().W), Notice: m.paneNotice(t),
		}
		if showing.Current && m.typing {
			showing.Badge = "TYPING"
		} else if showing.Current && m.reading != nil {
			showing.Badge = "READING"
		}
		t.lines = nil
		d.tiles = append(d.tiles, drawnTile{t, panel.Place{Rect: rect, Focused: showing.Current && d.layout.places[areaPanes].Focused}, showing})
	}
	d.header = m.header()
	d.bottom = append(m.captionLines(), m.footer())
}

func (m *model) compose() {
	d, c := &m.drawn, m.canvas
	screen := make([]string, m.height)
	screen[0] = d.header
	copy(screen[1:], d.page)
	copy(screen[m.height-len(d.bottom):], d.bottom)
	// The areas are declared from left to right in every layout.
	for in, lines := range d.panels {
		for y, line := range lines {
			screen[d.layout.places[in].Y+y] += line
		}
	}

	d.view.Cursor = d.cursor
	for _, t := range d.tiles {
		if t.lines == nil {
			t.lines = t.screen.View(c, t.place, m.sandbox(), t.showing)
		}
		for y, line := range t.lines {
			screen[t.place.Y+y] += line
		}
		cursor, inner := t.screen.Cursor(), t.place.Inner()
		if x, y := inner.X+cursor.X, inner.Y+cursor.Y; t.showing.Badge != "" && d.cursor == nil && cursor.Visible && inner.Contains(x, y) {
			d.view.Cursor = tea.NewCursor(x, y)
			d.view.Cursor.Shape, d.view.Cursor.Blink = cursorShapes[cursor.Shape], cursor.Blink
		}
	}
	if m.dialog != nil {
		lines, cursor := m.dialog.View(c, m.width, m.height)
		x, y := (m.width-c.Width(lines[0]))/2, max(min(m.height/5, (m.height-len(lines))/2), 0)
		c.Overlay(screen, lines, x, y)
		if d.view.Cursor = cursor; cursor != nil {
			cursor.X, cursor.Y = cursor.X+x, cursor.Y+y
		}
	}
	d.view.Content = strings.Join(screen, "\n")
}

var cursorShapes = map[control.CursorShape]tea.CursorShape{
	control.CursorBlock: tea.CursorBlock, control.CursorUnderline: tea.CursorUnderline, control.CursorBar: tea.CursorBar,
}
