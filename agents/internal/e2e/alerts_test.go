package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

func withAlerts(t *testing.T, agents ...string) *user {
	t.Helper()
	u := withSandbox(t, agents...)
	u.alertsWith(fmt.Sprintf("command = ['sh', '-c', 'echo \"$BATON_SANDBOX $BATON_AGENT $BATON_CAUSE $BATON_SUMMARY\" >>\"$0\"', '%s/told']\n", u.temp))
	return u
}

func (u *user) awaitAttention(agent string, want control.Attention) {
	u.Helper()
	u.await(agent+" to be "+string(want), func(sb control.Sandbox) bool {
		return slices.ContainsFunc(sb.Agents, func(a control.Agent) bool { return a.Name == agent && a.Attention == want })
	})
}

func TestASilentHolderIsDiagnosedUnaskedAndTheCommandIsTold(t *testing.T) {
	u := withAlerts(t, "coder", "planner")
	u.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", `printf 'Frobnicate $(touch %s/pwned)? ' "$TMPDIR"; read _; `+untilFile("go"))
	waiter := u.start("", "turn", "api", "planner", "--", "true")
	u.awaitAttention("planner", control.AttentionWaiting)
	u.awaitAttention("coder", control.AttentionNeedsYou)
	u.eventually("the command to run", func() bool { return strings.HasSuffix(u.read("../tmp/told"), "\n") })
	u.contains(u.read("../tmp/told"), "api coder waiting_for_input", "Frobnicate $(touch")
	u.contains(u.ok("ls"), "needs you")

	u.ok("pane", "send", "api", "job", "--enter")
	u.awaitAttention("coder", control.AttentionWorking)
	u.write("go", "")
	waiter.exits(0)
	u.awaitAttention("coder", control.AttentionFinished)
	u.must(u.observer.Seen(t.Context(), "api", "coder"))
	u.awaitAttention("coder", control.AttentionIdle)
	if told := u.read("../tmp/told"); strings.Count(told, "\n") != 1 {
		t.Errorf("it was told:\n%s", told)
	}
}

func TestAPermissionPromptNeedsYouAtOnce(t *testing.T) {
	u := withSandbox(t)
	u.shell("reviewer", "--mode", "read_only")
	u.can("reviewer", "baton signal start")
	u.awaitAttention("reviewer", control.AttentionWorking)
	u.can("reviewer", "baton signal permission 'fetch a page'")
	u.awaitAttention("reviewer", control.AttentionNeedsYou)
	u.can("reviewer", "baton signal end")
	u.awaitAttention("reviewer", control.AttentionFinished)
	u.ok("pane", "send", "api", "reviewer", "exit", "--enter")
	u.awaitAttention("reviewer", control.AttentionExited)
}

func TestRemediesReachOnlyTheSandboxsProcessesAndAreLogged(t *testing.T) {
	u := withSandbox(t, "coder")
	u.start("", "kill", "api", strconv.Itoa(os.Getpid())).exits(1, "has no process")
	script := "sh -c 'trap \"\" TERM; sleep 999 & echo $! >child; echo $$ >parent; wait'; sh -c 'echo $$ >stopped; kill -STOP $$'; sh -c 'echo $$ >last; exec sleep 999'; exit 3"
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", script)
	parent, child := u.pidIn("parent"), u.pidIn("child")
	if err := u.observer.Fix(t.Context(), "api", control.Fix{Kind: control.FixEnd, PID: parent, Started: 1}, control.FixOptions{}); !errors.Is(err, control.ErrNotFound) {
		t.Errorf("a reused pid gave %v", err)
	}
	if u.ok("kill", "api", strconv.Itoa(parent), "--tree"); alive(parent) || alive(child) {
		t.Error("the tree lives on")
	}
	stopped := strconv.Itoa(u.pidIn("stopped"))
	u.eventually("it to go on", func() bool {
		_ = u.command("kill", "api", stopped, "--continue").Run() // It may not have stopped yet, or be gone.
		return u.read("last") != ""
	})
	u.ok("kill", "api", strconv.Itoa(u.pidIn("last")), "--interrupt")
	j.exits(3)
	u.contains(u.ok("log", "api"), "and the 1 that it started", "continued process", "interrupted process")
}

func TestATakeoverPausesAToolsCommandAndNamesItsOpenFile(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	tools, err := u.observer.OpenTools(t.Context(), "api", "coder", control.ToolsOptions{Env: u.env})
	u.must(err)
	defer tools.Close()
	arguments, err := json.Marshal(map[string]string{"command": "exec 7>>log; echo $$ >pid; " + untilFile("go") + "; echo coder >&7"})
	u.must(err)
	result := make(chan control.ToolResult)
	go func() {
		answer, _ := tools.Call(t.Context(), "execute", arguments)
		result <- answer
	}()
	u.pidIn("pid")
	u.start("", "take", "api", "--now").exits(0, "coder is paused, but its gate cannot close", "has log open")
	u.ok("exec", "api", "--", "sh", "-c", "touch go; echo operator >>log")
	u.ok("release", "api")
	u.contains((<-result).Text, "[exit code 0]")
	u.holds("log", "operator\ncoder\n")
}

func TestAReportHasNoEnvironmentValuesAndNeedsNoSupervisor(t *testing.T) {
	u := withSandbox(t, "coder")
	u.write("plans", "the content of a file")
	plain := u.env
	u.env = append(slices.Clip(u.env), "API_TOKEN=made-up-token")
	u.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", `echo "using $API_TOKEN"; read _`)
	u.env = append(u.env, "KEY=made-up-line-1\nmade-up-line-2")
	u.pane("over", `echo "$KEY" # the content of a script`)
	u.ok("pane", "wait", "api", "over")
	u.env = plain
	u.paneShows("job", "using made-up-token")
	written, err := os.ReadFile(strings.TrimSpace(u.ok("report", "api")))
	u.must(err)
	u.contains(string(written), "## Findings", "waiting_for_input", "using [$API_TOKEN]", "turn_granted coder")
	if text := string(written); strings.Contains(text, "made-up") || strings.Contains(text, "the content") {
		t.Errorf("the report leaks:\n%s", text)
	}
	u.start("", "report", "web").exits(1, "no sandbox")

	status, err := u.observer.ServerStatus(t.Context())
	u.must(err)
	u.must(syscall.Kill(status.PID, syscall.SIGSTOP))
	defer func() { u.must(syscall.Kill(status.PID, syscall.SIGCONT)) }()
	u.contains(u.ok("report", "api", "--output", "-"), "did not answer", "## Holder and queue", "turn_granted coder")
}
