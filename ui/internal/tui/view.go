package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// drawn is the last screen in pieces. A pane's frame redraws only the pane.
type drawn struct {
	stale, paneStale bool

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
		showing := panel.Showing{Pane: t.pane, Tabs: m.tabsOf(t), Current: t == m.split.current, Message: m.paneMessage(t, rect.Inner().W)}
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

func (m *model) header() string {
	c, sb := m.canvas, m.sandbox()
	left := c.Badge.Render(" baton ")
	if m.opts.Watch {
		left += c.Holding.Reverse(true).Bold(true).Render(" WATCHING ")
	}
	var calling string
	if n := len(m.callers()); n == 1 {
		calling = " " + c.Waiting.Reverse(true).Bold(true).Render(" ! 1 needs you ")
	} else if n > 1 {
		calling = " " + c.Waiting.Reverse(true).Bold(true).Render(fmt.Sprintf(" ! %d need you ", n))
	}
	if sb.Name == "" {
		return c.Spread(left, calling, m.width)
	}
	left += " " + c.Strong.Render(plain.Line(sb.Name))
	right := c.Muted.Render(sb.Provider + ": files only, no commands")
	switch {
	case !m.connection.up && m.connection.down == "":
		right = c.Waiting.Render("reconnecting…")
	case sb.Kind == control.SandboxExternal:
		right = c.Muted.Render(sb.Provider + ": another program's")
	case sb.Isolation != nil && sb.State == control.SandboxUnavailable:
		right = c.Failure.Render(sb.Provider + ": unavailable")
	case sb.Isolation != nil && m.width >= wideWidth:
		right = c.Muted.Render(sb.Provider + ": isolated, " + strings.Join(plain.Limits(*sb.Isolation), ", "))
	case sb.Isolation != nil:
		right = c.Muted.Render(sb.Provider + ": isolated, " + plain.Limits(*sb.Isolation)[0])
	case sb.HostCommands && m.width >= wideWidth:
		right = c.Waiting.Render(sb.Provider + ": commands run on this host, not isolated")
	case sb.HostCommands:
		right = c.Waiting.Render(sb.Provider + ": not isolated")
	}
	right += " " + calling
	// The end of a path says the most.
	root := plain.Folder(sb)
	if over := c.Width(left) + c.Width(root) + c.Width(right) + 4 - m.width; over > 0 {
		root = c.Method.TruncateLeft(root, over+1, "…")
	}
	return c.Spread(left+"  "+c.Muted.Render(root), right, m.width)
}

// paneMessage says why there is no screen to show, and which key helps.
func (m *model) paneMessage(t *tile, width int) []string {
	c, sb := m.canvas, m.sandbox()
	say := func(text string, hints ...string) []string {
		if m.dialog != nil { // Its ends would stick out from behind.
			return []string{""}
		}
		lines := c.Wrap(plain.Line(text), min(width, 64), c.Strong)
		if m.opts.Watch {
			return lines
		}
		if len(hints) > 0 {
			lines = append(lines, "")
		}
		for hint := range slices.Chunk(hints, 2) {
			lines = append(lines, c.Hint(hint[0], " "+hint[1]))
		}
		return lines
	}
	switch {
	case m.connection.down != "":
		return say(m.connection.down, "enter", "start it again", "q    ", "quit")
	case !m.connection.up:
		return say("Reconnecting to the supervisor…")
	case len(m.names) == 0:
		return say("Agents share one checkout, and take turns writing.", "n", "make a sandbox on a folder", "?", "see every key")
	case sb.Name == "":
		return say("No sandbox matches the filter.", "esc", "clear it")
	case (Target{sb.Name, t.pane}) == m.opts.Within:
		return say("This workbench is running in this pane.")
	case t.link != nil && t.link.err != nil:
		return say(t.link.err.Error())
	case len(sb.Panes) > 0:
		return nil
	case sb.Kind == control.SandboxExternal:
		return say("A program in this folder made this sandbox with baton's library.", "i", "inspect it", "s", "kill it")
	case sb.Kind == control.SandboxCall && sb.State != control.SandboxRunning:
		return say("The call has ended. Its files are kept for the key's next call.", "5", "see what happened", "D", "forget it")
	case sb.Kind == control.SandboxCall:
		return say("A call is running here, on its caller's terminal.", "i", "inspect its files", "o", "open a shell")
	case sb.State == control.SandboxUnavailable && sb.Isolation != nil:
		return say(sb.Problem, "S", "bring it back", "D", "forget this sandbox")
	case sb.State == control.SandboxUnavailable:
		return say(sb.Problem, "D", "forget this sandbox")
	case sb.State != control.SandboxRunning:
		return say(fmt.Sprintf("%s is %s. Its files are kept.", sb.Name, sb.State), "S", "start it again", "D", "forget it")
	case m.agent().Mode != workspace.ReadWrite:
		return say("No panes are open.", "a", "attach an agent", "o", "open a shell")
	}
	return say("No panes are open.", "r", "run a command as "+plain.Line(m.agents.Selected())+"'s turn", "o", "open a shell")
}

func (m *model) captionLines() []string {
	if m.opts.Captions == nil {
		return nil
	}
	c, lines := m.canvas, make([]string, captionRows)
	badge := c.Badge.Render(fmt.Sprintf(" demo %d/%d ", m.caption.Step, m.caption.Steps))
	copy(lines, c.Wrap(plain.Line(m.caption.Text), m.width-c.Width(badge)-2, c.Strong))
	for i, line := range lines {
		lines[i], badge = c.Fit(badge+" "+line, m.width), c.Fit("", c.Width(badge))
	}
	return lines
}
