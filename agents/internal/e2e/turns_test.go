package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
)

func (u *user) git(args ...string) string {
	u.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = u.project, u.env
	out, err := cmd.CombinedOutput()
	u.must(err)
	return string(out)
}

func (u *user) needSubreaper() {
	if runtime.GOOS != "linux" {
		u.Skip(proc.Limits)
	}
}

func TestFortyTurnsCountToFortyInArrivalOrder(t *testing.T) {
	agents := []string{"ant", "bee", "cat", "dog"}
	u := withSandbox(t, agents...)
	u.need("git")
	u.git("init", "-q")
	u.write("count", "0\n")
	workbench := u.terminal(120, 36).sees("dog")

	u.ok("take", "api")
	var jobs []*job
	var line, order []string
	for i := range 40 {
		script := fmt.Sprintf(`n=$(cat count); echo %d >>order; echo $((n+1)) >count`, i)
		jobs = append(jobs, u.start("", "turn", "api", agents[i%4], "--", "sh", "-c", script))
		line, order = append(line, agents[i%4]), append(order, strconv.Itoa(i))
		u.awaitLine(control.Operator, line...)
	}
	workbench.sees("40 waiting", "+40", "◆ operator", "next 0:")
	u.ok("release", "api")
	for _, j := range jobs {
		j.exits(0, "waiting for operator")
	}
	if u.read("count") != "40\n" || !slices.Equal(strings.Fields(u.read("order")), order) {
		t.Errorf("count %q, order %q", u.read("count"), u.read("order"))
	}
	workbench.sees("ended turn 41", "The turn is free").press("q").exits(0)
	if status := u.git("status", "--porcelain", "--ignored"); status != "?? count\n?? order\n" {
		t.Errorf("git status:\n%s", status)
	}
}

func TestTurnHasTheCallersStreamsEnvironmentAndExitCode(t *testing.T) {
	u := withSandbox(t, "coder")
	root := u.project
	u.project, u.env = u.temp, append(u.env, "SECRET=hunter2\xff")
	script := `cat; printf '|%s' "$SECRET" "$1" "$PWD" "$BATON_AGENT"; echo oops >&2; exit 7`
	if out := u.start("in", "turn", "api", "coder", "--", "sh", "-c", script, "-", "$HOME *\xfe").exits(7, "oops"); out != "in|hunter2\xff|$HOME *\xfe|"+root+"|coder" {
		t.Errorf("got %q", out)
	}
	u.ok("pane", "open", "api", "p", "--", "cat")
	u.must(filepath.WalkDir(u.paths.Home, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "hunter2") {
			t.Errorf("%s holds the environment", path)
		}
		return err
	}))
}

func TestHolderThatDiesFreesTheTurn(t *testing.T) {
	for name, c := range map[string]struct {
		kill func(client, command int) error
		code int
		log  string
	}{
		"SIGKILL":         {func(client, _ int) error { return syscall.Kill(client, syscall.SIGKILL) }, -1, "asked for it died"},
		"SIGTERM":         {func(client, _ int) error { return syscall.Kill(client, syscall.SIGTERM) }, 143, "told to exit"},
		"SIGINT":          {func(client, _ int) error { return syscall.Kill(client, syscall.SIGINT) }, 130, "interrupted"},
		"CtrlC":           {func(client, _ int) error { return syscall.Kill(-client, syscall.SIGINT) }, 130, "interrupted"},
		"SIGKILLOnKeeper": {func(_, command int) error { return syscall.Kill(proc.Ancestors(command)[0], syscall.SIGKILL) }, 125, "keeper was killed"},
		"SIGKILLOnGroup":  {func(client, _ int) error { return syscall.Kill(-client, syscall.SIGKILL) }, -1, "keeper was killed"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t, "coder", "planner")
			u.needSubreaper()
			holder, command, child := u.hold()
			waiter := u.start("", "turn", "api", "planner", "--", "true")
			u.awaitLine("coder", "planner")
			u.must(c.kill(holder.Process.Pid, command))
			waiter.exits(0)
			if alive(command) || alive(child) {
				t.Error("the next turn began while the last one's processes were alive")
			}
			holder.exits(c.code)
			u.contains(u.ok("log", "api"), c.log)
		})
	}
}

