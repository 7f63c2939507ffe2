package panel

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func (a *agentsPanel) Actions() []Action {
	why := func(s *Scene) tea.Msg { return (&whyPage{}).open(s) }
	whyHelps := func(s *Scene) bool { return len(s.Sandbox.Alerts)+len(s.Sandbox.Queue)+len(s.Sandbox.Calls) > 0 }
	processesHelp := func(s *Scene) bool { return s.Page == nil || isA[*whyPage](s.Page) }
	draft := func(s *Scene) tea.Msg { return showStuck(s, wantedDraft(s)) }
	draftHelps := func(s *Scene) bool { return slices.ContainsFunc(plain.Drafters(s.Sandbox), hasUnlanded) }
	return slices.Concat(group("Agent",
		act("draft", "W", "Review the agent's draft", draft).looks().needs(needSandbox, needDrafter).
			urgentHint("draft", AgentsID, TurnID, PanesID).hintIf(draftHelps),
		act("move_to_draft", "M", "Move agent to a draft or back", moveToDraft).needs(needSandbox, needRunning, needDrafts).
			urgentHint("move to a draft", AnyPanel).hintIf(func(s *Scene) bool { return s.HeldUp() != "" }),
		act("attach", "a", "Attach agent", attach).needs(needSandbox).hint("attach", SandboxesID, AgentsID),
		act("mode", "m", "Change agent's mode", toggleMode).needs(needSandbox, needAgent).hint("mode", AgentsID),
		act("detach", "d", "Detach agent", detach).needs(needShown, needAgent).hint("detach", AgentsID),
		act("usage", "$", "Tokens and cost", showUsage).looks().onPages().needs(needSandbox).hint("usage", AgentsID),
	), group("Stall",
		act("why", "w", "Why is it waiting?", why).looks().onPages().needs(needAnySandbox).urgentHint("why", AnyPanel).hintIf(whyHelps),
		act("needs_you", "!", "Go to who needs you", a.visitNext).looks().onPages().needs(needServer, needAlert).
			urgentHint("needs you", AnyPanel),
		act("processes", "p", "Processes", showProcesses).looks().onPages().needs(needShown, needRunning).
			hint("processes", SandboxesID, AgentsID, TurnID, OnPage).hintIf(processesHelp),
	))
}

// lossOnRevoking says what an agent would lose if it could no longer write, or returns "".
func lossOnRevoking(sb control.Sandbox, agent string) string {
	if d := draftOf(findAgent(sb, agent)); d.State == control.DraftWorking || d.State == control.DraftLanding {
		return "This cuts its " + plain.DraftState(d) + " short. What has not landed stays in its draft."
	}
	for _, turn := range openTurns(sb) {
		if turn.Holder == agent && turn.Command != "" {
			return fmt.Sprintf("This ends turn %d and its command, %s. What it has written stays.", turn.Number, turn.Command)
		}
		if turn.Holder == agent {
			return fmt.Sprintf("This ends turn %d. What it has written stays.", turn.Number)
		}
	}
	if slices.Contains(sb.Queue, agent) {
		return "It loses its place in line, and what it was waiting to run does not run."
	}
	return ""
}

// lossAsReader says what an agent would lose if it were made read-only. A prompt that waits for the turn is not lost, but runs at
// once.
func lossAsReader(sb control.Sandbox, agent string) string {
	waits := func(p control.Prompt) bool {
		return p.Agent == agent && p.State == control.PromptRunning && p.Turn == 0
	}
	if slices.Contains(sb.Queue, agent) && slices.ContainsFunc(sb.Prompts, waits) {
		return "It leaves the line, and runs its prompt at once, without writing."
	}
	return lossOnRevoking(sb, agent)
}

func toggleMode(s *Scene) tea.Msg {
	agent, mode := s.Agent.Name, workspace.ReadOnly
	if s.Agent.Mode == workspace.ReadOnly {
		mode = workspace.ReadWrite
	}
	toggle := request(s, agent+" is now "+string(mode), func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Attach(ctx, sandbox, agent, control.AttachOptions{Mode: mode}))
	})
	if lost := lossAsReader(s.Sandbox, agent); lost != "" && s.Agent.Draft == nil { // The supervisor refuses if a draft has work.
		return confirm(s, toggle, "Make "+agent+" read-only?", "make it read-only", "leave it", lost)
	}
	return toggle
}

func detach(s *Scene) tea.Msg {
	sb, agent := s.Sandbox, s.Agent.Name
	paragraphs := []string{"It is refused turns until you attach it again."}
	if isExternal(sb) {
		paragraphs[0] = "Its calls fail with an error that says so, until its program attaches it again."
	}
	if lost := lossOnRevoking(sb, agent); lost != "" {
		paragraphs = append(paragraphs, lost)
	} else if hasUnlanded(s.Agent) && !isExternal(sb) {
		paragraphs = append(paragraphs, "Its draft stays in this list, with the work that has not landed.")
	}
	pane := findPane(sb, agent)
	isTurnsCommand := pane.Waiting || (sb.Turn != nil && sb.Turn.Command == pane.Command) // Such a program ends with the turn.
	if pane.State == control.PaneRunning && !isTurnsCommand {
		paragraphs = append(paragraphs, "The program in its pane keeps running until you close that.")
	}
	detach := request(s, "detached "+agent, func(ctx context.Context, sandbox string) error { return s.Client.Detach(ctx, sandbox, agent) })
	return confirm(s, detach, "Detach "+agent+"?", "detach it", "keep it", paragraphs...)
}
