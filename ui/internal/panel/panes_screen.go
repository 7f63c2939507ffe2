package panel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// Screen shows one pane, with those that are not on view as tabs.
type Screen struct {
	rows  map[int]string
	frame control.Frame
	tabs  []tab // as last drawn
	// line frames a row as View last did. It is nil while something covers the rows.
	line func(row string) string
}

type tab struct {
	name     string
	from, to int // columns within the panel
}

// Showing says what a [Screen] shows, and how.
type Showing struct {
	// Pane is one of Tabs, if there are any.
	Pane string
	Tabs []control.Pane
	// Current marks the screen that actions are about.
	Current bool
	// Badge says what keys do here, if they are not the workbench's.
	Badge string
	// Message, if any, takes the place of the pane's text.
	Message []string
	// Notice, if any, covers one row of it, in place of the pane's own notice.
	Notice string
}

// Apply takes in a frame. drawn is what View last returned. If the frame changes only
// text, as a key's echo does, Apply returns those lines brought up to date, and otherwise nil.
func (p *Screen) Apply(frame control.Frame, drawn []string) []string {
	if p.rows == nil {
		p.rows = map[int]string{}
	}
	maps.Copy(p.rows, frame.Rows)
	old := p.frame
	p.frame = frame
	if p.line == nil || old.Title != frame.Title || old.Reading || frame.Reading || old.Scrolled > 0 || frame.Scrolled > 0 {
		return nil
	}
	for y, row := range frame.Rows {
		if y+2 < len(drawn) {
			drawn[y+1] = p.line(row)
		}
	}
	return drawn
}

// tabAt returns the pane whose tab is in a column of the top edge, or "".
func (p *Screen) tabAt(x int) string {
	return find(p.tabs, func(t tab) bool { return x >= t.from && x < t.to }).name
}

// Label is what the user calls a pane.
func Label(pane control.Pane) string { return plain.Line(cmp.Or(pane.Label, pane.Name)) }

// View draws the screen in its border.
func (p *Screen) View(c Canvas, at Place, sb control.Sandbox, s Showing) []string {
	frame := Frame{Title: c.title(at, "Panes"), Focused: at.Focused, FullToEdges: true}
	p.tabs, p.line = nil, nil
	var notice string
	if i := slices.IndexFunc(s.Tabs, func(pane control.Pane) bool { return pane.Name == s.Pane }); i >= 0 {
		notice = cmp.Or(s.Notice, s.Tabs[i].Notice)
		if s.Badge != "" {
			frame.Note = c.Badge.Render(" " + s.Badge + " ")
		}
		frame.Title = p.tabBar(c, sb, s, i, at.W-c.Width(frame.Note)-2*titleOffset-2)
		frame.Footer, frame.FooterNote = c.Muted.Render(plain.Line(cmp.Or(p.frame.Title, s.Tabs[i].Command))), p.status(c, s.Tabs[i], at.W)
	}
	inner := at.Inner()
	body := make([]string, inner.H)
	for y := range body {
		body[y] = p.rows[y]
	}
	switch {
	case len(s.Message) > 0:
		margin := c.Fit("", (inner.W-c.widest(s.Message))/2)
		body = append(make([]string, max(inner.H-len(s.Message), 0)/2), c.Hang(margin, slices.Clone(s.Message))...)
	case notice != "" && len(body) > 0: // It covers the row that the cursor is furthest from.
		y := 0
		if p.frame.Cursor.Y < len(body)/2 {
			y = len(body) - 1
		}
		body[y] = c.Waiting.Reverse(true).Render(c.Fit(" ◇ "+plain.Line(notice), inner.W))
	default:
		p.line = c.boxLine(at.W, frame)
	}
	return c.Box(at.Rect, frame, body)
}

