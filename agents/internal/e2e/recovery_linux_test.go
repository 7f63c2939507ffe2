package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

func keeperOf(program int) int { return proc.Ancestors(program)[0] }

// isStill checks that the shell in an agent's pane is the process that it was.
func (u *user) isStill(agent string, pid int) {
	u.Helper()
	u.can(agent, fmt.Sprint("test $$ = ", pid))
}

func TestTwoTurnsThatClaimTheLockAreSortedOut(t *testing.T) {
	for _, second := range []string{"held", "over"} {
		t.Run("the second is "+second, func(t *testing.T) {
			u := withSandbox(t)
			u.needGate()
			u.shell("coder")
			u.shell("planner")
			u.ok("give", "api", "coder")
			u.awaitLine("coder")
			u.ok("release", "api")
			u.ok("give", "api", "planner")
			u.awaitLine("planner")
			u.can("planner", "touch plan")
			if second == "over" {
				u.ok("release", "api")
			}
			u.crashSupervisor()
			// The first release left this behind if its disk was full as a turn ended.
			u.editLedger("UPDATE turns SET ended_at = 0, outcome = '', after = '' WHERE number = 1")

			u.cannot("coder", "touch late")
			u.ok("release", "api")
			u.story("1 coder: ", "2 planner: added plan")
			if turns := u.turns(); turns[0].EndedAt.After(turns[1].StartedAt) {
				t.Errorf("the turns overlap: %+v", turns)
			}
		})
	}
}

func TestOneBadSandboxKeepsNoOtherFromStarting(t *testing.T) {
	for name, edits := range map[string]struct{ spoil, mend string }{
		"its row":  {spoil: "UPDATE sandboxes SET setup = '!' || setup WHERE name = 'api'"},
		"its pane": {spoil: "UPDATE panes SET args = '!' || args", mend: "UPDATE panes SET args = substr(args, 2)"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t)
			u.shell("coder")
			u.ok("new", "web", u.temp, consent)
			u.ok("attach", "web", "coder")
			u.ok("give", "api", "coder")
			u.awaitLine("coder")
			coder := u.show().Panes[0].PID
			u.crashSupervisor()
			u.editLedger(edits.spoil)

			u.ok("turn", "web", "coder", "--", "true")
			u.contains(u.ok("ls"), "unavailable", "unknown")
			u.contains(u.ok("show", "api"), "unknown")
			u.start("", "turn", "api", "coder", "--", "true").exits(125, "could not be restored", "read the ledger", "baton rm api --force")
			u.start("", "server", "status").exits(0, "api could not be restored")
			u.start("", "new", "other").exits(1, "api already works on")
			if !alive(coder) {
				t.Fatal("its agent was ended")
			}
			if edits.mend == "" {
				u.ok("rm", "api", "--force")
				if alive(coder) || len(u.list()) != 1 {
					t.Errorf("rm left its agent, or %+v", u.list())
				}
				return
			}
			u.editLedger(edits.mend)
			u.eventually("it to be back", func() bool { return u.list()[0].State == control.SandboxRunning })
			u.isStill("coder", coder)
			u.can("coder", "touch f")
			u.ok("release", "api")
			u.story("1 coder: added f")
		})
	}
}

func TestASandboxWhoseProviderFailsCanBeStoppedAndStarted(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	coder := u.show().Panes[0].PID
	u.crashSupervisor()
	registry := filepath.Join(u.paths.StateDir, "providers", "local", "registry.json")
	sound, err := os.ReadFile(registry)
	u.must(errors.Join(err, os.WriteFile(registry, []byte(`{"version":99}`), 0o600)))

	if sb := u.show(); sb.State != control.SandboxUnavailable || !strings.Contains(sb.Problem, "baton stop api") || !alive(coder) {
		t.Fatalf("its agent should run on: %+v", sb)
	}
	u.ok("stop", "api")
	if sb := u.show(); sb.State != control.SandboxStopped || alive(coder) {
		t.Fatalf("its agent should be ended: %+v", sb)
	}
	u.must(os.WriteFile(registry, sound, 0o600))
	u.ok("start", "api")
	u.turn("coder", "true")
}

