package e2e

import (
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestOneKeyFreesTheTurnOfAnIdleHolder(t *testing.T) {
	u := withSandbox(t, "planner")
	u.ok("attach", "api", "coder", "--", "sh", "-c", "baton signal start; printf '> '; read x")
	u.finds(control.CauseIdleHolder, true, "never the end")
	waiter := u.start("", "turn", "api", "planner", "--", "true")
	u.awaitLine("coder", "planner")
	u.terminal(120, 36).sees("coder").press("w").sees("never the end").press("e")
	waiter.exits(0)
	if pane := u.show().Panes[0]; pane.State != control.PaneRunning {
		t.Errorf("the agent was ended: %+v", pane)
	}
}

func TestThreeWorkbenchesRestartNothingAndKeepTheTypistsSize(t *testing.T) {
	u := withSandbox(t)
	u.ok("pane", "open", "api", "p")
	typist := u.terminal(120, 36, "open", "api", "p").sees(inPane).press("stty size >before", enter)
	u.eventually("the size", func() bool { return u.read("before") != "" })
	pid := u.show().Panes[0].PID
	closing, tiny := u.terminal(200, 50).sees("stty size"), u.terminal(80, 24).sees("stty size")
	tiny.resize(20, 5).sees("small")
	closing.press("q").exits(0)

	u.ok("pane", "send", "api", "p", "stty size >after; echo $((6*7)).", "--enter")
	typist.sees("42.")
	if now := u.show().Panes[0].PID; now != pid || u.read("after") != u.read("before") {
		t.Errorf("pid %d had the size %q, and pid %d has %q", pid, u.read("before"), now, u.read("after"))
	}
}