func (p *Screen) status(c Canvas, pane control.Pane, width int) string {
	live := " · live"
	if width < 60 { // The title needs the room.
		live = ""
	}
	switch {
	case p.frame.Reading && p.frame.Selecting:
		return c.Waiting.Render("selecting")
	case p.frame.Scrolled > 0:
		return c.Waiting.Render(fmt.Sprintf("↑ %d of %d lines back", p.frame.Scrolled, p.frame.History))
	case p.frame.Reading:
		return c.Waiting.Render("held still")
	case pane.Waiting:
		return c.Waiting.Render("waiting for the turn")
	case pane.State == control.PaneRunning && pane.In != "":
		return c.Muted.Render("in " + plain.Line(pane.In) + "'s draft" + live)
	case pane.State == control.PaneRunning && pane.Agent == "":
		return c.Muted.Render("outside the lock" + live)
	case pane.State == control.PaneRunning:
		return c.Muted.Render("as " + plain.Line(pane.Agent) + live)
	case pane.ExitCode == nil:
		return c.Failure.Render(string(pane.State))
	case *pane.ExitCode != 0:
		return c.Failure.Render(fmt.Sprintf("exit %d", *pane.ExitCode))
	}
	return c.Holding.Render("exit 0")
}

// tabBar shows as many tabs around the selected one as fit.
func (p *Screen) tabBar(c Canvas, sb control.Sandbox, s Showing, selected, width int) string {
	const overflow = 10 // room for the panel's key, and for the counts at both ends
	labels := make([]string, len(s.Tabs))
	for i, pane := range s.Tabs {
		glyph := paneGlyph(c, sb, pane)
		if pane.Recording != "" {
			glyph += c.Failure.Render(" REC")
		}
		switch name := c.Method.Truncate(Label(pane), max(min(24, width-c.Width(glyph)-overflow), 6), "…"); {
		case i != selected:
			labels[i] = " " + c.Muted.Render(name) + glyph + " "
		case s.Current:
			labels[i] = c.Accent.Bold(true).Render("["+name) + glyph + c.Accent.Bold(true).Render("]")
		default:
			labels[i] = " " + c.Strong.Render(name) + glyph + " "
		}
	}
	from, to, used := selected, selected+1, c.Width(labels[selected])+overflow
	for grew := true; grew; {
		grew = false
		if to < len(labels) && used+c.Width(labels[to]) <= width {
			used, to, grew = used+c.Width(labels[to]), to+1, true
		}
		if from > 0 && used+c.Width(labels[from-1]) <= width {
			used, from, grew = used+c.Width(labels[from-1]), from-1, true
		}
	}

	var bar string
	if s.Current {
		bar = c.Accent.Render("0") + " "
	}
	add := func(name, label string) {
		x := titleOffset + c.Width(bar)
		p.tabs, bar = append(p.tabs, tab{name, x, x + c.Width(label)}), bar+label
	}
	if from > 0 {
		add(s.Tabs[from-1].Name, c.Muted.Render(fmt.Sprintf("‹%d ", from)))
	}
	for i := from; i < to; i++ {
		add(s.Tabs[i].Name, labels[i])
	}
	if to < len(labels) {
		add(s.Tabs[to].Name, c.Muted.Render(fmt.Sprintf(" %d›", len(labels)-to)))
	}
	return bar
}

func paneGlyph(c Canvas, sb control.Sandbox, pane control.Pane) string {
	agent := findAgent(sb, pane.Agent)
	var unseen string
	if agent.Attention == control.AttentionFinished {
		unseen = agentGlyph(c, agent)
	}
	switch {
	case pane.State != control.PaneRunning && pane.ExitCode != nil && *pane.ExitCode == 0:
		return c.Muted.Render(" ✓") + unseen
	case pane.State != control.PaneRunning:
		return c.Failure.Render(" ✗") + unseen
	case slices.ContainsFunc(sb.Alerts, func(f control.Finding) bool { return f.Pane == pane.Name }):
		return " " + needsYouGlyph(c)
	case pane.Waiting:
		return " " + agentGlyph(c, control.Agent{Attention: control.AttentionWaiting})
	case agent.Name == "" || agent.Attention == control.AttentionIdle || agent.Attention == control.AttentionExited:
		return ""
	}
	return " " + agentGlyph(c, agent)
}
