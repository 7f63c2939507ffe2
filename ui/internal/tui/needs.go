package tui

import (
	"cmp"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// A need returns why an action cannot be done now, or "".
type need func(m *model) string

func unless(met bool, reason string) string {
	if met {
		return ""
	}
	return reason
}

func needServer(m *model) string {
	return unless(m.connection.up, "the supervisor is not running: press enter to start it")
}

// needSandbox leaves out an external one, which only a few actions work on.
func needSandbox(m *model) string {
	return cmp.Or(needAnySandbox(m), unless(m.sandbox().Kind != control.SandboxExternal, "another program owns this sandbox: press "+m.key("inspect")+" to inspect it, or "+m.key("stop_sandbox")+" to kill it"))
}

func needCopy(m *model) string {
	return unless(m.sandbox().Kind == control.SandboxCopy, m.sandbox().Name+" is not a copy, so it has nothing to flush")
}

func needAnySandbox(m *model) string {
	if reason := needServer(m); reason != "" {
		return reason
	}
	return unless(m.sandbox().Name != "", "no sandbox is selected: press "+m.key("new_sandbox")+" to make one")
}

func isStopped(sb control.Sandbox) bool {
	return sb.State == control.SandboxStopped || sb.State == control.SandboxExpired
}

func needRunning(m *model) string {
	sb := m.sandbox()
	return unless(!isStopped(sb), sb.Name+" is "+string(sb.State)+": press "+m.key("start_sandbox")+" to start it")
}

// canStart also holds for a sandbox whose container has gone.
func canStart(sb control.Sandbox) bool {
	return isStopped(sb) || (sb.State == control.SandboxUnavailable && sb.Isolation != nil)
}

func needStopped(m *model) string {
	return unless(canStart(m.sandbox()), m.sandbox().Name+" is not stopped")
}

func needNoConsent(m *model) string {
	if m.sandbox().Isolation != nil {
		return m.sandbox().Name + " is isolated, and needs no consent"
	}
	return unless(!m.sandbox().HostCommands, m.sandbox().Name+" already runs host commands")
}

func needAgent(m *model) string {
	return unless(m.agent().Name != "", "no agent is selected: press "+m.key("attach")+" to attach one")
}

func needWriter(m *model) string {
	return unless(m.agent().Mode == workspace.ReadWrite, m.agent().Name+" is read-only and takes no turns: press "+m.key("mode")+" to change that")
}

func needHolder(m *model) string { return unless(m.sandbox().Turn != nil, "nobody holds the turn") }

func needAgentHolder(m *model) string {
	turn := m.sandbox().Turn
	return unless(turn != nil && turn.Holder != control.Operator, "no agent holds the turn")
}

func needNotTaken(m *model) string {
	sb := m.sandbox()
	if sb.Turn != nil && sb.Turn.Holder == control.Operator {
		return "you hold the turn: press " + m.key("release") + " to release it"
	}
	return unless(!slices.Contains(sb.Queue, control.Operator), "you are next in line: press "+m.key("cancel_wait")+" to cancel that")
}

// waiter is whose wait c cancels: the operator's own, or else the selected agent's.
func (m *model) waiter() string {
	for _, name := range []string{control.Operator, m.agent().Name} {
		if slices.Contains(m.sandbox().Queue, name) {
			return name
		}
	}
	return ""
}

func needWaiter(m *model) string {
	return unless(m.waiter() != "", "neither you nor the selected agent is waiting")
}

func needPane(m *model) string {
	return unless(m.pane().Name != "", "no pane is open: press "+m.key("shell")+" for a shell")
}

func needSplit(m *model) string {
	return unless(isSplit(m), "there is no split: press "+m.key("split")+" to make one")
}

func needRoomToSplit(m *model) string {
	return unless(len(m.split.tiles) < maxTiles, "four panes are the most on view: press "+m.key("next_tab")+" for another in this one's place")
}

// needPaneToSplit holds if a pane is not yet on view, or a shell could be opened.
func needPaneToSplit(m *model) string {
	if len(m.tabsOf(m.split.current)) > 1 {
		return ""
	}
	return cmp.Or(unless(!m.opts.Watch, "every pane is on view"), needRunning(m))
}

func needProgram(m *model) string {
	return unless(m.pane().State == control.PaneRunning, "the program in "+m.pane().Name+" has ended: press "+m.key("restart_pane")+" to restart it, or "+m.key("close_pane")+" to close it")
}

func needLost(m *model) string {
	sb := m.sandbox()
	if len(relaunchable(sb)) > 0 {
		return ""
	}
	if turns := lostPanes(sb, true); len(turns) > 0 {
		return m.notRelaunched(turns)
	}
	return "no pane of " + sb.Name + " is lost or stopped"
}

func needAlert(m *model) string { return unless(len(m.callers()) > 0, "nobody needs you") }

func needChange(m *model) string {
	return unless(m.changes.Selected() != "", "no file is selected: press "+m.key("history")+" for earlier turns")
}

func needTurn(m *model) string {
	_, ok := m.turnInView()
	if m.front() != nil {
		return unless(ok, "no turn is selected: press "+m.key("history")+" to choose one")
	}
	return unless(ok, "there has been no turn: press "+m.key("run")+" to run one")
}

func needEnded(m *model) string {
	number, _ := m.turnInView()
	return unless(!m.inProgress(number), "that turn is still going on: press "+m.key("release")+" to end it, or "+m.key("history")+" to choose another")
}

func needNotBeginning(m *model) string {
	number, _ := m.turnInView()
	return unless(number > 0, "the beginning is no turn: press "+m.key("restore")+" to go back to it")
}
