package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// agentsPanel lists the agents of the selected sandbox, and leads to those that need the operator.
type agentsPanel struct {
	sandbox string
	list    List
	// visited is the agent that the needs_you action last went to. seen is the last finish that noteSeen has reported.
	visited stalledAgent
	seen    sighting
}

// Contribute adds the selected agent.
func (a *agentsPanel) Contribute(s *Scene) {
	if a.sandbox != s.Sandbox.Name {
		inFront := find(s.Sandbox.Panes, func(p control.Pane) bool { return p.Current })
		a.sandbox, a.list = s.Sandbox.Name, List{selected: inFront.Agent}
	}
	a.list.SetNames(listedAgents(s.Sandbox))
	s.Agent, s.Drafter = findAgent(s.Sandbox, a.list.selected), findDrafter(s.Sandbox, a.list.selected)
	if a.visited.sandbox == s.Sandbox.Name && (a.visited.agent == a.list.selected || a.visited.agent == control.Operator) {
		s.visiting = a.visited.agent
	}
}

// listedAgents names the attached agents, and then the detached ones whose drafts still hold work.
func listedAgents(sb control.Sandbox) []string {
	return each(slices.Concat(sb.Agents, sb.LeftDrafts), func(a control.Agent) string { return a.Name })
}

func (*agentsPanel) Height(s *Scene) int { return listHeight(len(listedAgents(s.Sandbox))) }

func (a *agentsPanel) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := slowWheel(s, msg).(type) {
	case SelectAgent:
		a.list.Select(string(msg))
	case Follow:
		return a.noteSeen(s)
	case Move, Click:
		return Batch{a.list.update(msg), showAgentsPane}
	default:
		return a.list.update(msg)
	}
	return nil
}

// showAgentsPane selects the selected agent's newest pane, unless another of its panes is selected.
func showAgentsPane(s *Scene) tea.Msg {
	panes := paneNames(s.Sandbox, func(p control.Pane) bool { return p.Agent == s.Agent.Name })
	if len(panes) == 0 || s.Agent.Name == "" || s.Pane.Agent == s.Agent.Name {
		return nil
	}
	return SelectPane(panes[len(panes)-1])
}

func (a *agentsPanel) View(c Canvas, at Place, s *Scene) []string {
	sb, frame := s.Sandbox, Frame{Title: c.title(at, "Agents")}
	cooperative := len(only(sb.Agents, isCooperative))
	mixed := cooperative < len(sb.Agents) // If only some agents are cooperative, each of those is marked.
	switch {
	case cooperative > 0 && mixed:
		frame.Note = c.Waiting.Render("~ " + string(control.Cooperative))
	case cooperative > 0:
		frame.Note = c.Waiting.Render(string(control.Cooperative))
	case len(sb.Agents) > 0:
		frame.Note = c.Muted.Render("kernel-locked")
	}
	// The first two notes need the whole bottom edge, and so hide the hint at the panel behind.
	warning, private := cmp.Or(question(s), overlapWarning(sb, s.Drafter)), ignoredFiles(draftOf(s.Drafter))
	switch {
	case warning != "":
		at.Folded, frame.FooterNote = "", c.Waiting.Render(plain.Line(warning))
	case len(private) > 0 && s.Drafter.Mode != workspace.ReadOnly:
		at.Folded, frame.FooterNote = "", c.Muted.Render(plain.Line("only in its draft: "+strings.Join(private, ", ")))
	case s.Agent.Name != "" && isCooperative(s.Agent):
		frame.FooterNote = c.Muted.Render(c.Method.Truncate(plain.Line(s.Agent.Reason), at.W-c.Width(at.Folded)-9, "…"))
	}
	return a.list.draw(c, at, frame, noAgents(c, sb), func(name string) (string, string) { return a.row(c, sb, name, mixed, at.W) })
}

// row returns the two ends of an agent's row, in a panel of that width.
func (a *agentsPanel) row(c Canvas, sb control.Sandbox, name string, markCooperative bool, width int) (left, right string) {
	agent, glyph, status := findAgent(sb, name), c.Muted.Render("○"), c.Muted.Render("detached")
	if agent.Name == "" {
		agent = findDrafter(sb, name)
	} else {
		glyph, status = agentGlyph(c, agent), agentStatus(c, sb, agent)
	}
	var marks string
	if queued := len(queuedPrompts(sb, name)); queued > 0 {
		marks = fmt.Sprintf("+%d ", queued)
	}
	if len(draftOf(agent).Overlaps) > 0 {
		marks += overlapGlyph + " "
	}
	if markCooperative && isCooperative(agent) {
		marks += "~"
	}
	left = glyph + " " + a.list.name(c, name)
	return left, c.Waiting.Render(marks) + modeAndStatus(c, agent, status, width-7-c.Width(left+marks))
}