func TestALostLedgerLeavesNoWriter(t *testing.T) {
	u := withSandbox(t, "runner")
	u.needGate()
	u.shell("coder")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	// The open file keeps its gate from closing.
	u.can("coder", `exec 7>>log; (while :; do echo more >&7; baton file put api sneaked </dev/null 2>>$TMPDIR/said; sleep 0.02; done &)`)
	coder := u.show().Panes[0].PID
	u.crashSupervisor()
	u.must(os.Remove(ledger.File(u.paths)))

	u.ok("ls")
	u.start("", "server", "status").exits(0, fmt.Sprintf("coder (pid %d)", coder), "no agent able to write")
	family := proc.Descendants(keeperOf(coder))
	if len(family) < 2 || slices.ContainsFunc(family, func(pid int) bool { return !proc.Stopped(pid) }) {
		t.Errorf("%v should be paused, since their gate is stuck", family)
	}
	u.ok("server", "stop")
	if alive(coder) {
		t.Error("server stop left it")
	}
}

func TestALedgerThatIsLostInUseIsReported(t *testing.T) {
	u := withSandbox(t)
	u.must(os.Truncate(ledger.File(u.paths), 0))
	u.start("", "server", "status").exits(0, "ledger.db has been emptied")
}

func TestAgentsAreFoundAfterTheWholeStateIsDeleted(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	coder := u.show().Panes[0].PID
	deleteState := func() {
		u.crashSupervisor()
		u.must(errors.Join(os.RemoveAll(u.paths.StateDir), os.RemoveAll(u.paths.SocketDir())))
	}

	deleteState()
	u.start("", "ls").exits(0, "No sandboxes", fmt.Sprintf("coder (pid %d)", coder))
	u.ok("new", "api", consent)
	u.isStill("coder", coder)
	u.cannot("coder", "touch late")

	deleteState()
	u.ok("server", "stop")
	if alive(coder) {
		t.Error("server stop left it")
	}
}

func TestServerStopAsksWhenTheSupervisorCannotSayWhoIsAtWork(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	u.can("coder", "baton signal start")
	coder := u.show().Panes[0].PID
	asks := func(why string) {
		t.Helper()
		u.terminal(200, 24, "server", "stop").sees(why, "[y/N]").press(enter).exits(1)
	}

	u.crashSupervisor()
	asks("coder in api")
	supervisor := u.supervisorPID()
	u.suspend(supervisor)
	asks("the supervisor is stopped")
	u.must(errors.Join(syscall.Kill(supervisor, syscall.SIGKILL), os.Remove(ledger.File(u.paths))))
	u.eventually("the supervisor to die", func() bool { return !alive(supervisor) })
	asks("Still running outside any sandbox")
	if !alive(coder) {
		t.Error("it was ended all the same")
	}
}

func TestAKeptBinaryThatWasCutShortIsReplaced(t *testing.T) {
	u := newUser(t)
	u.upgradeTo("v1")
	var installed unix.Stat_t
	u.must(unix.Stat(u.installedBaton(), &installed))
	// A power cut can leave a new file with its date, and without its contents.
	kept, date := filepath.Join(u.paths.StateDir, "bin", "baton"), time.Unix(installed.Ctim.Unix())
	u.must(errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.WriteFile(kept, nil, 0o700), os.Chtimes(kept, date, date)))
	u.ok("ls")
	if info, err := os.Stat(kept); err != nil || info.Size() != installed.Size {
		t.Errorf("the hooks' binary is not whole: %v", err)
	}
}

func TestAnAgentThatNobodyKnowsIsNotTheOperator(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.ok("attach", "api", "coder", "--", "sh", "-c", untilFile("go")+"; baton file put web sneaked </dev/null 2>"+u.temp+"/said; sleep 999")
	u.crashSupervisor()
	u.must(os.Remove(ledger.File(u.paths)))
	u.ok("new", "web", consent)
	u.write("go", "")
	u.eventually("a refusal", func() bool { return strings.Contains(u.read("../tmp/said"), "lost track of this agent") })
}

