package panel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// Panes shows one pane of a sandbox, with the others as tabs.
type Panes struct {
	List
	rows  map[int]string
	frame control.Frame
	tabs  []tab // as last drawn
}

type tab struct {
	name     string
	from, to int // columns within the panel
}

// Clear forgets the screen, before another pane is shown.
func (p *Panes) Clear() { p.rows, p.frame = map[int]string{}, control.Frame{} }

// Apply takes in a frame.
func (p *Panes) Apply(frame control.Frame) {
	for y, row := range frame.Rows {
		p.rows[y] = row
	}
	p.frame = frame
}

// Cursor returns the program's cursor.
func (p *Panes) Cursor() control.Cursor { return p.frame.Cursor }

// Cycle moves to a neighbouring tab, going round.
func (p *Panes) Cycle(by int) {
	if n := len(p.shown); n > 0 {
		p.selectIndex((slices.Index(p.shown, p.selected) + by + n) % n)
	}
}

// ClickTab selects the tab in a column of the panel's top edge.
func (p *Panes) ClickTab(x int) {
	for _, t := range p.tabs {
		if x >= t.from && x < t.to {
			p.Select(t.name)
		}
	}
}

// View draws the panel. Where there is no screen to show it shows message.
func (p *Panes) View(c Canvas, at Place, sb control.Sandbox, typing bool, message []string) []string {
	frame := Frame{Title: c.title("0", "Panes", at.Focused), Focused: at.Focused, FullToEdges: true}
	p.tabs = nil
	var notice string
	if i := slices.IndexFunc(sb.Panes, func(pane control.Pane) bool { return pane.Name == p.selected }); i >= 0 {
		if notice = sb.Panes[i].Notice; typing {
			frame.Note = c.Badge.Render(" TYPING ")
		}
		frame.Title = p.tabBar(c, sb, i, at.W-c.Width(frame.Note)-2*titleOffset-2)
		frame.Footer, frame.FooterNote = c.Muted.Render(plain.Line(cmp.Or(p.frame.Title, sb.Panes[i].Command))), p.status(c, sb.Panes[i])
	}
	inner := at.Inner()
	body := make([]string, inner.H)
	if len(message) == 0 {
		for y := range body {
			body[y] = p.rows[y]
		}
		if notice != "" && len(body) > 0 { // On the row that the cursor is furthest from.
			y := 0
			if p.frame.Cursor.Y < len(body)/2 {
				y = len(body) - 1
			}
			body[y] = c.Waiting.Reverse(true).Render(c.Fit(" ◇ "+plain.Line(notice), inner.W))
		}
		return c.Box(at.Rect, frame, body)
	}
	widest := c.widest(message)
	for i, line := range message {
		if y := max(inner.H-len(message), 0)/2 + i; y < inner.H {
			body[y] = c.Fit("", (inner.W-widest)/2) + line
		}
	}
	return c.Box(at.Rect, frame, body)
}

func (p *Panes) status(c Canvas, pane control.Pane) string {
	switch {
	case p.frame.Scrolled > 0:
		return c.Waiting.Render(fmt.Sprintf("↑ %d of %d lines back", p.frame.Scrolled, p.frame.History))
	case pane.Waiting:
		return c.Waiting.Render("waiting for the turn")
	case pane.State == control.PaneRunning && pane.Agent == "":
		return c.Muted.Render("outside the lock · live")
	case pane.State == control.PaneRunning:
		return c.Muted.Render("as " + plain.Line(pane.Agent) + " · live")
	case pane.ExitCode == nil:
		return c.Failure.Render(string(pane.State))
	case *pane.ExitCode != 0:
		return c.Failure.Render(fmt.Sprintf("exit %d", *pane.ExitCode))
	}
	return c.Holding.Render("exit 0")
}

// tabBar shows as many tabs around the selected one as fit.
func (p *Panes) tabBar(c Canvas, sb control.Sandbox, selected, width int) string {
	labels := make([]string, len(sb.Panes))
	for i, pane := range sb.Panes {
		name, glyph := c.Method.Truncate(plain.Line(pane.Name), 24, "…"), paneGlyph(c, sb, pane)
		if labels[i] = " " + c.Muted.Render(name) + glyph + " "; i == selected {
			labels[i] = c.Accent.Bold(true).Render("["+name) + glyph + c.Accent.Bold(true).Render("]")
		}
	}
	const overflow = 10 // room for the panel's key, and for the counts at both ends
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

	bar := c.Accent.Render("0") + " "
	add := func(name, label string) {
		x := titleOffset + c.Width(bar)
		p.tabs, bar = append(p.tabs, tab{name, x, x + c.Width(label)}), bar+label
	}
	if from > 0 {
		add(sb.Panes[from-1].Name, c.Muted.Render(fmt.Sprintf("‹%d ", from)))
	}
	for i := from; i < to; i++ {
		add(sb.Panes[i].Name, labels[i])
	}
	if to < len(labels) {
		add(sb.Panes[to].Name, c.Muted.Render(fmt.Sprintf(" %d›", len(labels)-to)))
	}
	return bar
}

func paneGlyph(c Canvas, sb control.Sandbox, pane control.Pane) string {
	var agent control.Agent
	if i := slices.IndexFunc(sb.Agents, func(a control.Agent) bool { return a.Name == pane.Agent }); i >= 0 {
		agent = sb.Agents[i]
	}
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
