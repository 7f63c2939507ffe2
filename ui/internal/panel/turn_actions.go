package panel

import (
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func (*turnPanel) Actions() []Action {
	return group("Turn",
		act("run", "r", "Run command as a turn", runTurn).needs(needSandbox, needRunning, needWriter).urgentHint("run", AgentsID, TurnID),
		act("give", "g", "Give turn to agent", give).needs(needSandbox, needRunning, needWriter, needNoDraft).
			hint("give", AgentsID, TurnID),
		act("take", "t", "Take next turn", take).needs(needSandbox, needRunning, needNotTaken).hint("take", TurnID),
		act("take_now", "T", "Take over turn now", takeNow).needs(needSandbox, needRunning, needAgentHolder).hint("take now", TurnID),
		act("release", "e", "Release turn", release).needs(needShown, needHolder).urgentHint("release", AgentsID, TurnID),
		act("cancel_wait", "c", "Cancel wait for turn", withdraw).needs(needShown, needWaiter).hint("cancel wait", AgentsID, TurnID),
	)
}

func runTurn(s *Scene) tea.Msg {
	agent := s.Agent.Name
	command := &Field{Label: "Command", Example: "such as: make test",
		Help: "A shell line. It waits for the turn, runs in a pane, and releases the turn when it exits."}
	if s.Agent.Draft != nil {
		command.Help = "A shell line. It runs at once in the draft, in a pane, and its work lands if it exits 0."
	}
	form := newForm("Run a command as "+agent+"'s turn", "queue it", "", command)
	return ask(s, form, func(s *Scene) tea.Msg {
		if command.Value() == "" {
			form.Refuse("type a command to run")
			return nil
		}
		return withConsent(s, func(s *Scene) tea.Msg {
			name := freePane(s, agent, agent)
			return openPane(s, name, agent, command.Value(), SelectPane(name))
		})
	})
}

func give(s *Scene) tea.Msg {
	success := s.Agent.Name + " has the turn until you press " + s.key("release")
	if s.Sandbox.Turn != nil {
		success = s.Agent.Name + " is in line for the turn"
	}
	return request(s, success, func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Give(ctx, sandbox, s.Agent.Name))
	})
}

func take(s *Scene) tea.Msg {
	success := "you have the turn until you press " + s.key("release")
	if s.Sandbox.Turn != nil {
		success = "you are next in line"
	}
	return request(s, success, func(ctx context.Context, sandbox string) error {
		return s.Client.Take(ctx, sandbox, control.TakeOptions{NoWait: true})
	})
}

func takeNow(s *Scene) tea.Msg {
	return change(s, tookOver, func(ctx context.Context, sandbox string) error {
		return s.Client.Take(ctx, sandbox, control.TakeOptions{Now: true})
	})
}

// tookOver says who is paused, and names the files that keep their gate open.
func tookOver(s *Scene) tea.Msg {
	paused := s.Sandbox.Paused
	if paused == nil {
		return Inform("you have the turn until you press " + s.key("release"))
	}
	notice := Inform(paused.Holder + " is paused until you press " + s.key("release"))
	if len(paused.OpenWriters) == 0 {
		return notice
	}
	alert := &alertDialog{
		Title: "You have the turn",
		Text:  paused.Holder + " is paused, but its gate cannot close. When it goes on, it may write over your edits to these files.",
	}
	for _, writer := range paused.OpenWriters {
		alert.Details = append(alert.Details, plain.Writer(writer))
	}
	return Batch{notice, ask(s, alert, nil)}
}

func release(s *Scene) tea.Msg {
	turn := s.Sandbox.Turn
	opts := control.ReleaseOptions{Number: turn.Number, Force: turn.Command != "" || turn.Landing || len(turn.OpenWriters) > 0}
	return unlessTurnIsBusy(s, request(s, fmt.Sprintf("turn %d is over", turn.Number), func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Release(ctx, sandbox, opts))
	}))
}

// unlessTurnIsBusy returns end, which ends the turn. It first asks if a program would end along with the turn.
func unlessTurnIsBusy(s *Scene, end Operation) tea.Msg {
	switch turn := s.Sandbox.Turn; {
	case turn != nil && len(turn.OpenWriters) > 0:
		return confirm(s, end, "End what keeps "+turn.Holder+"'s gate open?", "end it", "wait",
			plain.Writer(turn.OpenWriters[0])+", so the turn cannot pass on.",
			"This ends that program and all that it started, with whatever they have not saved.")
	case turn != nil && (turn.Command != "" || turn.Landing):
		return confirm(s, end, "End "+turn.Holder+"'s turn now?", "end it", "let it finish", lossOnRevoking(s.Sandbox, turn.Holder))
	}
	return end
}

// waiter is whose wait the cancel_wait action cancels: the operator's own, or else the selected agent's.
func waiter(s *Scene) string {
	return find([]string{control.Operator, s.Agent.Name}, func(name string) bool { return slices.Contains(s.Sandbox.Queue, name) })
}

func withdraw(s *Scene) tea.Msg {
	waiter := waiter(s)
	leave := request(s, waiter+" left the line", func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Withdraw(ctx, sandbox, waiter))
	})
	if waiter == control.Operator {
		return leave
	}
	lost := "It loses every place that it has in line, and what it was waiting to run does not run."
	if drafts := findAgent(s.Sandbox, waiter).Draft != nil; drafts && isExternal(s.Sandbox) {
		lost = "Its work stays in its draft, for its program to land."
	} else if drafts {
		lost = "Its work stays in its draft, and lands with its next prompt or when you land it."
	}
	return confirm(s, leave, "Take "+waiter+" out of the line?", "cancel its wait", "let it wait", lost)
}
