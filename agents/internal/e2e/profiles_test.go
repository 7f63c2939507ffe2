package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

// A fake is a shell that is launched as a CLI would be. It is typed the events that
// the real one was seen to send, and sends them through the real hook.
type fake struct {
	*user
	base, start, tool, end string
}

var fakes = []fake{
	{base: "claude", start: "UserPromptSubmit", tool: "PreToolUse", end: "Stop"},
	{base: "codex", start: "UserPromptSubmit", tool: "PreToolUse", end: "Stop"},
	{base: "gemini", start: "BeforeAgent", tool: "BeforeTool", end: "AfterAgent"},
	{base: "opencode", start: "prompt", tool: "tool", end: "finished"},
}

// fakeOf returns the user's fake of one CLI, which is yet to be launched.
func (u *user) fakeOf(base string) fake {
	f := fakes[slices.IndexFunc(fakes, func(f fake) bool { return f.base == base })]
	f.user = u
	return f
}

func eachFake(t *testing.T, test func(f fake), bases ...string) {
	t.Parallel()
	for _, f := range fakes {
		if len(bases) == 0 || slices.Contains(bases, f.base) {
			t.Run(f.base, func(t *testing.T) {
				f.user = withSandbox(t)
				f.launch()
				test(f)
			})
		}
	}
}

func (f fake) program() string {
	path, err := filepath.Abs("testdata/fake-cli")
	f.must(err)
	return path
}

func (f fake) launch() {
	f.Helper()
	f.ok("attach", "api", "coder", "--profile", f.base, "--", f.program(), f.base)
	f.paneShows("coder", "prompt>")
}

// sends runs a hook to its end, and checks its exit code.
func (f fake) sends(event, payload string, exitCode int) {
	f.Helper()
	f.can("coder", fmt.Sprintf("hook %s '%s'; [ $? = %d ]", event, payload, exitCode))
}

// queues leaves a start hook waiting behind the operator. Its exit code goes in "exit".
func (f fake) queues() {
	f.Helper()
	f.ok("take", "api")
	f.can("coder", fmt.Sprintf(`(hook %s '{"prompt":"go"}'; echo $? >$HOME/tmp/exit) & :`, f.start))
	f.awaitLine(control.Operator, "coder")
}

func (f fake) says(text string) {
	f.Helper()
	f.contains(f.read("../tmp/said"), text)
}

// lastTurn checks the record of the latest turn.
func (u *user) lastTurn(outcome control.Outcome, prompt string) {
	u.Helper()
	turns, err := u.observer.Turns(context.Background(), "api", control.TurnsOptions{Last: 1})
	u.must(err)
	if len(turns) != 1 || turns[0].Outcome != outcome || turns[0].Prompt != prompt {
		u.Errorf("the last turn is %+v, want %q, %s", turns, prompt, outcome)
	}
}

// runTask runs an agent's profile headless in the pane "task".
func (u *user) runTask(agent, task string) (exitCode int) {
	u.Helper()
	ctx := context.Background()
	_, err := u.observer.OpenPane(ctx, "api", "task", control.OpenPaneOptions{Agent: agent, Task: task, MayRead: true, Launch: control.Launch{Env: u.env}})
	u.must(err)
	pane, err := u.observer.WaitPane(ctx, "api", "task", control.WaitPaneOptions{Timeout: patience})
	u.must(err)
	return *pane.ExitCode
}

func TestHooksTakeAndReleaseTheTurn(t *testing.T) {
	eachFake(t, func(f fake) {
		f.needGate()
		f.sends(f.end, `{}`, 0) // A stray one.
		f.cannot("coder", "echo >early")
		f.queues()
		f.sends(f.end, `{}`, 0) // It does not cost the place in line.
		f.ok("release", "api")
		f.awaitFile("../tmp/exit", "0\n")
		f.sends(f.start, `{}`, 0) // A repeated one.
		f.says(`You are agent \"coder\" in the baton sandbox \"api\", in read_write mode`)
		f.can("coder", "echo mine >f")
		f.sends(f.end, `{}`, 0)
		f.sends(f.end, `{}`, 0)
		f.awaitLine("")
		f.lastTurn(control.OutcomeOK, "go")
		f.cannot("coder", "echo late >f")
		f.holds("f", "mine\n")

		f.sends(f.tool, `{"tool_name":"Write"}`, 0) // Work that began with no prompt.
		f.awaitLine("coder")
	})
}

