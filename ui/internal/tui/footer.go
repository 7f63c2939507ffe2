package tui

import (
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// A notice replaces the footer's hints for a while.
type notice struct {
	text    string
	trouble bool
	until   time.Time
}

func (m *model) inform(text string) {
	m.notice = notice{text: text, until: time.Now().Add(3 * time.Second)}
}

func (m *model) complain(text string) {
	m.notice = notice{text: text, trouble: true, until: time.Now().Add(8 * time.Second)}
}

// footerHint is a clickable hint, as last drawn.
type footerHint struct {
	action   action
	from, to int
}

func (m *model) footer() string {
	c, d := m.canvas, &m.drawn
	d.hints, d.cursor = nil, nil
	leave := c.Hint(m.opts.Settings.LeavePaneKey, "back to the workbench")
	var left, right string
	switch noticed := c.Now.Before(m.notice.until); {
	case m.pending != nil && m.pending.status != "":
		left, right = c.Waiting.Render(plain.Line(m.pending.status)), c.Hint("esc", "cancel")
	case m.dialog != nil:
	case m.filter != nil:
		left, d.cursor = m.filter.View(c, 2, m.height-1)
		left, right = c.Accent.Render("/")+left, c.Hint("enter", "keep")+"  "+c.Hint("esc", "clear")
		if m.reading != nil {
			right = c.Hint("enter", "find") + "  " + c.Hint("esc", "cancel")
		}
	case noticed && m.notice.trouble:
		left = c.Failure.Render("✗ " + plain.Line(m.notice.text))
	case m.typing && m.pane().State != control.PaneRunning:
		left = "The program has ended.   " + c.Hint("enter", "back to the workbench")
	case m.typing:
		left = "Keys go to " + c.Strong.Render(c.Method.Truncate(panel.Label(m.pane()), 24, "…")) + ".   " + leave
		if noticed {
			right = c.Holding.Render("✓ ") + c.Method.Truncate(plain.Line(m.notice.text), m.width-c.Width(left)-6, "…")
		} else if m.width >= wideWidth && m.opts.Captions == nil {
			right = c.Muted.Render("panes keep running when you quit")
		}
	case noticed:
		left = c.Holding.Render("✓ ") + plain.Line(m.notice.text)
	default:
		return m.hints()
	}
	return c.Spread(" "+left, right+" ", m.width)
}

// hints shows what can be done in the focused panel, as far as there is room.
func (m *model) hints() string {
	c, line := m.canvas, ""
	add := func(a action) {
		from := c.Width(line) + 1
		line += " " + c.Hint(a.shownKey(), a.hint) + " "
		m.drawn.hints = append(m.drawn.hints, footerHint{a, from, c.Width(line) - 1})
	}
	room := func(a action) int { return c.Width(a.shownKey()) + len(a.hint) + 3 }
	table, always := m.actions(), []action{}
	reserved := 0
	for _, a := range table {
		if a.hint != "" && a.hintIn == nil && len(a.keys) > 0 {
			always, reserved = append(always, a), reserved+room(a)
		}
	}
	for _, urgent := range []bool{true, false} {
		for _, a := range table {
			if a.urgent == urgent && m.hinted(a, table) && c.Width(line)+room(a)+reserved <= m.width {
				add(a)
			}
		}
	}
	line = c.Fit(line, m.width-reserved)
	for _, a := range always {
		add(a)
	}
	return line
}

// hinted reports whether the footer should offer an action here and now.
func (m *model) hinted(a action, table []action) bool {
	if len(a.keys) == 0 || !slices.Contains(a.hintIn, m.keyed()) || m.unavailable(a) != "" || (a.hintIf != nil && !a.hintIf(m)) {
		return false
	}
	return table[slices.IndexFunc(table, func(first action) bool { return first.hasKey(a.keys[0]) })].title == a.title
}