func TestDeletedSocketsAreMadeAnew(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	coder, supervisor := u.show().Panes[0].PID, u.supervisorPID()
	for _, doomed := range []string{wire.ServerSocket(u.paths), u.paths.SocketDir(), wire.ServerSocket(u.paths)} {
		u.must(os.RemoveAll(doomed))
		u.can("coder", "baton turn api coder -- true")
		u.eventually("its keeper's socket", func() bool { return len(keeper.Sockets(u.paths)) == 1 })
	}
	if now := u.supervisorPID(); now != supervisor {
		t.Errorf("supervisor %d has taken the place of %d", now, supervisor)
	}

	u.crashSupervisor()
	u.must(os.RemoveAll(u.paths.SocketDir()))
	u.isStill("coder", coder)
}

func TestAKeeperWithNoSocketStillEndsItsProgramByDying(t *testing.T) {
	u := withSandbox(t, "coder")
	j, command, child := u.hold()
	sockets := keeper.Sockets(u.paths)
	if len(sockets) != 1 {
		t.Fatalf("the keepers' sockets are %q", sockets)
	}
	u.must(os.Remove(sockets[0]))
	u.must(syscall.Kill(keeperOf(command), syscall.SIGKILL))
	j.exits(125, "keeper was killed")
	u.awaitLine("")
	if alive(command) || alive(child) {
		t.Error("the turn has ended, and its processes have not")
	}
}

func TestASupervisorWhoseStateIsDeletedDoesNotComeBack(t *testing.T) {
	u := withSandbox(t)
	supervisor := u.supervisorPID()
	u.must(errors.Join(os.RemoveAll(u.paths.StateDir), os.RemoveAll(u.paths.SocketDir())))
	u.eventually("the supervisor to go", func() bool { return !alive(supervisor) })
	if _, err := os.Stat(u.paths.StateDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("its folder is back: %v", err)
	}
}

func TestAlertsDoNotRingAgainAfterARestart(t *testing.T) {
	u := withSandbox(t, "coder")
	u.alertsWith("")
	u.asks("api", "coder")
	u.shell("reviewer", "--mode", "read_only")
	u.can("reviewer", "baton signal start && baton signal permission 'fetch a page'")
	u.awaitAttention("coder", control.AttentionNeedsYou)
	u.awaitAttention("reviewer", control.AttentionNeedsYou)
	rung := func() int {
		return strings.Count(u.ok("log", "api", "--json"), fmt.Sprintf(`"kind":%q`, control.EventAlert))
	}

	for _, replace := range []func(){func() { u.ok("server", "restart") }, u.crashSupervisor} {
		replace()
		inherited := u.show().Alerts
		if len(inherited) != 2 {
			t.Fatalf("the alerts are %+v", inherited)
		}
		u.await("the new supervisor's own diagnosis", func(sb control.Sandbox) bool {
			return len(sb.Alerts) == 2 && fmt.Sprint(sb.Alerts) != fmt.Sprint(inherited)
		})
	}
	if got := rung(); got != 2 {
		t.Errorf("two alerts rang %d times", got)
	}
	u.ok("pane", "send", "api", "coder", "yes", "--enter")
	u.can("reviewer", "baton signal end")
	u.await("the alerts to go", func(sb control.Sandbox) bool { return len(sb.Alerts) == 0 })
	u.ok("server", "restart")
	if alerts := u.show().Alerts; len(alerts) > 0 {
		t.Errorf("%+v came back", alerts)
	}
}

func TestANewSupervisorShowsNothingBeforeASlowKeeperHasReported(t *testing.T) {
	u := withSandbox(t)
	u.pane("job", "echo up; cat")
	u.paneShows("job", "up")
	before := u.show().Panes[0]
	u.crashSupervisor()
	trace := u.traceNextSupervisor("--seccomp-bpf", "-e", "trace=recvmsg", "-e", "inject=recvmsg:delay_enter=200ms")
	if after := u.show().Panes[0]; after.PID != before.PID {
		t.Errorf("the pane was %+v, and is %+v", before, after)
	}
	u.ok("server", "stop", "--force")
	u.contains(trace(), "DELAYED")
}

func TestAnAgentWhoseGreetingWasLostStillGetsItsPrompt(t *testing.T) {
	u := withSandbox(t)
	u.env = append(u.env, loseGreeting+"=1")
	u.attachPromptable("coder", `echo "[$`+loseGreeting+`]" >"$1"`, "--mode", "read_write")
	u.contains(u.ok("prompt", "api", "coder", "task", "--wait"), answerTo("task"))
	u.awaitFile("task", "[1]\n")
}
