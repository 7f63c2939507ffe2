package e2e

import (
	"fmt"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestASignalledPromptWaitsForTheTurnAndSaysForWhom(t *testing.T) {
	u := withSandbox(t)
	u.start("", "signal", "start").exits(1, "in an agent's pane")
	u.shell("coder")
	u.ok("take", "api")
	u.ok("pane", "send", "api", "coder", "baton signal start 'add retries' && echo done >f", "--enter")
	u.awaitLine(control.Operator, "coder")
	u.paneShows("coder", "waiting for operator")
	s := u.terminal(80, 24).sees("◇ waiting for operator, who has the turn")
	u.ok("release", "api")
	u.awaitFile("f", "done\n")
	s.seesNo("waiting for operator").sees("add retries")

	u.can("coder", "baton signal start again && baton signal end --failed && baton signal end")
	u.awaitLine("")
	u.contains(u.ok("log", "api"), "began turn 2", ": failed")

	u.ok("give", "api", "coder")
	u.can("coder", "baton signal start && baton signal end")
	u.awaitLine("coder") // A turn that was given is not the hooks' to end.
	u.ok("detach", "api", "coder")
	u.cannot("coder", "baton signal start")
	s.press("q").exits(0)
}

func TestAPromptThatEndsDuringACrashLeavesNoHolder(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder")
	script := fmt.Sprintf("baton signal start; echo in >f; %s; baton signal end; (echo late >f); echo $? >%s/tried", untilFile("go"), u.temp)
	u.ok("pane", "send", "api", "coder", script, "--enter")
	u.awaitFile("f", "in\n")
	u.crashSupervisor()
	u.write("go", "")
	u.awaitFile("../tmp/tried", "2\n")
	u.ok("ls")
	u.awaitLine("")
	u.contains(u.ok("log", "api"), "it finished while no supervisor was running")
	u.holds("f", "in\n")
}
