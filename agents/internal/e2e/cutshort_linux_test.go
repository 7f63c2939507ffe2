package e2e

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestATurnThatIsReleasedMidPromptIsRevoked(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"go"}`, 0)
		f.ok("release", "api")
		f.lastTurn(control.OutcomeRevoked, "go")
		f.sends(f.end, `{}`, 0)

		for _, finishes := range []bool{false, true} {
			f.ok("give", "api", "coder")
			f.sends(f.start, `{}`, 0)
			want := control.OutcomeRevoked
			if finishes {
				f.sends(f.end, `{}`, 0)
				f.can("coder", "look idle")
				want = control.OutcomeOK
			}
			f.ok("release", "api")
			f.lastTurn(want, "")
		}

		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"own"}`, 0)
		f.can("coder", "baton release api")
		f.lastTurn(control.OutcomeOK, "own")
	}, "claude", "opencode")
}

// restartSupervisor returns once the new one has heard from the pane's keeper.
func (f fake) restartSupervisor() {
	f.ok("server", "restart")
	f.await("the pane to be adopted", func(sb control.Sandbox) bool { return sb.Panes[0].PID != 0 })
}

func TestAQuestionDoesNotOutliveItsTurn(t *testing.T) {
	t.Parallel()
	const (
		asks = `hook PermissionRequest {}; `
		// answer notes the first key that the question gets.
		answer = `stty -icanon; echo >$HOME/tmp/asking; key=$(head -c1); stty icanon; look idle; printf %s "$key" >$HOME/tmp/key`
	)
	for name, end := range map[string]func(fake){
		"released":  func(f fake) { f.ok("release", "api") },
		"detached":  func(f fake) { f.ok("detach", "api", "coder") },
		"read-only": func(f fake) { f.ok("attach", "api", "coder", "--mode", "read_only") },
		"restarted": func(f fake) { f.restartSupervisor(); f.ok("release", "api") },
	} {
		t.Run(name, func(t *testing.T) {
			f := withSandbox(t).fakeOf("claude")
			f.launch()
			f.can("coder", "look asking")
			f.sends(f.start, `{"prompt":"go"}`, 0)
			f.ok("pane", "send", "api", "coder", asks+answer, "--enter")
			f.awaitFile("../tmp/asking", "\n")
			end(f)
			f.awaitFile("../tmp/key", "\x1b")
			f.paneShows("coder", "its question was cancelled")
			f.lastTurn(control.OutcomeRevoked, "go")
		})
	}
	t.Run("asked before a restart", func(t *testing.T) {
		f := withSandbox(t).fakeOf("opencode") // Only its hooks say that opencode asks.
		f.launch()
		f.sends(f.start, `{}`, 0)
		f.ok("pane", "send", "api", "coder", "hook asked {}; "+answer, "--enter")
		f.awaitFile("../tmp/asking", "\n")
		f.restartSupervisor()
		f.ok("release", "api")
		f.awaitFile("../tmp/key", "\x1b")
	})
	t.Run("asked late", func(t *testing.T) {
		f := withSandbox(t).fakeOf("claude")
		f.launch()
		f.sends(f.start, `{}`, 0)
		f.ok("release", "api")
		f.ok("pane", "send", "api", "coder", "stty -icanon; "+asks+answer, "--enter")
		f.awaitFile("../tmp/key", "\x1b")
	})
}

func TestAnAgentThatQuitsMidPromptIsInterrupted(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"go"}`, 0)
		f.ok("pane", "send", "api", "coder", "exit 0", "--enter")
		f.awaitLine("")
		f.lastTurn(control.OutcomeInterrupted, "go")

		f.ok("pane", "restart", "api", "coder")
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"done"}`, 0)
		f.sends(f.end, `{}`, 0)
		f.ok("pane", "send", "api", "coder", "exit 0", "--enter")
		f.awaitLine("")
		f.lastTurn(control.OutcomeOK, "done")
	}, "claude")
}

func TestAFailureDuringACrashIsRecorded(t *testing.T) {
	t.Parallel()
	check := func(u *user) {
		u.shell("coder")
		script := "baton signal start go; echo >began; " + untilFile("go") + "; baton signal end --failed; exec tail"
		u.ok("pane", "send", "api", "coder", "--enter", script)
		u.awaitFile("began", "\n")
		pid := u.show().Panes[0].PID
		u.crashSupervisor()
		u.write("go", "")
		u.eventually("the end to be signalled", func() bool { return commandOf(pid) == "tail" })
		u.ok("ls")
		u.awaitLine("")
		u.lastTurn(control.OutcomeFailed, "go")
	}
	t.Run("local", func(t *testing.T) { check(withSandbox(t)) })
	t.Run("bwrap", func(t *testing.T) {
		u := withBwrap(t)
		u.begin()
		check(u.user)
	})
}

func commandOf(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSpace(string(name))
}

func TestAKilledCommandIsNotOKAlthoughItExits0(t *testing.T) {
	u := withSandbox(t, "coder")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "trap 'exit 0' TERM; echo $$ >pid; "+untilFile("never"))
	u.ok("kill", "api", strconv.Itoa(u.pidIn("pid")))
	j.exits(0)
	u.lastTurn(control.OutcomeInterrupted, "")
}

func TestAnMCPTurnThatIsCutShortIsNotOK(t *testing.T) {
	u := withSandbox(t, "coder")
	c := u.mcp("coder")
	c.does("write_file", writeA)
	u.ok("release", "api")
	u.lastTurn(control.OutcomeRevoked, "")

	go func() { _, _ = c.try(context.Background(), "execute", `{"command":"echo >began; sleep 999"}`) }()
	u.awaitFile("began", "\n")
	u.must(c.cmd.Process.Kill())
	u.awaitLine("")
	u.lastTurn(control.OutcomeInterrupted, "")
}

func TestARefusedWriteIsExplained(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder")
	u.can("coder", "true")
	const explained = "It can write only in its turn."
	s := u.terminal(80, 24).sees("prompt>").seesNo(explained).press(enter).sees(inPane)
	s.press("touch f" + enter).sees(explained + " Press ctrl+], then g to give it one.")
	u.paneShows("coder", "`baton give api coder`")
	s.press(leave).sees(explained + " Press g").press("g").seesNo(explained)
	u.awaitLine("coder")
	u.can("coder", "touch f")

	u.ok("attach", "api", "coder", "--mode", "read_only")
	u.cannot("coder", "touch f")
	s.sees("It is read-only. Press m").press("q").exits(0)
}
