package e2e

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

func (u *user) supervisorPID() int {
	u.Helper()
	status, err := u.observer.ServerStatus(u.Context())
	u.must(err)
	return status.PID
}

func TestANewBinaryReplacesTheSupervisorAndEndsNobody(t *testing.T) {
	u := withSandbox(t, "planner")
	u.needGate()
	u.shell("coder")
	u.shell("tester")
	u.pane("log", `seq 500; printf '\033[31m%0130d\033[m\n'; i=0; while [ ! -e stop ]; do i=$((i+1)); echo "line $i"; done; echo $i >count; sleep 999`)
	u.pane("over", "echo last words")
	u.ok("pane", "wait", "api", "over")
	u.ok("pane", "open", "api", "still", "--", "sh", "-c", `seq 100; printf '%0130d\nready' 0; cat >typed`)
	u.paneShows("still", "ready")
	s := u.terminal(120, 36, "open", "api", "still").sees("ready")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	waiter := u.start("", "turn", "api", "planner", "--", "touch", "planned")
	u.awaitLine("coder", "planner")
	before, old, screen := u.show(), u.supervisorPID(), u.ok("pane", "read", "api", "still", "--history")

	newer := filepath.Join(u.temp, "baton")
	u.must(exec.Command("cp", filepath.Join(binDir, "baton"), newer).Run())
	restart := exec.Command(newer, "server", "restart")
	restart.Env = u.env
	u.must(restart.Run())
	if running, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", u.supervisorPID())); alive(old) || (running != newer && runtime.GOOS == "linux") {
		t.Errorf("the supervisor is %s, and the old one lives: %v", running, alive(old))
	}

	u.awaitLine("coder", "planner")
	u.cannot("tester", "echo x >f")
	u.can("coder", "echo x >f; touch stop")
	if after := u.show(); !slices.EqualFunc(before.Panes, after.Panes, func(a, b control.Pane) bool { return a.PID == b.PID || a.State == control.PaneExited }) {
		t.Errorf("before %+v\nafter %+v", before.Panes, after.Panes)
	}
	if now := u.ok("pane", "read", "api", "still", "--history"); now != screen {
		t.Errorf("the pane had\n%s\nand has\n%s", screen, now)
	}
	u.contains(u.ok("pane", "read", "api", "over"), "last words")
	last := u.pidIn("count")
	u.paneShows("log", fmt.Sprint("line ", last))
	lines := strings.Split(strings.TrimSpace(u.ok("pane", "read", "api", "log", "--history")), "\n")
	for i := 1; i <= min(last, len(lines)); i++ {
		if got, want := lines[len(lines)-i], fmt.Sprint("line ", last+1-i); got != want {
			t.Fatalf("output was lost in between: %q stands for %q", got, want)
		}
	}
	s.sees("ready", inPane).press("hello", enter)
	u.awaitFile("typed", "hello\n")
	u.ok("release", "api")
	waiter.exits(0)
	u.cannot("coder", "echo late >f")
	u.cannot("coder", "baton server restart")
}

func TestWhatIsTypedWhileNoSupervisorRunsArrivesInOrder(t *testing.T) {
	u := withSandbox(t)
	u.pane("notes", "echo up $((1+1)); cat >typed")
	s := u.terminal(120, 36, "open", "api", "notes").sees("up 2", inPane).press("before", enter)
	u.awaitFile("typed", "before\n")
	starting := flock.New(filepath.Join(u.paths.StateDir, "start.lock"))
	u.must(starting.Lock())
	u.crashSupervisor()
	s.sees("What you type goes to the pane").press("between", enter, leave).seesNo(inPane)
	u.must(starting.Unlock())
	s.seesNo("reconnecting").press(enter, "after", enter)
	u.awaitFile("typed", "before\nbetween\nafter\n")
}

func TestACommandOutlastsASupervisorThatIsStillDying(t *testing.T) {
	u := withSandbox(t)
	u.crashSupervisor()
	socket := wire.ServerSocket(u.paths)
	u.must(os.Remove(socket))
	dying, err := net.Listen("unix", socket)
	u.must(err)
	attach := u.start("", "attach", "api", "coder")
	conn, err := dying.Accept()
	u.must(err)
	u.must(errors.Join(dying.Close(), conn.Close()))
	attach.exits(0)
}

