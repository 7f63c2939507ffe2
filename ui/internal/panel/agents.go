package panel

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// AgentsID names the panel of the agents.
const AgentsID ID = "Agents"

// Agents lists the agents of the selected sandbox, and leads to those that need the operator.
type Agents struct {
	sandbox string
	list    List
	// visited is where the needs_you action last went, and seen what the supervisor was last told of.
	visited caller
	seen    sighting
}

// ID implements [Panel].
func (*Agents) ID() ID { return AgentsID }

// Contribute adds the selected agent.
func (a *Agents) Contribute(s *Scene) {
	if a.sandbox != s.Sandbox.Name {
		a.sandbox, a.list = s.Sandbox.Name, List{}
	}
	a.list.SetNames(agentNames(s.Sandbox))
	s.Agent = findAgent(s.Sandbox, a.list.Selected())
	if a.visited.sandbox == s.Sandbox.Name && (a.visited.agent == s.Agent.Name || a.visited.agent == control.Operator) {
		s.visiting = a.visited.agent
	}
}

// Update implements [Part].
func (a *Agents) Update(s *Scene, msg tea.Msg) tea.Msg {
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
	if len(panes) == 0 || s.Pane.Agent == s.Agent.Name {
		return nil
	}
	return SelectPane(panes[len(panes)-1])
}

// View implements [Part].
func (a *Agents) View(c Canvas, at Place, s *Scene) []string {
	sb, frame := s.Sandbox, Frame{Title: c.title(at, "Agents")}
	var empty []string
	if sb.Kind == control.SandboxExternal {
		empty = []string{c.Muted.Render("Known only to its program.")}
	} else if sb.Name != "" {
		empty = []string{c.Muted.Render("No agents attached."), c.offer(c.Keys["attach"], "attaches one")}
	}
	ungated := 0
	for _, agent := range sb.Agents {
		if agent.Enforcement != control.Kernel {
			ungated++
			if agent.Name == s.Agent.Name {
				frame.FooterNote = c.Muted.Render(c.Method.Truncate(plain.Line(agent.Reason), at.W-c.Width(at.Folded)-9, "…"))
			}
		}
	}
	switch {
	case ungated > 0 && ungated == len(sb.Agents):
		frame.Note = c.Waiting.Render(string(control.Cooperative))
	case ungated > 0:
		frame.Note = c.Waiting.Render("~ " + string(control.Cooperative))
	case len(sb.Agents) > 0:
		frame.Note = c.Muted.Render("kernel-locked")
	}
	return a.list.draw(c, at, frame, empty, func(name string) (string, string) {
		agent := findAgent(sb, name)
		mode := "rw"
		if agent.Mode == workspace.ReadOnly {
			mode = "ro"
		}
		if agent.Enforcement != control.Kernel && ungated < len(sb.Agents) {
			mode = c.Waiting.Render("~") + c.Muted.Render(mode)
		}
		status := agentStatus(c, sb, agent)
		return agentGlyph(c, agent) + " " + a.list.name(c, name), c.Muted.Render(mode) + c.Fit("", max(1, 12-c.Width(status))) + status
	})
}

func needsYouGlyph(c Canvas) string { return c.Waiting.Bold(true).Render("!") }

func needsYou(c Canvas) string { return c.Waiting.Bold(true).Render("needs you") }

func agentGlyph(c Canvas, agent control.Agent) string {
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
	switch place := slices.Index(sb.Queue, agent.Name); {
	case agent.Attention == control.AttentionNeedsYou:
		return needsYou(c)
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
