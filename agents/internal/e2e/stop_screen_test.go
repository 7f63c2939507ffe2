package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
)

func TestOneKeyRelaunchesPanesAfterAStop(t *testing.T) {
	u := withSandbox(t)
	u.pane("dev", "echo up >>../tmp/dev; cat")
	u.shell("coder")
	u.pane("over", "echo ran >>../tmp/over")
	u.ok("pane", "wait", "api", "over")
	u.awaitFile("../tmp/dev", "up\n")
	s := u.terminal(120, 36).sees("coder")

	u.ok("server", "stop")
	s.sees("The supervisor was stopped.").until("no complaint of the sandbox", func(text string) bool {
		return !strings.Contains(text, "context canceled") && !strings.Contains(text, "unavailable")
	})
	s.press(enter).sees("Stopped. Press L to relaunch 2 panes.").press("L").sees("relaunched 2 panes")
	u.awaitFile("../tmp/dev", "up\nup\n")

	u.ok("stop", "api")
	s.sees("Stopped. Press L to relaunch 2 panes.").press("L")
	u.awaitFile("../tmp/dev", "up\nup\nup\n")
	u.await("coder to be back", func(sb control.Sandbox) bool { return sb.Panes[1].State == control.PaneRunning })
	u.holds("../tmp/over", "ran\n")
}

func TestServerStopAsksWhileAnAgentIsAtWork(t *testing.T) {
	u := withSandbox(t, "coder")
	j, command, _ := u.hold()
	u.terminal(80, 24, "server", "stop").sees("coder in api", "[y/N]").press(enter).sees("nothing was stopped").exits(1)
	if !alive(command) {
		t.Fatal("the command was ended all the same")
	}
	u.terminal(80, 24, "server", "stop").sees("[y/N]").press("y", enter).exits(0)
	j.exits(125)

	u.shell("idle")
	u.terminal(80, 24, "server", "stop").sees("The supervisor is stopped.").exits(0)
}

func TestServerStopGivesEachReasonALine(t *testing.T) {
	u := withSandbox(t, "coder")
	u.hold()
	u.must(os.Remove(ledger.File(u.paths)))
	u.terminal(300, 24, "server", "stop").sees("At work now: coder in api.\n", "emptied or deleted", "[y/N]").press(enter).exits(1)
}
