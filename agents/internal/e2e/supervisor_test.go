package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
)

func (u *user) crashSupervisor() {
	u.Helper()
	status, err := u.observer.ServerStatus(context.Background())
	u.must(err)
	if status.PID <= 1 {
		u.Fatal("no supervisor is running")
	}
	u.must(syscall.Kill(status.PID, syscall.SIGKILL))
	u.eventually("the supervisor to die", func() bool { return !alive(status.PID) })
}

func TestStateSurvivesAStop(t *testing.T) {
	u := withSandbox(t, "coder", "gone")
	u.ok("attach", "api", "reviewer", "--mode", "read_only", "--", "sh", "-c", "echo up; sleep 999")
	u.ok("detach", "api", "gone")
	u.ok("turn", "api", "coder", "--", "true")
	before := u.show()

	u.ok("server", "stop")
	u.contains(u.ok("server", "status"), "not running")
	after := u.show()
	same := func(a, b control.Agent) bool { return a.Name == b.Name && a.Mode == b.Mode && a.State == b.State }
	if alive(before.Panes[0].PID) || !slices.EqualFunc(after.Agents, before.Agents, same) || after.State != control.SandboxRunning || after.Panes[0].State != control.PaneExited {
		t.Errorf("before %+v\nafter %+v", before, after)
	}
	u.ok("turn", "api", "coder", "--", "true")
	u.contains(u.ok("log", "api"), "ended turn 1", "ended turn 2")
	u.ok("pane", "restart", "api", "reviewer")
	u.paneShows("reviewer", "up\n")
}

func TestManyClientsStartOneSupervisor(t *testing.T) {
	u := newUser(t)
	var jobs []*job
	for i := range 12 {
		dir := filepath.Join(u.project, fmt.Sprint(i))
		u.must(os.Mkdir(dir, 0o755))
		jobs = append(jobs, u.start("", "new", fmt.Sprint("s", i), dir))
	}
	for _, j := range jobs {
		j.exits(0)
	}
	u.crashSupervisor()
	for i := range jobs {
		u.contains(u.ok("ls"), fmt.Sprint("s", i, " "))
	}
	if info, err := os.Stat(u.paths.SocketDir()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder: %v, %v", info.Mode(), err)
	}
}

func TestTurnsAndQueueSurviveACrash(t *testing.T) {
	u := withSandbox(t, "coder", "planner", "tester")
	jobs := []*job{u.start("", "turn", "api", "coder", "--", "sh", "-c", untilFile("go")+"; echo coder >>order")}
	u.awaitLine("coder")
	var queue []string
	for _, agent := range []string{"planner", "tester"} {
		jobs, queue = append(jobs, u.start("", "turn", "api", agent, "--", "sh", "-c", "echo $BATON_AGENT >>order")), append(queue, agent)
		u.awaitLine("coder", queue...)
	}
	u.crashSupervisor()
	if sb := u.show(); sb.Turn == nil || sb.Turn.Number != 1 || !slices.Equal(sb.Queue, queue) {
		t.Errorf("after the crash: %+v", sb)
	}
	u.write("go", "")
	for _, j := range jobs {
		j.exits(0)
	}
	u.awaitFile("order", "coder\nplanner\ntester\n")
}

func TestPanesSurviveACrash(t *testing.T) {
	u := withSandbox(t)
	u.pane("kept", `stty raw -echo; printf '\033[?2004hready'; cat >typed`)
	u.pane("ends", untilFile("go")+"; baton ls 2>refusal; echo last words; exit 5")
	u.pane("lost", "sleep 999")
	u.paneShows("kept", "ready")
	before := u.show().Panes

	u.crashSupervisor()
	u.must(syscall.Kill(proc.Ancestors(before[2].PID)[0], syscall.SIGKILL))
	u.write("go", "")
	u.eventually("a pane to end meanwhile", func() bool { return !alive(before[1].PID) })
	u.contains(u.read("refusal"), "cannot be started from inside a pane")

	u.ok("pane", "send", "api", "kept", "hi", "--paste")
	u.awaitFile("typed", "\x1b[200~hi\x1b[201~")
	u.contains(u.ok("pane", "wait", "api", "ends", "--json"), `"exit_code":5`)
	u.contains(u.ok("pane", "read", "api", "ends"), "last words")
	if after := u.show().Panes; after[0].PID != before[0].PID || after[2].State != control.PaneLost || alive(before[2].PID) {
		t.Errorf("before %+v\nafter %+v", before, after)
	}
}

func TestSupervisorKeepsNothingOfItsFirstClient(t *testing.T) {
	u := newUser(t)
	// The output ends only when every copy of descriptor 9 is closed.
	first := exec.Command("sh", "-c", `umask 077; baton new api `+consent+` 9>&1; umask 002; baton pane open api p -- sh -c umask; baton file put api f`)
	first.Dir, first.Env, first.WaitDelay = u.project, u.env, patience
	_, err := first.Output()
	u.must(err)
	u.paneShows("p", "002")
	u.contains(u.ok("file", "ls", "api", "-l"), "0664")
}

func TestASupervisorThatHangsIsNamed(t *testing.T) {
	u := withSandbox(t)
	status, err := u.observer.ServerStatus(t.Context())
	if u.must(err); status.PID <= 1 {
		t.Fatal("no supervisor is running")
	}
	frozen := proc.Freeze(func() []int { return []int{status.PID} })
	defer proc.Signal(frozen, syscall.SIGCONT)
	advice := fmt.Sprintf("kill -9 %d", status.PID)
	asked, doctor := u.start("", "server", "status"), u.start("", "doctor")
	asked.exits(1, "has not answered", advice)
	doctor.exits(1)
	u.contains(doctor.stdout.String(), advice)
}
