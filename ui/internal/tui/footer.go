package tui

import (
	"cmp"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// footer is the bottom line. It shows the keys that apply, unless there is something to say.
type footer struct {
	notice notice
	// hints are as last drawn.
	hints []hint
}

// A notice replaces the footer's hints for a while.
type notice struct {
	text    string
	trouble bool
	until   time.Time
}

// A hint is an action's word in the footer, and the columns in which a click performs it.
type hint struct {
	action   panel.Action
	from, to int
}

func (f *footer) inform(text string) {
	f.notice = notice{text: text, until: time.Now().Add(3 * time.Second)}
}

func (f *footer) complain(text string) {
	f.notice = notice{text: text, trouble: true, until: time.Now().Add(8 * time.Second)}
}

// drawFooter returns the line, and the cursor if it is there.
func (m *model) drawFooter(c panel.Canvas, s *panel.Scene) (line string, cursor *tea.Cursor) {
	f, width, typing := &m.footer, m.terminal.width, s.KeyMode == panel.Typing
	f.hints = nil
	var left, right string
	task := plain.Underway(s.Task)
	switch noticed := c.Now.Before(f.notice.until); {
	case m.pending != nil && m.pending.Status != "":
		left, right = c.Waiting.Render(cmp.Or(task, plain.Line(m.pending.Status))), c.Hint("esc", "cancel")
	case s.Dialog != nil:
		left = c.Waiting.Render(task)
	case m.edit != nil:
		left, cursor = m.edit.View(c, 2, m.terminal.height-1)
		left, right = c.Accent.Render("/")+left, c.Hint("enter", m.edit.Enter)+"  "+c.Hint("esc", m.edit.Escape)
	case noticed && f.notice.trouble:
		left = c.Failure.Render("✗ " + plain.Line(f.notice.text))
	case typing && s.Pane.State != control.PaneRunning:
		left = "The program has ended.   " + c.Hint("enter", "back to the workbench")
	case typing:
		name := c.Strong.Render(c.Method.Truncate(panel.Label(s.Pane), 24, "…"))
		left = "Keys go to " + name + ".   " + c.Hint(s.Settings.LeavePaneKey, "back to the workbench")
		switch {
		case noticed:
			right = c.Holding.Render("✓ ") + c.Method.Truncate(plain.Line(f.notice.text), width-c.Width(left)-6, "…")
		case task != "":
			right = c.Waiting.Render(c.Method.Truncate(task, width-c.Width(left)-4, "…"))
		case s.Pane.Agent != "" && s.HeldUp() == s.Pane.Agent:
			left = name + " waits for the turn.   " + c.Hint(s.Settings.LeavePaneKey+" "+s.Keys["move_to_draft"], "starts it now, in a draft")
		case width >= wideWidth && m.opts.Captions == nil:
			right = c.Muted.Render("panes keep running when you quit")
		}
	case noticed:
		left = c.Holding.Render("✓ ") + plain.Line(f.notice.text)
	case task != "":
		const room = 42 // It is fixed, so that the hints hold still while the figures change.
		task = c.Waiting.Render(c.Method.Truncate(task, room-3, "…"))
		return c.Spread(f.drawHints(c, s, width-room), task+" ", width), nil
	default:
		return f.drawHints(c, s, width), nil
	}
	return c.Spread(" "+left, right+" ", width), cursor
}

// drawHints shows what can be done in the part that has the keys, as far as there is room.
func (f *footer) drawHints(c panel.Canvas, s *panel.Scene, width int) (line string) {
	add := func(a panel.Action) {
		from := c.Width(line) + 1
		line += " " + c.Hint(a.ShownKey(), a.Hint) + " "
		f.hints = append(f.hints, hint{a, from, c.Width(line) - 1})
	}
	room := func(a panel.Action) int { return c.Width(a.ShownKey()) + len(a.Hint) + 3 }
	var always []panel.Action
	reserved := 0
	for _, a := range s.Actions() {
		if a.Hint != "" && a.HintIn == nil && len(a.Keys) > 0 {
			always, reserved = append(always, a), reserved+room(a)
		}
	}
	for _, a := range s.Hints() {
		if c.Width(line)+room(a)+reserved <= width {
			add(a)
		}
	}
	line = c.Fit(line, width-reserved)
	for _, a := range always {
		add(a)
	}
	return line
}

// click performs the action whose hint is in a column, if any is.
func (f *footer) click(s *panel.Scene, x int) tea.Msg {
	for _, hint := range f.hints {
		if x >= hint.from && x < hint.to {
			return hint.action.Perform(s, hint.action.Keys[0])
		}
	}
	return nil
}
