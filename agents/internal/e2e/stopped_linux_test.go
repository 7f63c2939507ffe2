package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
)

// suspend stops a process as `kill -STOP` would, for the rest of the test at most.
func (u *user) suspend(pid int) {
	u.Helper()
	started := proc.Started(pid)
	u.must(syscall.Kill(pid, syscall.SIGSTOP))
	u.Cleanup(func() {
		if proc.Started(pid) == started {
			proc.Signal([]int{pid}, syscall.SIGCONT)
		}
	})
}

func TestLimitsHoldOnAStoppedSupervisor(t *testing.T) {
	u := withSandbox(t, "planner")
	u.shell("coder")
	u.can("coder", "baton signal start")
	coder := u.show().Panes[0].PID
	workbench := u.terminal(80, 24).sees("planner")
	tools := u.mcp("planner", "--wait", "1s")
	// This comes last, so that its limit passes once the supervisor is stopped.
	inLine := u.start("", "turn", "api", "planner", "--wait", "3s", "--", "touch", "late")
	u.awaitLine("coder", "planner")
	u.suspend(u.supervisorPID())

	said, err := os.Create(filepath.Join(u.temp, "said"))
	u.must(err)
	defer said.Close()
	patient := u.command("ls")
	patient.Stderr = said
	u.must(patient.Start())
	for _, j := range []*job{
		u.start("", "turn", "api", "planner", "--wait", "0", "--", "touch", "late"),
		u.start("", "turn", "api", "planner", "--timeout", "1s", "--", "touch", "late"),
		u.start("", "exec", "api", "--timeout", "1s", "--", "touch", "late"),
		u.start("", "call", "--user", "ada", "--wait", "1s", consent, "--", "true"),
		u.start("", "pane", "wait", "api", "coder", "--timeout", "1s"),
	} {
		j.exits(124, "gave up waiting", "supervisor is stopped", "baton server restart")
	}
	tools.refuses("write_file", writeA, "gave up waiting", "supervisor is stopped")
	inLine.exits(124, "gave up waiting")
	u.eventually("ls to say what it waits for", func() bool {
		return strings.Contains(u.read("../tmp/said"), "waiting: the supervisor is stopped")
	})
	workbench.sees("the supervisor does not answer")

	u.ok("server", "restart")
	var exit *exec.ExitError
	if err := patient.Wait(); err != nil && !errors.As(err, &exit) { // The restart may cut it short.
		t.Error(err)
	}
	workbench.seesNo("does not answer")
	u.awaitLine("coder")
	u.isStill("coder", coder)
	u.can("coder", "baton signal end")
	u.awaitLine("")
	u.story("1 coder: ")
}

func TestAPromptEndsOnAStoppedSupervisor(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.ok("attach", "api", "coder", "--", "sh", "-c",
		"baton signal start; touch f; "+untilFile("../tmp/go")+"; baton signal end; touch late; echo done >"+u.temp+"/done; sleep 999")
	u.awaitLine("coder")
	supervisor := u.supervisorPID()
	u.suspend(supervisor)
	u.write("../tmp/go", "")
	u.awaitFile("../tmp/done", "done\n")
	u.must(syscall.Kill(supervisor, syscall.SIGCONT))
	u.awaitLine("")
	u.story("1 coder: added f")
}

func TestAStoppedKeeperHoldsNoTurn(t *testing.T) {
	u := withSandbox(t, "planner")
	u.needGate()
	u.shell("coder")
	coder := u.show().Panes[0].PID
	u.suspend(keeperOf(coder))
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.suspend(keeperOf(coder))
	u.ok("release", "api", "--force")
	u.isStill("coder", coder)
	u.cannot("coder", "touch late")

	j := u.start("", "turn", "api", "planner", "--", "sh", "-c", "kill -STOP $PPID; touch plan")
	j.exits(0)
	u.story("1 coder: ", "2 planner: added plan")

	u.suspend(keeperOf(coder))
	u.finds(control.CauseStopped, true, "keeper")
	u.ok("kill", "api", fmt.Sprint(keeperOf(coder)), "--continue")
	u.eventually("the keeper to go on", func() bool { return !proc.Stopped(keeperOf(coder)) })
}