// noAgents is what the panel says while it has no rows.
func noAgents(c Canvas, sb control.Sandbox) []string {
	switch {
	case sb.Name == "":
		return nil
	case sb.Unknown != "" && IsStopped(sb):
		return []string{c.Muted.Render("Its program has ended."), c.offer(c.Keys["close_pane"], "closes its pane")}
	case sb.Unknown != "":
		return unknownLines(c)
	case isExternal(sb):
		return []string{c.Muted.Render("Its program has attached none.")}
	}
	return []string{c.Muted.Render("No agents attached."), c.offer(c.Keys["attach"], "attaches one")}
}

// modeAndStatus is the end of an agent's row. The size of its unlanded work takes the place of its mode.
func modeAndStatus(c Canvas, agent control.Agent, status string, width int) string {
	const statusWidth = 12
	mode := c.Muted.Render("rw")
	switch {
	case agent.Mode == workspace.ReadOnly:
		mode = c.Muted.Render("ro")
	case draftOf(agent).Files > 0:
		mode = draftSize(c, *agent.Draft, width-c.Width(status)-1)
	case agent.Draft != nil:
		mode = c.Muted.Render("draft")
	}
	gap := min(statusWidth, width-c.Width(mode)) - c.Width(status) // It lines the modes up where there is room.
	return mode + strings.Repeat(" ", max(gap, 1)) + status
}

func needsYouGlyph(c Canvas) string { return c.Waiting.Bold(true).Render("!") }

func needsYou(c Canvas) string { return c.Waiting.Bold(true).Render("needs you") }

func agentGlyph(c Canvas, agent control.Agent) string {
	glyph, _, style := draftLook(c, draftOf(agent))
	if glyph != "" && agent.Attention != control.AttentionNeedsYou && agent.State != control.AgentWaiting {
		return style.Render(glyph)
	}
	switch agent.Attention {
	case control.AttentionNeedsYou:
		return needsYouGlyph(c)
	case control.AttentionWorking:
		if agent.State == control.AgentHolding {
			return c.Holding.Render("◆")
		}
		return c.Holding.Render("»")
	case control.AttentionWaiting:
		return c.Waiting.Render("◇")
	case control.AttentionFinished:
		return c.Accent.Render("●")
	case control.AttentionExited:
		return c.Muted.Render("■")
	default:
		return c.Muted.Render("·")
	}
}

func agentStatus(c Canvas, sb control.Sandbox, agent control.Agent) string {
	_, word, style := draftLook(c, draftOf(agent))
	switch place := slices.Index(sb.Queue, agent.Name); {
	case agent.Attention == control.AttentionNeedsYou && !isStuck(agent):
		return needsYou(c)
	case word != "" && place >= 0:
		return c.Waiting.Render(fmt.Sprintf("lands #%d", place+1))
	case word != "":
		return style.Render(word)
	case agent.State == control.AgentHolding && sb.Turn != nil:
		return c.Holding.Render("holds " + plain.Clock(c.Now.Sub(sb.Turn.Since)))
	case agent.State == control.AgentPaused:
		return c.Waiting.Render("paused")
	case place == 0:
		return c.Waiting.Render("next " + plain.Clock(c.Now.Sub(sb.Waiting[place].Since)))
	case place > 0:
		return c.Waiting.Render(fmt.Sprintf("#%d %s", place+1, plain.Clock(c.Now.Sub(sb.Waiting[place].Since))))
	case agent.Attention == control.AttentionWorking:
		return c.Holding.Render("working")
	case agent.Attention == control.AttentionFinished:
		return c.Accent.Render("finished")
	case agent.Attention == control.AttentionExited:
		return c.Muted.Render("exited")
	case slices.ContainsFunc(sb.Survivors, func(s control.Survivor) bool { return s.Agent == agent.Name }):
		return c.Muted.Render("leftovers")
	case agent.Mode == workspace.ReadOnly:
		return c.Muted.Render("read-only")
	}
	return c.Muted.Render("idle")
}
