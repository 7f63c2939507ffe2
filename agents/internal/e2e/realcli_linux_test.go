package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
	"github.com/baton/baton/agents/internal/process/proc"
)

// TestRealCLIs drives the real agent CLIs, in their own interfaces, against the scripted model.
func TestRealCLIs(t *testing.T) {
	if !isolate(t) {
		return
	}
	for _, cli := range realCLIs {
		// Starting a CLI takes most of the time, so each goes through many cases at a sitting.
		t.Run(cli.profile+"_writes", func(t *testing.T) {
			d := newDesk(t, cli)
			d.attach("coder", cli)
			first := d.writesInItsTurn()
			d.submitsWhatIsSent()
			d.leavesNoTraceInAPane()
			d.isFreedByAnError(cli, d.isFreedByEsc(cli))
			d.countsItsSubagent(cli)
			d.losesItsQuestionWithItsTurn(cli)
			d.keepsTheTurnWhileItAsks(cli)
			d.cancelsItsWait(cli)
			d.cannotWriteLate(cli)
			d.resumes(first)
			d.takesPromptsInOrder(cli)
			d.takesAPromptOnceLeft()
			d.takesNoForAnAnswer(cli)
			d.isRefusedOnceDetached()
		})
		t.Run(cli.profile+"_isolated", func(t *testing.T) {
			d := newIsolatedDesk(t, cli)
			var flags []string
			if cli.profile == "codex" && os.Geteuid() == 0 { // Root can make no sandbox inside baton's.
				flags = []string{"--", "--sandbox", "danger-full-access"}
			}
			d.attach("coder", cli, flags...)
			first := d.writesInItsTurn()
			d.isFreedByEsc(cli)
			d.resumes(first)
			d.explainsARefusedCommand()
		})
		t.Run(cli.profile+"_reads", func(t *testing.T) { newDesk(t, cli).onlyReads(cli) })
		t.Run(cli.profile+"_headless", func(t *testing.T) { newDesk(t, cli).runsHeadless(cli) })
	}
	realDrafts(t)
	realHabits(t)
	realSettings(t)
	realACP(t)
	for _, cli := range []realCLI{realClaude, realCodex} {
		t.Run(cli.profile+"_moves", func(t *testing.T) { newDesk(t, cli).movesToADraft(cli) })
	}
	t.Run("codex_code_mode", func(t *testing.T) { newDesk(t, realCodex).usesCodeMode() })
	t.Run("team", func(t *testing.T) {
		d := newDesk(t, realClaude, realCodex, realGemini)
		d.takeTurns()
		d.steering("by-hand").inTheWorkbench()
		d.steering("by-script").fromAScript()
	})
	t.Run("manual", followsTheManual)
	t.Run("mcp_client", func(t *testing.T) { newDesk(t).servesAnOutsideClient() })
}

func (d *desk) writesInItsTurn() *scripted.Script {
	d.ok("take", "api")
	script := d.prompt("coder", scripted.Write(d.path("first"), "mine"))
	d.awaitLine(control.Operator, "coder")
	d.sees("coder", "waiting for operator")
	if len(script.Requests()) > 0 {
		d.Error("the model was asked before the turn came")
	}
	d.ok("release", "api")
	d.contains(d.finishes("coder", script).Body, `You are agent \"coder\"`, "read_write mode")
	d.holds("first", "mine\n")
	d.holds("own-hook", "ran\n")
	d.lastTurn(control.OutcomeOK, script.Prompt)
	d.answered(script)
	return script
}

func (d *desk) isFreedByEsc(cli realCLI) *scripted.Script {
	script := d.prompt("coder", scripted.Write(d.path("half"), "mine"), scripted.Hang())
	d.eventually("the model to be asked again", func() bool { return len(script.Requests()) > 1 })
	d.awaitLine("coder")
	d.interrupt("coder", cli)
	d.awaitLine("")
	d.lastTurn(control.OutcomeInterrupted, script.Prompt)
	return script
}

func (d *desk) isFreedByAnError(cli realCLI, interrupted *scripted.Script) {
	script := d.prompt("coder", scripted.Fail())
	d.sees("coder", scripted.Failure)
	d.awaitLine("")
	want := control.OutcomeFailed
	if cli.silentOnError {
		want = control.OutcomeInterrupted
	}
	d.lastTurn(want, script.Prompt)
	records := d.recordsOf(interrupted)
	d.amountsTo(records[0].Usage, 1)
	if failed := records[1]; failed.Usage != nil || failed.Answer != "" {
		d.Errorf("a prompt that got no reply has %+v and the answer %q", failed.Usage, failed.Answer)
	}
}

