package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

var buildExamples = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binDir, filepath.Join(moduleRoot, "docs/examples")+"/...").CombinedOutput()
})

// An example is one of the manual's programs, at work on the project.
type example struct {
	*exec.Cmd
	user   *user
	output bytes.Buffer
}

func (u *user) example(name string, args ...string) *example {
	u.Helper()
	if out, err := buildExamples(); err != nil {
		u.Fatalf("go build: %v\n%s", err, out)
	}
	x := &example{Cmd: exec.Command(filepath.Join(binDir, name), append([]string{"."}, args...)...), user: u}
	x.Dir, x.Env, x.Stdout, x.Stderr = u.project, u.env, &x.output, &x.output
	u.must(x.Start())
	u.Cleanup(func() {
		_ = x.Process.Signal(syscall.SIGCONT)
		_ = x.Process.Signal(syscall.SIGINT)
		_ = x.Wait()
	})
	return x
}

func (x *example) exits(code int, saying ...string) {
	x.user.Helper()
	x.user.eventually("the program to end", func() bool { return !alive(x.Process.Pid) })
	if _ = x.Wait(); x.ProcessState.ExitCode() != code {
		x.user.Fatalf("the program exited %d, want %d\n%s", x.ProcessState.ExitCode(), code, &x.output)
	}
	x.user.contains(x.output.String(), saying...)
}

// awaitSaying repeats a command until it says something.
func (u *user) awaitSaying(part string, args ...string) (said string) {
	u.Helper()
	u.eventually(fmt.Sprintf("baton %q to say %q", args, part), func() bool {
		out, _ := u.command(args...).CombinedOutput()
		said = string(out)
		return strings.Contains(said, part)
	})
	return said
}

// stuck starts the example whose coder hangs, and returns once the writer waits behind that.
func (u *user) stuck() *example {
	u.Helper()
	x := u.example("stuck")
	u.awaitSaying(`"queue":["writer"]`, "show", "ext:greeting", "--json")
	u.awaitSaying("  cat ", "ps", "ext:greeting")
	return x
}

func TestAProgramsStuckCoderIsFoundExplainedAndFreed(t *testing.T) {
	u := newUser(t)
	s := u.terminal(120, 36).sees("New sandbox").insist(escape, "New sandbox")
	program := u.example("stuck")
	s.sees("ext:greeting", "◆ coder", "#1 writer Write the README.", "acquire waits for the turn", "run     execute: mkfifo", "began turn 1").aligned()
	s.resize(80, 24).sees("The calls of stuck", "acquire waits for the turn").aligned()

	s.press("o").sees(inPane).press("echo in-${PWD##*/}", enter).sees("in-project").press(leave)
	s.press("p").sees("(program)", "cat ").press(escape)
	s.press("w").sees("coder › cat is waiting to open the pipe", "Waiting behind it: writer", "Release the turn")
	s.press("e").sees("End coder's turn now?").press("y")
	program.exits(0, "Freed: the operator released the turn of coder.", "Finished.")
	u.holds("greeting.txt", "hello\n")
	u.holds("README.txt", "It greets.\n")

	s.press(escape).sees("Its program has ended.")
	u.ok("pane", "send", "ext:greeting", "shell", "exit", "--enter")
	s.sees("Agents share one checkout").press("q").exits(0)
}

// A workbench enters a new pane once its watch has reached the revision that followed the pane's opening.
func TestAProgramsRevisionGrowsWithItsPanes(t *testing.T) {
	u := newUser(t)
	program := u.stuck()
	revisions := func() (shown, listed int) {
		sb, err := u.observer.Show(u.Context(), "ext:greeting")
		u.must(err)
		return sb.Revision, u.list()[0].Revision
	}
	shownBefore, listedBefore := revisions()
	u.ok("pane", "open", "ext:greeting", "mine", "--", "cat")
	if shown, listed := revisions(); shown <= shownBefore || listed <= listedBefore {
		t.Errorf("the revision went from %d to %d, and in the list from %d to %d", shownBefore, shown, listedBefore, listed)
	}
	u.ok("pane", "close", "ext:greeting", "mine")
	u.ok("release", "ext:greeting", "--force")
	program.exits(0, "Finished.")
}

