package panel

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// Actions implements [Part].
func (a *Agents) Actions() []Action {
	why := func(s *Scene) tea.Msg { return (&Why{}).Open(s) }
	whyHelps := func(s *Scene) bool { return len(s.Sandbox.Alerts) > 0 || len(s.Sandbox.Queue) > 0 }
	processesHelp := func(s *Scene) bool { return s.Page == nil || isA[*Why](s.Page) }
	return slices.Concat(group("Agent",
		act("attach", "a", "Attach agent", attach).needs(needSandbox).hint("attach", SandboxesID, AgentsID),
		act("mode", "m", "Change agent's mode", toggleMode).needs(needSandbox, needAgent).hint("mode", AgentsID),
		act("detach", "d", "Detach agent", detach).needs(needSandbox, needAgent).hint("detach", AgentsID),
	), group("Stall",
		act("why", "w", "Why is it waiting?", why).looks().onPages().needs(needSandbox).urgentHint("why", AnyPanel).hintIf(whyHelps),
		act("needs_you", "!", "Go to who needs you", a.visitNext).looks().onPages().needs(needServer, needAlert).
			urgentHint("needs you", AnyPanel),
		act("processes", "p", "Processes", showProcesses).looks().onPages().needs(needSandbox, needRunning).
			hint("processes", SandboxesID, AgentsID, TurnID, OnPage).hintIf(processesHelp),
	))
}

const noProfile = "none"

func attach(s *Scene) tea.Msg {
	return load(s, "", func(ctx context.Context, _ string) (control.Abilities, error) { return s.Client.Abilities(ctx, s.Env) }, askAttach)
}

func profileField(abilities control.Abilities) *Field {
	field := choiceField("Profile", []string{noProfile},
		"← → choose an installed agent. It opens in a pane, and each of its prompts takes a turn.")
	for _, profile := range abilities.Profiles {
		if profile.Problem == "" {
			field.Choices = append(field.Choices, profile.Name)
		}
	}
	if len(field.Choices) == 1 {
		field.Help = "No agent CLI is installed. `baton doctor` says how to get Claude Code, Codex, Gemini CLI or opencode."
	}
	return field
}

func askAttach(s *Scene, abilities control.Abilities) tea.Msg {
	name := textField("Name", unique("coder", agentNames(s.Sandbox)), "How it appears in the queue and the activity.")
	mode := choiceField("Mode", []string{string(workspace.ReadWrite), string(workspace.ReadOnly)},
		"← → choose. A writer takes turns. A reader never waits, and is refused turns.")
	command := emptyField("Command", "optional",
		"In place of a profile, a shell line that runs as this agent. It holds no turn until it asks for one or is given one.")
	profile := profileField(abilities)
	gate := choiceField("Gate", []string{"on", "off"},
		"The kernel refuses its writes out of turn. Switch that off for an agent that needs sudo or ssh.")
	fields, intro := []*Field{name, mode, profile, command, gate}, ""
	if abilities.Enforcement != control.Kernel {
		fields, intro = fields[:len(fields)-1], "Agents here are cooperative: "+abilities.Reason+"."
	}
	form := NewForm("Attach an agent to "+s.Sandbox.Name, "attach", intro, fields...)
	return ask(s, form, func(s *Scene) tea.Msg {
		name, opts := name.Value(), control.AttachOptions{Mode: workspace.Mode(mode.Value()), Gate: new(gate.Value() == "on")}
		attach := change(s, Batch{SelectAgent(name), showAgentsPane, Focus(AgentsID)}, func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Attach(ctx, sandbox, name, opts))
		})
		switch launch := launch(s, command.Value()); {
		case profile.Value() != noProfile && command.Value() != "":
			form.Problem = "choose a profile or type a command, not both"
			return nil
		case profile.Value() != noProfile:
			launch.Args, opts.Launch, opts.Profile = nil, &launch, profile.Value()
		case command.Value() != "":
			opts.Launch = &launch
		default:
			return attach
		}
		return withConsent(s, attach)
	})
}

// stake says what an agent loses when it may no longer write, or returns "".
func stake(sb control.Sandbox, agent string) string {
	for _, turn := range openTurns(sb) {
		if turn.Holder == agent && turn.Command != "" {
			return fmt.Sprintf("This ends turn %d and its command, %s. What it has written stays.", turn.Number, turn.Command)
		}
		if turn.Holder == agent {
			return fmt.Sprintf("This ends turn %d. What it has written stays.", turn.Number)
		}
	}
	return unless(!slices.Contains(sb.Queue, agent), "It loses its place in line, and what it was waiting to run does not run.")
}

func toggleMode(s *Scene) tea.Msg {
	agent, mode := s.Agent.Name, workspace.ReadOnly
	if s.Agent.Mode == workspace.ReadOnly {
		mode = workspace.ReadWrite
	}
	toggle := request(s, agent+" is now "+string(mode), func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Attach(ctx, sandbox, agent, control.AttachOptions{Mode: mode}))
	})
	if lost := stake(s.Sandbox, agent); lost != "" {
		return confirm(s, toggle, "Make "+agent+" read-only?", "make it read-only", "leave it", lost)
	}
	return toggle
}

func detach(s *Scene) tea.Msg {
	sb, agent := s.Sandbox, s.Agent.Name
	paragraphs := []string{"It is refused turns until you attach it again."}
	if lost := stake(sb, agent); lost != "" {
		paragraphs = append(paragraphs, lost)
	}
	pane := findPane(sb, agent)
	if pane.State == control.PaneRunning && (sb.Turn == nil || sb.Turn.Command != pane.Command) && !pane.Waiting {
		paragraphs = append(paragraphs, "The program in its pane keeps running until you close that.")
	}
	detach := request(s, "detached "+agent, func(ctx context.Context, sandbox string) error { return s.Client.Detach(ctx, sandbox, agent) })
	return confirm(s, detach, "Detach "+agent+"?", "detach it", "keep it", paragraphs...)
}