func TestAnEndForAnotherTurnIsIgnored(t *testing.T) {
	eachFake(t, func(f fake) {
		id := map[string]string{"claude": "prompt_id", "codex": "turn_id"}[f.base]
		f.sends(f.start, `{"`+id+`":"new"}`, 0)
		f.sends(f.end, `{"`+id+`":"old"}`, 0)
		f.awaitLine("coder")
		f.sends(f.end, `{"`+id+`":"new"}`, 0)
		f.awaitLine("")
	}, "claude", "codex")
}

func TestErrorsAndInterruptsEndTheTurn(t *testing.T) {
	ends := map[string]map[string]control.Outcome{
		"claude":   {"StopFailure": control.OutcomeFailed},
		"codex":    {"Interrupt": control.OutcomeInterrupted},
		"opencode": {"failed": control.OutcomeFailed, "interrupted": control.OutcomeInterrupted},
	}
	eachFake(t, func(f fake) {
		for event, outcome := range ends[f.base] {
			f.sends(f.start, `{"prompt":"go"}`, 0)
			f.sends(event, `{}`, 0)
			f.awaitLine("")
			f.lastTurn(outcome, "go")
		}
	}, "claude", "codex", "opencode")
}

func TestAnAgentThatGoesIdleWithNoEndLosesTheTurn(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"go"}`, 0)
		f.can("coder", "look asking; sleep 2") // Longer than an idle agent keeps its turn.
		f.awaitLine("coder")
		f.can("coder", "look idle")
		f.awaitLine("")
		f.lastTurn(control.OutcomeInterrupted, "go")
	}, "claude", "codex", "gemini")
}

func TestAnEndWaitsForTheUsersOwnHooks(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.sends(f.start, `{"prompt":"first"}`, 0)
		f.sends(f.end, `{}`, 0)
		f.can("coder", "echo formatted >f")
		f.awaitLine("coder")

		// A prompt that was typed ahead follows with no idleness between, and must not jump the line.
		f.ok("attach", "api", "other")
		other := f.user.start("", "turn", "api", "other", "--", "true")
		f.awaitLine("coder", "other")
		f.sends(f.start, `{"prompt":"second"}`, 0)
		other.exits(0)
		f.sends(f.end, `{}`, 0)
		f.can("coder", "look idle")
		f.awaitLine("")
		f.lastTurn(control.OutcomeOK, "second")
	}, "claude", "codex", "gemini")
}

func TestACancelledPromptLeavesTheLine(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", "look busy")
		f.queues()
		if f.base == "gemini" { // It leaves its hook waiting.
			f.can("coder", "look idle")
		} else {
			f.must(syscall.Kill(f.pidIn("../tmp/hook"), syscall.SIGTERM))
		}
		f.awaitLine(control.Operator)
	}, "claude", "codex", "gemini")
}

func TestAPromptThatCannotHaveTheTurnIsRefused(t *testing.T) {
	eachFake(t, func(f fake) {
		for _, malformed := range []string{``, `{"prompt":`, `null`, `{"prompt":1}`} {
			f.sends(f.start, malformed, 2)
			f.says("malformed JSON")
		}
		f.contains(f.ok("log", "api"), "malformed JSON")
		f.sends(f.start, `{}`, 0)
		f.sends(f.end, `}`, 1)
		f.awaitLine("")

		f.ok("take", "api")
		f.can("coder", "export BATON_PROMPT_WAIT=200ms")
		f.sends(f.start, `{}`, 2)
		f.says("did not come within 200ms")
		f.awaitLine(control.Operator)

		f.can("coder", "unset BATON_PROMPT_WAIT")
		f.ok("detach", "api", "coder")
		f.sends(f.start, `{}`, 2)
		f.says("baton refused the prompt")
		f.sends(f.tool, `{}`, 2)
		f.sends(f.end, `{}`, 0)
		f.sends("Unheard", `{}`, 1)
	}, "claude", "gemini")
}

func TestAPromptIsRefusedWithNoSupervisor(t *testing.T) {
	eachFake(t, func(f fake) {
		f.can("coder", fmt.Sprintf("(%s; hook Stop {}; end=$?; hook %s {}; echo $end $? >$HOME/tmp/exit) & :", untilFile("go"), f.start))
		f.crashSupervisor()
		f.write("go", "")
		f.awaitFile("../tmp/exit", "0 2\n")
		f.says("the supervisor is not running")
		f.ok("ls")
		f.sends(f.start, `{}`, 0)
	}, "claude")
}

func TestAnAgentMadeReadOnlyIsToldAndKeepsItsReadingTools(t *testing.T) {
	tools := map[string][2]string{
		"claude": {"Read", "Bash"}, "codex": {"mcp__baton__read_file", "Bash"}, "gemini": {"read_file", "run_shell_command"}, "opencode": {"read", "bash"},
	}
	eachFake(t, func(f fake) {
		f.needGate()
		reading, shell := `{"tool_name":"`+tools[f.base][0]+`"}`, `{"tool_name":"`+tools[f.base][1]+`"}`
		f.ok("take", "api")
		f.ok("attach", "api", "coder", "--mode", "read_only")
		f.sends(f.start, `{}`, 0)
		f.says("read_only mode")
		f.sends(f.tool, reading, 0)
		f.sends(f.tool, shell, 2)
		f.says("are read-only")
		f.ok("attach", "api", "coder", "--allow-shell")
		f.sends(f.tool, shell, 0)
		f.sends(f.tool, `{"tool_name":"mcp__theirs__delete"}`, 2)
	})
}

func TestARestartResumesTheConversationOrSaysThatItIsGone(t *testing.T) {
	eachFake(t, func(f fake) {
		f.sends("SessionStart", `{"session_id":"c0ffee"}`, 0)
		f.ok("pane", "restart", "api", "coder")
		f.can("coder", `! grep -q c0ffee $HOME/tmp/args`)
		f.contains(f.ok("log", "api"), `claude has no saved conversation "c0ffee"`)

		f.must(os.MkdirAll(filepath.Join(f.project, "../.claude/projects/p"), 0o700))
		f.write("../.claude/projects/p/c0ffee.jsonl", "")
		f.ok("pane", "restart", "api", "coder")
		f.can("coder", `grep -q -e '--resume c0ffee' $HOME/tmp/args`)
	}, "claude")
}

func TestATaskFailsIfItsPromptWasRefused(t *testing.T) {
	u := withSandbox(t)
	program := fake{user: u}.program()
	u.write("../home/config.toml", fmt.Sprintf(`
