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

const noProfile = "none"

func (m *model) attach() tea.Cmd {
	var abilities control.Abilities
	return m.begin(operation{
		sandbox: m.sandboxes.Selected(),
		call: func(ctx context.Context) (err error) {
			abilities, err = m.client.Abilities(ctx, m.opts.Env)
			return err
		},
		done: func() tea.Cmd { return m.askAttach(abilities) },
	})
}

func profileField(abilities control.Abilities) *panel.Field {
	field := &panel.Field{Label: "Profile", Choices: []string{noProfile}}
	for _, profile := range abilities.Profiles {
		if profile.Problem == "" {
			field.Choices = append(field.Choices, profile.Name)
		}
	}
	field.Help = "← → choose an installed agent. It opens in a pane, and each of its prompts takes a turn."
	if len(field.Choices) == 1 {
		field.Help = "No agent CLI is installed. `baton doctor` says how to get Claude Code, Codex, Gemini CLI or opencode."
	}
	return field
}

func (m *model) askAttach(abilities control.Abilities) tea.Cmd {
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
	command := &panel.Field{Label: "Command", Example: "optional", Help: "In place of a profile, a shell line that runs as this agent. It holds no turn until it asks for one or is given one."}
	profile := profileField(abilities)
	gate := &panel.Field{Label: "Gate", Choices: []string{"on", "off"}, Help: "The kernel refuses its writes out of turn. Switch that off for an agent that needs sudo or ssh."}
	fields, intro := []*panel.Field{name, mode, profile, command, gate}, ""
	if abilities.Enforcement != control.Kernel {
		fields, intro = fields[:len(fields)-1], "Agents here are cooperative: "+abilities.Reason+"."
	}
	form := panel.NewForm("Attach an agent to "+sb.Name, "attach", intro, fields...)
	return m.ask(form, func() tea.Cmd {
		name, opts := name.Value(), control.AttachOptions{Mode: workspace.Mode(mode.Value()), Gate: new(gate.Value() == "on")}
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
		switch launch := m.launch(command.Value()); {
		case profile.Value() != noProfile && command.Value() != "":
			form.Problem = "choose a profile or type a command, not both"
			return nil
		case profile.Value() != noProfile:
			launch.Args, opts.Launch, opts.Profile = nil, &launch, profile.Value()
		case command.Value() != "":
			opts.Launch = &launch
		default:
			return begin()
		}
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
