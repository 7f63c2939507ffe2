package tui

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/panel"
)

func (m *model) attach() tea.Cmd {
	sb := m.sandbox()
	var taken []string
	for _, agent := range sb.Agents {
		taken = append(taken, agent.Name)
	}
	name := &panel.Field{Label: "Name", Default: unique("coder", taken), Help: "How it appears in the queue and the activity."}
	mode := &panel.Field{
		Label: "Mode", Choices: []string{string(workspace.ReadWrite), string(workspace.ReadOnly)},
		Help: "← → choose. A writer takes turns. A reader never waits, and is refused turns.",
	}
	command := &panel.Field{Label: "Command", Example: "optional", Help: "A shell line that runs as this agent in a pane of its own. It holds no turn until it asks for one or is given one."}
	return m.ask(panel.NewForm("Attach an agent to "+sb.Name, "attach", "", name, mode, command), func() tea.Cmd {
		name, opts := name.Value(), control.AttachOptions{Mode: workspace.Mode(mode.Value())}
		begin := func() tea.Cmd {
			return m.begin(operation{
				sandbox: sb.Name,
				call: func(ctx context.Context) error {
					_, err := m.client.Attach(ctx, sb.Name, name, opts)
					return err
				},
				done: func() tea.Cmd {
					m.fillLists()
					m.agents.Select(name)
					m.showAgentsPane()
					m.focus = areaAgents
					return nil
				},
			})
		}
		if command.Value() == "" {
			return begin()
		}
		opts.Launch = new(m.launch(command.Value()))
		return m.withConsent(begin)
	})
}

// stake says what an agent loses when it may no longer write, or "".
func stake(sb control.Sandbox, agent string) string {
	for _, turn := range []*control.Turn{sb.Turn, sb.Paused} {
		if turn != nil && turn.Holder == agent && turn.Command != "" {
			return fmt.Sprintf("This ends turn %d and its command, %s. What it has written stays.", turn.Number, turn.Command)
		}
		if turn != nil && turn.Holder == agent {
			return fmt.Sprintf("This ends turn %d. What it has written stays.", turn.Number)
		}
	}
	if slices.Contains(sb.Queue, agent) {
		return "It loses its place in line, and what it was waiting to run does not run."
	}
	return ""
}

func (m *model) toggleMode() tea.Cmd {
	agent, mode := m.agent().Name, workspace.ReadOnly
	if m.agent().Mode == workspace.ReadOnly {
		mode = workspace.ReadWrite
	}
	change := func() tea.Cmd {
		return m.request(agent+" is now "+string(mode), func(ctx context.Context, sandbox string) error {
			_, err := m.client.Attach(ctx, sandbox, agent, control.AttachOptions{Mode: mode})
			return err
		})
	}
	if lost := stake(m.sandbox(), agent); lost != "" {
		return m.confirm(panel.Confirm{Question: "Make " + agent + " read-only?", Yes: "make it read-only", No: "leave it", Paragraphs: []string{lost}}, change)
	}
	return change()
}

func (m *model) detach() tea.Cmd {
	sb, agent := m.sandbox(), m.agent().Name
	paragraphs := []string{"It is refused turns until you attach it again."}
	if lost := stake(sb, agent); lost != "" {
		paragraphs = append(paragraphs, lost)
	}
	if pane := findPane(sb, agent); pane.State == control.PaneRunning && (sb.Turn == nil || sb.Turn.Command != pane.Command) && !pane.Waiting {
		paragraphs = append(paragraphs, "The program in its pane keeps running until you close that.")
	}
	return m.confirm(panel.Confirm{Question: "Detach " + agent + "?", Yes: "detach it", No: "keep it", Paragraphs: paragraphs}, func() tea.Cmd {
		return m.request("detached "+agent, func(ctx context.Context, sandbox string) error { return m.client.Detach(ctx, sandbox, agent) })
	})
}
