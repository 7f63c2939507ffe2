package panel

import (
	"cmp"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// A Need returns why an action cannot be done now, or "".
type Need func(s *Scene) string

// unless returns reason, or "" if the need is met.
func unless(met bool, reason string) string {
	if met {
		return ""
	}
	return reason
}

func needServer(s *Scene) string {
	return unless(s.Up, "the supervisor is not running: press enter to start it")
}

func needAnySandbox(s *Scene) string {
	return cmp.Or(needServer(s), unless(s.Sandbox.Name != "", "no sandbox is selected: "+s.press("new_sandbox")+" to make one"))
}

func needCopy(s *Scene) string {
	return unless(s.Sandbox.Kind == control.SandboxCopy, s.Sandbox.Name+" is not a copy, so it has nothing to flush")
}

// IsStopped reports whether a sandbox was stopped or has expired.
func IsStopped(sb control.Sandbox) bool {
	return sb.State == control.SandboxStopped || sb.State == control.SandboxExpired
}

func needRunning(s *Scene) string {
	if isExternal(s.Sandbox) {
		return unless(!IsStopped(s.Sandbox), s.Sandbox.Name+" is "+string(s.Sandbox.State)+", and only its program can start it")
	}
	return unless(!IsStopped(s.Sandbox), s.Sandbox.Name+" is "+string(s.Sandbox.State)+": "+s.press("start_sandbox")+" to start it")
}

// canStart reports whether a sandbox is stopped, has expired, or has lost its container.
func canStart(sb control.Sandbox) bool {
	return IsStopped(sb) || (sb.State == control.SandboxUnavailable && sb.Isolation != nil)
}

func needStopped(s *Scene) string {
	return unless(canStart(s.Sandbox), s.Sandbox.Name+" is not stopped")
}

func needNoConsent(s *Scene) string {
	if s.Sandbox.Isolation != nil {
		return s.Sandbox.Name + " is isolated, and needs no consent"
	}
	return unless(!s.Sandbox.HostCommands, s.Sandbox.Name+" already runs host commands")
}

func needAgent(s *Scene) string {
	if isExternal(s.Sandbox) {
		return cmp.Or(s.Sandbox.Unknown, unless(s.Agent.Name != "", "its program has attached no agent"))
	}
	if s.Agent.Name == "" && s.Drafter.Name != "" {
		return s.Drafter.Name + " is detached: " + s.press("draft") + " for the work that it has left"
	}
	return unless(s.Agent.Name != "", "no agent is selected: "+s.press("attach")+" to attach one")
}

func needWriter(s *Scene) string {
	reason := s.Agent.Name + " is read-only and takes no turns: " + s.press("mode") + " to change that"
	return cmp.Or(needAgent(s), unless(s.Agent.Mode == workspace.ReadWrite, reason))
}

func needNoDraft(s *Scene) string {
	return unless(s.Agent.Draft == nil, s.Agent.Name+" has a draft, which it can write at any time")
}

func needHolder(s *Scene) string {
	if other := s.Sandbox.Elsewhere; other != nil {
		return other.Holder + " has the turn: release it in that sandbox"
	}
	return cmp.Or(s.Sandbox.Unknown, unless(s.Sandbox.Turn != nil, "nobody holds the turn"))
}

func needAgentHolder(s *Scene) string {
	return unless(s.Sandbox.Turn != nil && s.Sandbox.Turn.Holder != control.Operator, "no agent holds the turn")
}

func needNotTaken(s *Scene) string {
	if turn := s.Sandbox.Turn; turn != nil && turn.Holder == control.Operator {
		return "you hold the turn: " + s.press("release") + " to release it"
	}
	waiting := slices.Contains(s.Sandbox.Queue, control.Operator)
	return unless(!waiting, "you are next in line: "+s.press("cancel_wait")+" to cancel that")
}

func needWaiter(s *Scene) string {
	return unless(waiter(s) != "", "neither you nor the selected agent is waiting")
}

func needPane(s *Scene) string {
	if s.Pane.Name != "" {
		return needAnySandbox(s)
	}
	return cmp.Or(needShown(s), "no pane is open: "+s.press("shell")+" for a shell")
}

func needProgram(s *Scene) string {
	advice := s.press("restart_pane") + " to restart it, or " + s.key("close_pane") + " to close it"
	return unless(s.Pane.State == control.PaneRunning, "the program in "+s.Pane.Name+" has ended: "+advice)
}

func needTurn(s *Scene) string {
	if s.Page != nil {
		return unless(s.HasTurn, "no turn is selected: "+s.press("history")+" to choose one")
	}
	return unless(s.HasTurn, "there has been no turn: "+s.press("run")+" to run one")
}

func needEndedTurn(s *Scene) string {
	reason := "that turn is still going on: " + s.press("history") + " to choose another, or " + s.press("release") + " to end it"
	return cmp.Or(needSandbox(s), needRunning(s), needTurn(s), unless(!inProgress(s.Sandbox, s.Turn), reason))
}

func needNotBeginning(s *Scene) string {
	return unless(s.Turn > 0, "the beginning is no turn: "+s.press("restore")+" to go back to it")
}
