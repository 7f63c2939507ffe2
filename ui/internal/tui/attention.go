package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// A caller is an agent that needs the operator, and the pane where.
type caller struct {
	sandbox, agent, pane string
	blocks               int
}

func (c caller) is(other caller) bool { return c.sandbox == other.sandbox && c.agent == other.agent }

// callers lists those of every sandbox, with whoever blocks the most others first.
func (m *model) callers() (all []caller) {
	for _, name := range m.names {
		for _, alert := range m.all[name].Alerts {
			if c := (caller{name, alert.Agent, alert.Pane, len(alert.Blocks)}); !slices.ContainsFunc(all, c.is) {
				all = append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b caller) int { return cmp.Compare(b.blocks, a.blocks) })
	return all
}

// atVisited reports whether the cursor is still where ! put it.
func (m *model) atVisited() bool {
	return m.sandboxes.Selected() == m.visited.sandbox && (m.agents.Selected() == m.visited.agent || m.visited.agent == control.Operator)
}

func (m *model) goToAlert() tea.Cmd {
	callers, next := m.callers(), 0
	if m.atVisited() {
		next = (slices.IndexFunc(callers, m.visited.is) + 1) % len(callers)
	}
	m.visited, m.pages, m.focus, m.zoomed = callers[next], nil, areaAgents, false
	m.sandboxes.Select(m.visited.sandbox)
	m.fillLists()
	m.agents.Select(m.visited.agent)
	m.showAgentsPane()
	m.panes.Select(m.visited.pane)
	return nil
}

// A sighting is an agent's finished work, at one revision of its sandbox.
type sighting struct {
	sandbox, agent string
	revision       int
}

// noteSeen tells the supervisor of a finished agent whose pane is on view, or
// that has none and is selected.
func (m *model) noteSeen() tea.Cmd {
	if m.opts.Watch {
		return nil
	}
	sb := m.sandbox()
	for _, agent := range sb.Agents {
		if agent.Attention != control.AttentionFinished {
			continue
		}
		shown := false
		for t := range m.tilesOnView() {
			shown = shown || findPane(sb, t.pane).Agent == agent.Name
		}
		if !slices.ContainsFunc(sb.Panes, func(p control.Pane) bool { return p.Agent == agent.Name }) {
			shown = m.agents.Selected() == agent.Name && m.onView(areaAgents)
		}
		if seen := (sighting{sb.Name, agent.Name, sb.Revision}); shown && m.connection.up {
			if seen == m.seen {
				return nil
			}
			m.seen = seen
			return func() tea.Msg {
				_ = m.client.Seen(m.ctx, seen.sandbox, seen.agent) // The watch reports whatever is wrong.
				return nil
			}
		}
	}
	return nil
}