func TestWaiterThatLeavesFreesItsPlace(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.ok("give", "api", "coder")
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		waiter := u.start("", "turn", "api", "planner", "--", "touch", "ran")
		u.awaitLine("coder", "planner")
		u.must(waiter.Process.Signal(signal))
		waiter.exits(code)
		u.awaitLine("coder")
	}
	taker := u.start("", "take", "api")
	u.awaitLine("coder", control.Operator)
	u.must(taker.Process.Kill())
	taker.exits(-1)
	u.awaitLine("coder")

	u.start("", "turn", "api", "planner", "--wait", "50ms", "--", "touch", "ran").exits(124, "coder still held the turn")
	u.start("", "turn", "api", "planner", "--wait", "0", "--", "touch", "ran").exits(124)
	u.ok("give", "api", "planner")
	u.ok("release", "api", "--waiting", "planner")
	u.ok("release", "api")
	u.ok("turn", "api", "planner", "--wait", "0", "--", "test", "!", "-e", "ran")
}

func TestTurnAtATerminal(t *testing.T) {
	u := withSandbox(t, "coder")
	s := u.terminal(80, 24, "turn", "api", "coder", "--", "sh", "-c", `read word; trap 'echo caught' INT; sh -c "echo got $word; exec sleep 999"; echo ready; read word; exit 3`)
	s.press("hello", enter).sees("got hello")
	s.press(ctrlC).sees("caught", "ready")
	u.awaitLine("coder") // A command that handles Ctrl-C keeps its turn.
	s.press(enter).exits(3)
}

func TestTimeoutEndsTheCommand(t *testing.T) {
	u := withSandbox(t, "coder")
	u.start("", "turn", "api", "coder", "--timeout", "100ms", "--", "sh", "-c", "trap '' TERM HUP; sleep 999").exits(124, "longer than 100ms")
	u.start("", "exec", "api", "--timeout", "100ms", "--", "sleep", "999").exits(124)
}

func TestSurvivorDoesNotKeepTheTurn(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needSubreaper()
	u.ok("turn", "api", "coder", "--", "sh", "-c", "sleep 9999 >/dev/null 2>&1 & echo $! >survivor")
	survivor := u.pidIn("survivor")
	if u.show().Turn != nil || !alive(survivor) {
		t.Error("the turn is still held, or the survivor is dead")
	}
	u.contains(u.ok("log", "api"), "left processes running", fmt.Sprint(": pid ", survivor))
	if u.ok("stop", "api"); alive(survivor) {
		t.Error("it survived the stop")
	}
}

func TestOperatorEndsATurn(t *testing.T) {
	for line, reason := range map[string]string{
		"release api --force": "released by force", "detach api coder": "coder was detached", "attach api coder --mode read_only": "coder is now read_only",
	} {
		t.Run(strings.Fields(line)[0], func(t *testing.T) {
			u := withSandbox(t, "coder")
			holder, command, _ := u.hold()
			u.start("", "release", "api").exits(1, "still running", "--force")
			if u.ok(strings.Fields(line)...); alive(command) || u.show().Turn != nil {
				t.Error("it returned while the holder could still write")
			}
			holder.exits(125, reason)
		})
	}
}

func TestWhatAnAgentMayDo(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	as := func(line string) *job {
		return u.start("", append([]string{"turn", "api", "coder", "--", "env", "-u", "BATON_AGENT", "baton"}, strings.Fields(line)...)...)
	}
	u.contains(as("turn api coder -- baton show api").exits(0), "1, held by coder")
	u.contains(as("show api").exits(0), "2, held by coder")
	for line, code := range map[string]int{
		"turn api planner -- true": 125, "exec api -- true": 125, "attach api other": 1, "give api coder": 1, "take api": 1, "stop api": 1,
		"file put api a": 1, "pane open api p": 1, "server stop": 1, "rm api --force": 1,
	} {
		as(line).exits(code, "only the operator")
	}
	u.contains(u.ok("log", "api"), "refused (an agent): take the turn")
}

func TestGivenTurnEndsWithTheAgentsProgram(t *testing.T) {
	u := withSandbox(t, "planner")
	u.ok("attach", "api", "coder", "--", "sh")
	u.ok("give", "api", "coder")
	u.ok("pane", "send", "api", "coder", "baton turn api coder -- touch joined && baton release api", "--enter")
	u.awaitLine("")

	u.ok("give", "api", "planner")
	u.ok("give", "api", "coder")
	u.ok("pane", "send", "api", "coder", "baton release api", "--enter")
	u.ok("pane", "wait", "api", "coder", "--text", "only the operator can release the turn of planner")
	u.ok("release", "api")
	u.awaitLine("coder")
	u.ok("pane", "send", "api", "coder", "exit 0", "--enter")
	u.awaitLine("")
	u.contains(u.ok("log", "api"), "ended turn 3", "its program ended")
}

