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
)

// drawn is the last screen in pieces. A pane's frame redraws only the panes.
type drawn struct {
	stale, paneStale bool
	// behind means that other sandboxes have changed, which can wait for a tick.
	behind bool

	// parts are in their order from left to right.
	parts  []drawnPart
	header string
	bottom []string
	cursor *tea.Cursor // the footer's
	view   tea.View
}

type drawnPart struct {
	id    panel.ID
	at    panel.Place
	lines []string
}

func (m *model) View() tea.View {
	d, t := &m.drawn, &m.terminal
	if !d.stale && !d.paneStale && d.view.AltScreen {
		return d.view
	}
	d.view = tea.View{AltScreen: true, WindowTitle: strings.TrimSpace("baton " + plain.Line(m.scene.Sandbox.Name))}
	m.askForInput(&d.view)
	switch {
	case t.width > 0 && t.tooSmall():
		d.view.Content = strings.Join(t.canvas.Wrap(fmt.Sprintf(
			"The terminal is too small: it is %dx%d, and baton needs %dx%d. Enlarge it, or quit with ctrl+c.",
			t.width, t.height, minWidth, minHeight), t.width, t.canvas.Waiting), "\n")
	case m.hasScreen():
		if d.stale {
			m.drawParts()
		}
		m.compose()
	}
	d.stale, d.paneStale = false, false
	return d.view
}

// askForInput has the terminal send motion and releases only while a program wants them.
func (m *model) askForInput(view *tea.View) {
	view.MouseMode, view.ReportFocus = tea.MouseModeCellMotion, true
	view.KeyboardEnhancements.ReportAlternateKeys = true // Or alt+shift+. could not become alt+>.
	if m.keyMode != panel.Typing {
		return
	}
	view.KeyboardEnhancements.ReportEventTypes = m.panes.Wants().KeyEvents
	if m.panes.Wants().Motion {
		view.MouseMode = tea.MouseModeAllMotion
	}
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

func (m *model) compose() {
	d, t, c := &m.drawn, &m.terminal, m.terminal.canvas
	screen := make([]string, t.height)
	screen[0] = d.header
	copy(screen[t.height-len(d.bottom):], d.bottom)
	d.view.Cursor = d.cursor
	for _, part := range d.parts {
		if part.id == panel.PanesID {
			part.lines, d.view.Cursor = m.panes.Redraw(c, part.at, m.scene), cmp.Or(d.cursor, m.panes.Cursor())
		}
		for y, line := range part.lines {
			screen[part.at.Y+y] += line
		}
	}
	if m.dialog != nil {
		lines, cursor := m.dialog.View(c, t.width, t.height)
		x, y := (t.width-c.Width(lines[0]))/2, max(min(t.height/5, (t.height-len(lines))/2), 0)
		c.Overlay(screen, lines, x, y)
		d.view.Cursor = cursor
		if cursor != nil {
			cursor.X, cursor.Y = cursor.X+x, cursor.Y+y
		}
	}
	d.view.Content = strings.Join(screen, "\n")
}

// catchUp is how long changes to other sandboxes gather before they are drawn.
const catchUp = 250 * time.Millisecond

type tickMsg struct{}

// scheduleTick redraws when a time on screen will next have changed. With none
// there, the workbench sleeps.
func (m *model) scheduleTick() tea.Cmd {
	now := time.Now()
	var wait time.Duration
	need := func(d time.Duration) {
		if d > 0 && (wait == 0 || d < wait) {
			wait = d
		}
	}
	need(m.footer.notice.until.Sub(now))
	if m.drawn.behind {
		need(catchUp)
	}
	for _, sb := range m.watch.Sandboxes {
		switch {
		case sb.Turn != nil && sb.Name == m.scene.Sandbox.Name:
			need(time.Second - now.Sub(sb.Turn.Since)%time.Second)
		case sb.Name == m.scene.Sandbox.Name && len(panel.AtWork(sb)) > 0:
			need(time.Second)
		case sb.Turn != nil: // On its own second, each would cost a redraw.
			need(time.Second)
		case sb.ExpiresAt != nil:
			need(coarse(sb.ExpiresAt.Sub(now)))
		}
	}
	if history := m.scene.Turns; len(history) > 0 {
		need(coarse(now.Sub(history[len(history)-1].EndedAt)))
	}
	if wait == 0 || (m.nextTick.After(now) && !m.nextTick.After(now.Add(wait+time.Millisecond))) {
		return nil
	}
	m.nextTick = now.Add(wait)
	return tea.Tick(wait, func(time.Time) tea.Msg { return tickMsg{} })
}

// coarse is how often to redraw a time that is this far from now.
func coarse(distance time.Duration) time.Duration {
	if distance < 90*time.Second {
		return time.Second
	}
	return 30 * time.Second
}