func TestRestartStartsASupervisorIfNoneRuns(t *testing.T) {
	u := newUser(t)
	u.ok("server", "restart")
	u.contains(u.ok("server", "status"), "running, pid")
}

// editLedger needs the supervisor to be down.
func (u *user) editLedger(statement string, args ...int) {
	u.Helper()
	db, err := sql.Open("sqlite", ledger.File(u.paths))
	u.must(err)
	defer db.Close()
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	_, err = db.Exec(statement, values...)
	u.must(err)
}

// reboot kills all of a user's processes at once, and empties what a reboot would.
func (u *user) reboot() {
	u.Helper()
	pids := []int{u.supervisorPID()}
	for _, pane := range u.show().Panes {
		if pane.State == control.PaneRunning {
			pids = append(pids, proc.Ancestors(pane.PID)[0])
		}
	}
	pids = proc.Freeze(func() []int { return append(slices.Clone(pids), proc.Descendants(pids...)...) })
	proc.Signal(pids, syscall.SIGKILL)
	u.eventually("every process to die", func() bool { return !slices.ContainsFunc(pids, alive) })
	for _, socket := range keeper.Sockets(u.paths) {
		u.must(os.Remove(socket))
	}
}

func TestAfterARebootAllIsBackAndNoReusedPidIsSignalled(t *testing.T) {
	u := withSandbox(t, "planner")
	u.shell("coder")
	u.shell("reviewer", "--mode", "read_only")
	u.turn("planner", "echo plan >plan")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.can("coder", "echo half >work")
	u.reboot()

	// It is stopped, so that even SIGCONT would show.
	bystander := exec.Command("sh", "-c", "kill -STOP $$; echo >woken")
	bystander.Dir = u.temp
	u.must(bystander.Start())
	u.editLedger("UPDATE programs SET keeper_pid = ?", bystander.Process.Pid)

	u.ok("ls")
	u.awaitLine("") // The interrupted turn lasts until its changes are recorded.
	sb := u.show()
	if len(sb.Agents) != 3 || sb.Agents[2].Mode != "read_only" || sb.State != control.SandboxRunning ||
		slices.ContainsFunc(sb.Panes, func(p control.Pane) bool { return p.State != control.PaneLost }) {
		t.Errorf("after the reboot: %+v", sb)
	}
	u.contains(u.ok("turns", "api"), "interrupted")
	u.contains(u.ok("diff", "api", "2"), "+half")
	u.ok("undo", "api", "1")
	u.ok("pane", "restart", "api", "reviewer")
	u.can("reviewer", "test ! -e plan")
	u.ok("stop", "api")

	u.must(bystander.Process.Signal(syscall.SIGTERM)) // It waits until the process runs again.
	u.must(bystander.Process.Signal(syscall.SIGCONT))
	if err := bystander.Wait(); err == nil || err.Error() != "signal: terminated" {
		t.Errorf("the bystander ended with %v", err)
	}
}

func TestASecondSupervisorLeavesTheClientToTheFirst(t *testing.T) {
	u := withSandbox(t)
	first := u.supervisorPID()
	if said := u.ok(wire.ServerArg, u.paths.Home, u.paths.ConfigFile, u.paths.StateDir); said != "" || u.supervisorPID() != first {
		t.Errorf("it said %q, and pid %d became %d", said, first, u.supervisorPID())
	}
}

func TestATurnKeepsItsChangesThroughASecondCrash(t *testing.T) {
	for name, lost := range map[string]string{"before its checkpoint": `after = ''`, "before that became the latest": `after = after`} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t, "coder")
			u.turn("coder", "echo work >f")
			u.crashSupervisor()
			u.editLedger(`UPDATE histories SET head = (SELECT before FROM turns); UPDATE turns SET ` + lost)
			var turns []control.TurnRecord
			u.must(json.Unmarshal([]byte(u.ok("turns", "api", "--json")), &turns))
			if len(turns) != 1 || turns[0].Files != 1 || !turns[0].Undoable {
				t.Errorf("the turns are %+v", turns)
			}
		})
	}
}