profiles.fake = { base = "claude", command = [%q, "claude"] }
profiles.plain = { headless = ["sh", "-c", "echo \"$0\" >f", "{task}"] }`, program))
	for _, name := range []string{"fake", "plain"} {
		_, err := u.observer.Attach(u.Context(), "api", name, control.AttachOptions{Profile: name})
		u.must(err)
	}
	if code := u.runTask("fake", "hook UserPromptSubmit {} && echo mine >f; hook Stop {}"); code != 0 {
		t.Errorf("a good task exited %d", code)
	}
	u.holds("f", "mine\n")
	if code := u.runTask("fake", "hook UserPromptSubmit {; exit 0"); code == 0 {
		t.Error("a refused task exited 0")
	}
	u.paneShows("task", "baton refused the prompt")
	u.runTask("plain", "it's $(one) word")
	u.holds("f", "it's $(one) word\n")
}

// BenchmarkPrompt reports what baton adds to a prompt when the lock is free: the
// start hook as Claude Code runs it, from the start of its shell to its exit.
func BenchmarkPrompt(b *testing.B) {
	f := withSandbox(b).fakeOf("claude")
	f.need("bash")
	f.launch()
	var times []time.Duration
	for b.Loop() {
		f.can("coder", "time_hook UserPromptSubmit >$HOME/tmp/took && hook Stop {}")
		took, err := time.ParseDuration(strings.TrimSpace(f.read("../tmp/took")))
		f.must(err)
		times = append(times, took)
		f.awaitLine("")
	}
	b.ReportMetric(0, "ns/op")
	reportSpread(b, times)
}