func (d *desk) keepsTheTurnWhileItAsks(cli realCLI) {
	script := d.prompt("coder", scripted.Shell(cli.touch("permitted")))
	d.sees("coder", cli.asks)
	d.asksAbout(cli.touch("permitted"))
	time.Sleep(2 * time.Second) // Longer than an idle agent keeps its turn.
	d.awaitLine("coder")
	d.insist("coder", enter, "the command to run", 2*time.Second, func() bool {
		_, err := os.Stat(d.path("permitted"))
		return err == nil
	})
	d.finishes("coder", script)
	d.lastTurn(control.OutcomeOK, script.Prompt)
}

func (d *desk) cancelsItsWait(cli realCLI) {
	d.ok("take", "api")
	script := d.prompt("coder", scripted.Write(d.path("cancelled"), "mine"))
	d.awaitLine(control.Operator, "coder")
	if cli.holdsItsWait {
		d.ok("detach", "api", "coder")
		d.canRead("baton refused the prompt")
		d.ok("attach", "api", "coder")
	} else {
		d.interrupt("coder", cli)
	}
	d.awaitLine(control.Operator)
	d.ok("release", "api")
	if cli.sticks {
		d.sees("coder", "Press ctrl+s")
		next := d.model.Script()
		d.ok("pane", "send", "api", "coder", next.Prompt, "--enter")
		d.sees("coder", "ctrl-s to steer")
		d.keys("coder", "\x13")
		d.finishes("coder", next)
	}
	d.finishes("coder", d.prompt("coder"))
	if len(script.Requests()) > 0 || d.read("cancelled") != "" {
		d.Error("the cancelled prompt ran")
	}
}

func (d *desk) cannotWriteLate(cli realCLI) {
	// It stays, since Claude Code begins a turn when a background command ends.
	d.write("late.sh", fmt.Sprintf("echo >started; %s; (echo late >late) 2>%s/tried; exec sleep 999\n", untilFile("go"), d.temp))
	started := make(chan struct{})
	script := d.prompt("coder", scripted.Background("sh late.sh"), scripted.Step{}.After(started))
	d.awaitFile("started", "\n")
	close(started)
	d.finishes("coder", script)
	d.write("go", "")
	if cli.profile == "codex" { // Its sandbox has a copy of the open gate, so the command is ended.
		d.contains(d.ok("log", "api"), "has a writable mount of its own")
		codex := d.show().Panes[0].PID
		d.eventually("the command to end", func() bool {
			return !slices.ContainsFunc(proc.Descendants(codex), func(pid int) bool {
				command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				return strings.Contains(string(command), "late.sh")
			})
		})
	} else {
		d.eventually("the late write to fail", func() bool { return strings.Contains(d.read("../tmp/tried"), "Read-only file system") })
	}
	d.holds("late", "")
}

func (d *desk) resumes(earlier *scripted.Script) {
	d.ok("pane", "restart", "api", "coder")
	script := d.model.Script(scripted.Write(d.path("resumed"), "mine"))
	d.promptEnds(d.queue("coder", script.Prompt), control.OutcomeOK, script.Done) // It must wait until the conversation is loaded.
	d.contains(d.finishes("coder", script).Body, earlier.Done)
	d.answered(script)
	d.holds("resumed", "mine\n")
}

func (d *desk) isRefusedOnceDetached() {
	d.ok("take", "api")
	script := d.prompt("coder", scripted.Write(d.path("refused"), "mine"))
	d.awaitLine(control.Operator, "coder")
	d.ok("detach", "api", "coder")
	d.canRead("baton refused the prompt")
	if len(script.Requests()) > 0 {
		d.Error("the refused prompt ran")
	}
}

func (d *desk) onlyReads(cli realCLI) {
	d.write("notes", "a line to be read\n")
	d.ok("take", "api") // A reader never waits.
	d.attachAndQueue("reader", cli, "--mode", "read_only")
	d.waitsBehindUnsentText("reader", cli)
	script := d.prompt("reader", scripted.Read(d.path("notes")), scripted.Write(d.path("written"), "mine"), scripted.Shell("sh -c 'echo >"+d.temp+"/ran'"))
	d.sees("reader", script.Done)
	last := script.Requests()[3]
	d.contains(last.Body, "a line to be read", `You are agent \"reader\"`, "read_only mode")
	if slices.ContainsFunc(cli.writing, func(tool string) bool { return slices.Contains(last.Tools, tool) }) {
		d.Errorf("a reader was offered %q", last.Tools)
	}
	d.holds("../tmp/ran", "")

	d.ok("pane", "close", "api", "reader")
	d.write("try.sh", "echo mine >written\n")
	d.attach("tester", cli, "--mode", "read_only", "--allow-shell")
	script = d.prompt("tester", scripted.Shell("sh try.sh"))
	d.sees("tester", script.Done)
	d.contains(script.Requests()[1].Body, "Read-only file system")
	d.holds("written", "")
}