func TestAStoppedProgramIsUnknownAndNeverFree(t *testing.T) {
	u := newUser(t)
	program := u.stuck()
	pid := fmt.Sprint(program.Process.Pid)
	s := u.terminal(120, 36, "open", "ext:greeting").sees("◆ coder")
	u.must(program.Process.Signal(syscall.SIGSTOP))
	if listed := u.awaitSaying("unknown", "ls"); strings.Contains(listed, "free") {
		t.Errorf("it is listed as:\n%s", listed)
	}
	u.contains(u.ok("why", "ext:greeting"), "does not answer", "stuck is stopped", "baton kill ext:greeting "+pid+" --continue")
	u.start("", "detach", "ext:greeting", "coder").exits(1, "does not answer")
	s.sees("no answer", "? Unknown.")

	u.ok("kill", "ext:greeting", pid, "--continue")
	s.sees("◆ coder")
	u.contains(u.awaitSaying("CALL OF", "show", "ext:greeting"), "stuck (pid "+pid+")", "held by coder")
	u.start("", "turn", "ext:greeting", "coder", "--", "true").exits(125, "another program owns it")
	u.ok("detach", "ext:greeting", "coder")
	program.exits(1, "the operator detached coder")
	u.holds("README.txt", "It greets.\n")
}

func TestKillingAProgramsSandboxAsksFirst(t *testing.T) {
	u := newUser(t)
	program := u.stuck()
	u.ok("pane", "open", "ext:greeting", "shell")
	u.terminal(200, 24, "stop", "ext:greeting").sees("The files in ", "project stay.", "Kill ext:greeting? [y/N]").press(enter).exits(1)
	u.contains(u.ok("ls"), "ext:greeting")
	s := u.terminal(120, 36, "open", "ext:greeting").sees("◆ coder")
	s.press("s").sees("Kill ext:greeting?", "goes on running", "stay.").press("y").seesNo("◆ coder")
	program.exits(1, "the operator killed the sandbox")
	u.eventually("its pane to go too", func() bool { return len(u.list()) == 0 })
}

func TestTheSupervisorWaitsForAProgramOnItsFolderUntilThatDies(t *testing.T) {
	u := withSandbox(t, "tester")
	program := u.stuck()
	holder := fmt.Sprintf("coder in workspace greeting (pid %d)", program.Process.Pid)
	u.contains(u.ok("show", "api"), "held by "+holder)
	turn := u.start("", "turn", "api", "tester", "--", "sh", "-c", "echo ok > tested")
	u.await("the wait", func(sb control.Sandbox) bool { return sb.Elsewhere != nil && len(sb.Queue) == 1 })
	u.contains(u.ok("why", "api"), "tester has waited", holder)
	s := u.terminal(120, 36, "open", "api").sees("◈ coder in workspace", "#1 tester")
	if u.read("tested") != "" {
		t.Fatal("it has written past the program's turn")
	}

	u.must(program.Process.Kill())
	turn.exits(0, "waiting for "+holder)
	s.sees("The turn is free.")
	u.holds("tested", "ok\n")
	for _, sb := range u.list() { // The dead program's command still runs.
		u.ok("stop", sb.Name)
	}
}

func TestAProgramWaitsForTheSupervisorsTurnThroughItsCrash(t *testing.T) {
	u := withSandbox(t, "tester")
	first := u.start("", "turn", "api", "tester", "--", "sh", "-c", untilFile(filepath.Join(u.temp, "go")))
	u.awaitLine("tester")
	program := u.example("stuck")
	u.awaitSaying("held by tester in workspace api", "show", "ext:greeting")
	u.awaitSaying(`"queue":["coder"]`, "show", "ext:greeting", "--json")
	u.ok("server", "restart")
	second := u.start("", "turn", "api", "tester", "--", "touch", "second")
	u.awaitLine("tester", "tester")
	if log := u.ok("log", "ext:greeting"); strings.Contains(log, "began turn") {
		t.Fatalf("the program went ahead while no supervisor ran:\n%s", log)
	}

	u.write("../tmp/go", "")
	first.exits(0)
	u.awaitSaying("  cat ", "ps", "ext:greeting")
	u.ok("release", "ext:greeting", "--force")
	second.exits(0)
	program.exits(0, "Finished.")
	turns := u.turns()
	if i := slices.IndexFunc(turns, func(r control.TurnRecord) bool { return r.Command == "touch second" }); i < 0 || turns[i].Files != 1 {
		t.Errorf("the program's work counts as the next turn's: %+v", turns)
	}
}

func TestAProgramThatRunsInATurnDoesNotWaitForIt(t *testing.T) {
	u := withSandbox(t, "tester")
	_, err := buildExamples()
	u.must(err)
	turn := u.start("", "turn", "api", "tester", "--", "stuck", ".")
	u.awaitSaying("  cat ", "ps", "ext:greeting")
	u.ok("release", "ext:greeting", "--force")
	u.contains(turn.exits(0), "Finished.")
}
