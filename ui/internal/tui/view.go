package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/tty"
)

// drawn is the last screen in pieces. A pane's frame redraws only the panes.
type drawn struct {
	// stale means that any part may have changed, and paneStale that the text of a pane has.
	stale, paneStale bool
	// behind means that other sandboxes have changed, which can wait for a tick.
	behind bool

	// parts are in their order from left to right.
	parts  []drawnPart
	header string
	bottom []string
	cursor *tea.Cursor // the footer's
	frame  tty.Frame
}

type drawnPart struct {
	id    panel.ID
	at    panel.Place
	lines []string
}

// draw returns the screen, and whether that may have changed since the last call. The next call may overwrite its rows.
func (m *model) draw() (frame tty.Frame, changed bool) {
	d, t := &m.drawn, &m.terminal
	if !d.stale && !d.paneStale {
		return d.frame, false
	}
	if d.stale {
		d.frame = tty.Frame{Rows: make([]string, t.height), Width: t.width, Modes: tty.Modes{
			Title: strings.TrimSpace("baton " + plain.Line(m.scene.Sandbox.Name)), Graphemes: t.Graphemes, Synchronized: t.synchronizes,
		}}
	}
	if m.keyMode == panel.Typing { // The terminal sends these only while a program wants them.
		d.frame.Motion, d.frame.KeyEvents = m.panes.Wants().Motion, m.panes.Wants().KeyEvents
	}
	switch {
	case t.width > 0 && t.tooSmall():
		copy(d.frame.Rows, t.canvas.Wrap(fmt.Sprintf(
			"The terminal is too small: it is %dx%d, and baton needs %dx%d. Enlarge it, or quit with ctrl+c.",
			t.width, t.height, minWidth, minHeight), t.width, t.canvas.Waiting))
	case m.hasScreen():
		if d.stale {
			m.drawParts()
		}
		m.compose()
	}
	d.stale, d.paneStale = false, false
	return d.frame, true
}

func (m *model) drawParts() {
	d, t, s := &m.drawn, &m.terminal, m.scene
	t.canvas.Now = time.Now()
	d.parts = nil
	for id, at := range s.Places {
		d.parts = append(d.parts, drawnPart{id, at, m.part(id).View(t.canvas, at, s)})
	}
	slices.SortFunc(d.parts, func(a, b drawnPart) int { return a.at.X - b.at.X })
	d.header = header(t.canvas, s, t.width, m.watch.hangs)
	footer, cursor := m.drawFooter(t.canvas, s)
	d.bottom, d.cursor = append(m.narrator.view(t.canvas, t.width), footer), cursor
}

// compose joins the parts into rows. After a pane's frame, it joins only those that the frame has changed.
func (m *model) compose() {
	d, t, c, screen := &m.drawn, &m.terminal, m.terminal.canvas, m.drawn.frame.Rows
	all := d.stale || m.dialog != nil
	d.frame.Cursor = d.cursor
	if i := slices.IndexFunc(d.parts, func(part drawnPart) bool { return part.id == panel.PanesID }); i >= 0 {
		panes := &d.parts[i]
		before := panes.lines
		panes.lines, d.frame.Cursor = m.panes.Redraw(c, panes.at, m.scene), cmp.Or(d.cursor, m.panes.Cursor())
		for y, line := range panes.lines {
			if !all && line != before[y] {
				screen[panes.at.Y+y] = d.row(panes.at.Y + y)
			}
		}
	}
	if all {
		for y := range screen {
			screen[y] = d.row(y)
		}
		screen[0] = d.header
		copy(screen[t.height-len(d.bottom):], d.bottom)
	}
	if m.dialog != nil {
		lines, cursor := m.dialog.View(c, t.width, t.height)
		x, y := (t.width-c.Width(lines[0]))/2, max(min(t.height/5, (t.height-len(lines))/2), 0)
		c.Overlay(screen, lines, x, y)
		d.frame.Cursor = cursor
		if cursor != nil {
			cursor.X, cursor.Y = cursor.X+x, cursor.Y+y
		}
	}
}

func (d *drawn) row(y int) (row string) {
	for _, part := range d.parts {
		if i := y - part.at.Y; i >= 0 && i < len(part.lines) {
			row += part.lines[i]
		}
	}
	return row
}
