package panel

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// A stalledAgent is an agent that needs the operator, and the pane in which it does.
type stalledAgent struct {
	sandbox, agent, pane string
	blocks               int
}

func (a stalledAgent) is(other stalledAgent) bool {
	return a.sandbox == other.sandbox && a.agent == other.agent
}

// stalledAgents lists the agents that need the operator, in all sandboxes. Those that block the most others come first.
func stalledAgents(s *Scene) (all []stalledAgent) {
	for _, name := range s.Names {
		for _, alert := range s.Sandboxes[name].Alerts {
			one := stalledAgent{name, alert.Agent, alert.Pane, len(alert.Blocks)}
			if !slices.ContainsFunc(all, one.is) {
				all = append(all, one)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b stalledAgent) int { return cmp.Compare(b.blocks, a.blocks) })
	return all
}

// NeedingYou counts the agents that need the operator, in all sandboxes.
func (s *Scene) NeedingYou() int { return len(stalledAgents(s)) }

func needAlert(s *Scene) string { return unless(s.NeedingYou() > 0, "nobody needs you") }

// visitNext goes to the first agent that needs the operator, or from there to the next.
func (a *agentsPanel) visitNext(s *Scene) tea.Msg {
	all, next := stalledAgents(s), 0
	if s.visiting != "" {
		next = (slices.IndexFunc(all, a.visited.is) + 1) % len(all)
	}
	a.visited = all[next]
	var show tea.Msg = SelectPane(a.visited.pane)
	if findPane(s.Sandboxes[a.visited.sandbox], a.visited.pane).Name == "" {
		show = showAgentsPane
	}
	show = Batch{SelectSandbox(a.visited.sandbox), SelectAgent(a.visited.agent), show, openIfStuck}
	return Batch{ClosePages(EveryPage), Focus(AgentsID), NoZoom, show}
}

// openIfStuck opens the selected agent's draft if that is what needs the operator, and not its pane.
func openIfStuck(s *Scene) tea.Msg {
	if !isStuck(s.Drafter) || IsStopped(s.Sandbox) {
		return nil
	}
	return showStuck(s, s.Drafter.Name)
}

// A sighting is an agent's finished work, at one revision of its sandbox.
type sighting struct {
	sandbox, agent string
	revision       int
}

// noteSeen tells the supervisor that the user has seen an agent finish, which clears its mark. That is so once the agent's pane is on
// view, or, if it has no pane, once it is selected.
func (a *agentsPanel) noteSeen(s *Scene) tea.Cmd {
	finished := find(s.Sandbox.Agents, func(agent control.Agent) bool {
		if agent.Attention != control.AttentionFinished {
			return false
		}
		panes := paneNames(s.Sandbox, func(p control.Pane) bool { return p.Agent == agent.Name })
		if len(panes) == 0 {
			return s.Agent.Name == agent.Name && s.onView(AgentsID)
		}
		return slices.ContainsFunc(s.panesOnView, func(name string) bool { return slices.Contains(panes, name) })
	})
	seen := sighting{s.Sandbox.Name, finished.Name, s.Sandbox.Revision}
	if s.Watching || !s.Up || finished.Name == "" || seen == a.seen {
		return nil
	}
	a.seen = seen
	return func() tea.Msg {
		_ = s.Client.Seen(s.Context, seen.sandbox, seen.agent) // The watch reports whatever is wrong.
		return nil
	}
}

// question says what an agent of the sandbox asks permission for, or returns "". It prefers the selected agent's question, and puts
// any other agent's name in front.
func question(s *Scene) string {
	asking := only(s.Sandbox.Alerts, func(alert control.Finding) bool { return alert.Question != "" })
	if i := slices.IndexFunc(asking, func(alert control.Finding) bool { return alert.Agent == s.Agent.Name }); i >= 0 {
		return asking[i].Question
	}
	if len(asking) == 0 {
		return ""
	}
	return asking[0].Agent + ": " + asking[0].Question
}