func (d *desk) runsHeadless(cli realCLI) {
	_, err := d.observer.Attach(context.Background(), "api", "coder", control.AttachOptions{Profile: cli.profile})
	d.must(err)
	script := d.model.Script(scripted.Write(d.path("done"), "mine"))
	if code := d.runTask("coder", "--"+script.Prompt); code != 0 {
		d.Errorf("the task exited %d", code)
	}
	d.sees("task", script.Done)
	d.holds("done", "mine\n")
	d.awaitLine("")
	d.answered(script)
	if d.runTask("coder", d.model.Script(scripted.Fail()).Prompt) == 0 {
		d.Error("a task that failed exited 0")
	}
	d.awaitLine("")
}

// usesCodeMode names a model that Codex gives its tools only through scripts.
func (d *desk) usesCodeMode() {
	patch := func(name string) scripted.Step {
		return scripted.Code(fmt.Sprintf("text(await tools.apply_patch(`*** Begin Patch\n*** Add File: %s\n+by a script\n*** End Patch\n`))", name))
	}
	d.attach("coder", realCodex, "--", "--model", "gpt-6.2-sol")
	d.finishes("coder", d.prompt("coder", patch("notes"), scripted.Code(`await tools.exec_command({cmd: "echo by its shell >>notes"})`)))
	d.holds("notes", "by a script\nby its shell\n")

	d.attach("reader", realCodex, "--mode", "read_only", "--", "--model", "gpt-6.2-sol")
	script := d.prompt("reader", scripted.Code(`text(await tools.mcp__baton__read_file({path: "notes"}))`), patch("written"))
	d.contains(d.finishes("reader", script).Body, "by its shell", "apply_patch is not a reading tool")
	d.holds("written", "")
}

func (d *desk) takeTurns() {
	d.attach("first", realClaude)
	d.attach("second", realCodex)
	d.attach("reader", realGemini, "--mode", "read_only")
	goOn := make(chan struct{})
	first := d.prompt("first", scripted.Shell("echo first began >>order"), scripted.Shell("echo first ended >>order").After(goOn))
	second := d.prompt("second", scripted.Shell("echo second began >>order"), scripted.Shell("echo second ended >>order"))
	d.awaitLine("first", "second")
	d.awaitFile("order", "first began\n")
	d.sees("second", "waiting for first")

	reader := d.prompt("reader", scripted.Read(d.path("order")), scripted.Write(d.path("order"), "reader"))
	d.sees("reader", reader.Done)
	d.contains(reader.Requests()[1].Body, "first began")
	d.awaitLine("first", "second")

	close(goOn)
	d.sees("first", first.Done)
	d.finishes("second", second)
	d.holds("order", "first began\nfirst ended\nsecond began\nsecond ended\n")
}

func (d *desk) servesAnOutsideClient() {
	client, err := filepath.Abs("testdata/mcp-client.cjs")
	d.must(err)
	connect := func(agent, mode string) string {
		d.ok("attach", "api", agent, "--mode", mode)
		cmd := exec.Command(clis("bin", "node"), client, agent)
		cmd.Dir, cmd.Env, cmd.Stderr = d.project, append(slices.Clone(d.env), "NODE_PATH="+clis("node_modules")), d.Output()
		out, err := cmd.Output()
		d.must(err)
		return string(out)
	}
	d.contains(connect("writer", "read_write"), "tools: end_turn execute list_dir read_file read_result status write_file\n", "write_file: done", "You have turn 1")
	d.holds("note", "from writer")
	d.awaitLine("") // It hung up without end_turn.
	said := connect("reader", "read_only")
	d.contains(said, "write_file: refused", "from writer")
	if tools, _, _ := strings.Cut(said, "\n"); strings.Contains(tools, "write_file") || strings.Contains(tools, "execute") {
		d.Errorf("a reader has %s", tools)
	}
	d.holds("note", "from writer")
}