func TestTakeNowPausesTheHolder(t *testing.T) {
	u := withSandbox(t, "coder")
	u.need("ps")
	holder := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo $$ >command; "+untilFile("go")+"; echo coder >>order")
	command := u.pidIn("command")
	u.ok("take", "api", "--now")
	u.eventually("the holder to stop", func() bool {
		state, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(command)).Output()
		// A shell that was stopped in vfork shows as D.
		return strings.ContainsAny(string(state), "TD")
	})
	if sb := u.show(); sb.Turn.Holder != control.Operator || sb.Paused.Number != 1 || sb.Agents[0].State != control.AgentPaused {
		t.Errorf("got %+v", sb)
	}
	u.ok("exec", "api", "--", "sh", "-c", "touch go; echo operator >>order")
	u.ok("release", "api")
	holder.exits(0)
	u.awaitFile("order", "operator\ncoder\n")
}

func TestAgentDoesNotWaitForItsOwnGivenTurn(t *testing.T) {
	u := withSandbox(t)
	u.ok("take", "api")
	u.ok("attach", "api", "coder", "--", "sh")
	u.ok("give", "api", "coder")
	u.ok("pane", "send", "api", "coder", "baton turn api coder -- sh -c 'echo ran >out'", "--enter")
	u.awaitLine(control.Operator, "coder", "coder")
	u.ok("release", "api")
	u.awaitFile("out", "ran\n")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
}

func TestEndedCommandCleansUpAndTheTerminalIsRestored(t *testing.T) {
	u := withSandbox(t, "coder")
	u.write("command", `trap 'echo done >cleaned; exit 1' TERM; stty raw -echo; echo ready; sleep 999 & wait`)
	u.pane("p", `stty -g >before; baton turn api coder -- sh command; stty -g >after`)
	u.paneShows("p", "ready")
	u.ok("release", "api", "--force")
	u.ok("pane", "wait", "api", "p")
	if u.read("cleaned") != "done\n" || u.read("before") != u.read("after") {
		t.Errorf("cleaned %q; the terminal was %q and is %q", u.read("cleaned"), u.read("before"), u.read("after"))
	}
}

func TestCtrlCEndsAPausedTurn(t *testing.T) {
	u := withSandbox(t, "coder")
	holder, _, _ := u.hold()
	u.ok("take", "api", "--now")
	u.must(syscall.Kill(-holder.Process.Pid, syscall.SIGINT))
	if _ = holder.Wait(); holder.ProcessState.Success() || u.show().Paused != nil {
		t.Errorf("exit %v, paused %+v", holder.ProcessState, u.show().Paused)
	}
}

// BenchmarkTurn times the whole of `baton turn api coder -- true` on an empty folder.
func BenchmarkTurn(b *testing.B) {
	u := withSandbox(b, "coder")
	var times []time.Duration
	for b.Loop() {
		began := time.Now()
		u.must(u.command("turn", "api", "coder", "--", "true").Run())
		times = append(times, time.Since(began))
	}
	reportSpread(b, times)
}

// BenchmarkHandOver reports the time from asking the supervisor to release a turn
// until the waiter's command has written its first byte.
func BenchmarkHandOver(b *testing.B) {
	u := withSandbox(b, "coder")
	var times []time.Duration
	for b.Loop() {
		u.ok("take", "api")
		waiter := u.command("turn", "api", "coder", "--", "echo")
		output, err := waiter.StdoutPipe()
		u.must(err)
		u.must(waiter.Start())
		u.awaitLine(control.Operator, "coder")
		time.Sleep(20 * time.Millisecond) // A real waiter's keeper has long been up.

		released := make(chan error)
		began := time.Now()
		go func() {
			_, err := u.observer.Release(context.Background(), "api", control.ReleaseOptions{})
			released <- err
		}()
		_, err = output.Read(make([]byte, 1))
		times = append(times, time.Since(began))
		u.must(err)
		u.must(<-released)
		u.must(waiter.Wait())
	}
	b.ReportMetric(0, "ns/op")
	reportSpread(b, times)
}

func reportSpread(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(times[len(times)*95/100].Seconds()*1e3, "p95-ms")
}
