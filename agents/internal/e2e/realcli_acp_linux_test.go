package e2e

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

const acpAsks = "Number and Enter"

// opencodeOverACP gives the model a size, without which opencode reports no cost.
const opencodeOverACP = `
env.OPENCODE_CONFIG_CONTENT = '{"model":"scripted/m","permission":{"edit":"ask"},"provider":{"scripted":{"models":{"m":{"limit":{"context":900000,"output":9000}}}}}}'`

// realACP drives two real agents through the Agent Client Protocol. Each is started three times: in a pane, in a draft, and headless.
func realACP(t *testing.T) {
	for name, agent := range map[string]struct {
		cli     realCLI
		command string
		// calls is how many of a prompt's two model calls it counts the tokens of, and cost what it makes of both.
		calls int64
		cost  float64
	}{
		// Both are set to ask before an edit.
		"gemini":   {realGemini, `["gemini", "--acp", "--approval-mode", "default"]`, 2, 0},
		"opencode": {realOpencode, `["opencode", "acp"]` + opencodeOverACP, 1, 2 * callCost["opencode"]},
	} {
		t.Run(name+"_acp", func(t *testing.T) {
			d := newDesk(t, agent.cli)
			d.settings("[profiles.mine]\nbase = 'acp'\ncommand = " + agent.command)
			d.write(".gitignore", "own-hook\n")
			d.must(os.Mkdir(d.path(".opencode"), 0o755)) // opencode writes there as it starts.
			d.attach("coder", realCLI{profile: "mine", ready: "Ctrl-D exits"})
			first := d.acpWritesInItsTurn()
			used := d.recordsOf(first)[0].Usage
			if used == nil || used.InputTokens != agent.calls*scripted.InputTokens || used.OutputTokens != agent.calls*scripted.OutputTokens ||
				(used.CostUSD != nil) != (agent.cost > 0) || (agent.cost > 0 && math.Abs(*used.CostUSD-agent.cost) > 1e-9) {
				t.Errorf("two calls took %+v", used)
			}
			d.acpIsCancelledAndFails()
			d.acpLosesItsQuestion()
			d.acpOnlyReads()
			d.acpResumesInADraft(first)
			d.draftsHeadless()
		})
	}
}

// allows answers the question in the pane with the option that allows once.
func (d *desk) allows() {
	d.Helper()
	d.sees("coder", acpAsks)
	number := regexp.MustCompile(`(?m)^  (\d) Allow( once)?$`).FindStringSubmatch(d.screenOf("coder"))
	if number == nil {
		d.Fatal("no option allows it once")
	}
	d.keys("coder", number[1]+enter)
}

func (d *desk) acpWritesInItsTurn() *scripted.Script {
	d.ok("take", "api")
	script := d.prompt("coder", scripted.Write(d.path("first"), "mine"))
	d.awaitLine(control.Operator, "coder")
	if len(script.Requests()) > 0 {
		d.Error("the model was asked before the turn came")
	}
	d.ok("release", "api")
	d.asksAbout("first")
	d.contains(d.ok("why", "api"), "asked for your permission", "edit: first")
	d.sees("coder", "│ + mine")
	d.allows()
	d.contains(d.finishes("coder", script).Body, `You are agent \"coder\"`, "read_write mode")
	d.holds("first", "mine\n")
	d.contains(d.screenOf("coder"), "  edit        first\n    Allow")
	d.lastTurn(control.OutcomeOK, script.Prompt)
	return script
}

func (d *desk) acpIsCancelledAndFails() {
	for want, cancel := range map[control.Outcome]func(){
		control.OutcomeInterrupted: func() { d.keys("coder", "\x1b") },
		control.OutcomeRevoked:     func() { d.ok("release", "api") },
	} {
		script := d.model.Script(scripted.Hang())
		id := d.queue("coder", script.Prompt)
		d.eventually("the model to be asked", func() bool { return len(script.Requests()) > 0 })
		if why := d.diagnosis(); slices.ContainsFunc(why.Findings, func(f control.Finding) bool { return f.Stalled }) {
			d.Errorf("while its model thinks, it counts as stalled: %+v", why)
		}
		cancel()
		if p := d.promptOver(id); p.Outcome != want {
			d.Errorf("a cancelled prompt ended as %+v", p)
		}
	}
	failed := d.promptOver(d.queue("coder", d.model.Script(scripted.Fail()).Prompt))
	if failed.Outcome != control.OutcomeFailed || !strings.Contains(failed.Reason, scripted.Failure) {
		d.Errorf("an API error ended as %+v", failed)
	}
}

func (d *desk) acpLosesItsQuestion() {
	script := d.model.Script(scripted.Shell("touch ../tmp/unasked"))
	d.queue("coder", script.Prompt)
	d.asksAbout("touch ../tmp/unasked")
	d.crashSupervisor()
	d.ok("ls")
	d.sees("coder", acpAsks) // It is drawn again for the new supervisor.
	d.ok("release", "api")
	d.lastTurn(control.OutcomeRevoked, script.Prompt)
	d.sees("coder", "its prompt was cancelled")
}

// acpOnlyReads follows acpLosesItsQuestion.
func (d *desk) acpOnlyReads() {
	d.ok("attach", "api", "coder", "--mode", "read_only")
	d.ok("take", "api") // A reader never waits.
	script := d.model.Script(scripted.Read(d.path("first")), d.sh("echo >unasked"), scripted.Write(d.path("written"), "mine"))
	d.promptOver(d.queue("coder", script.Prompt))
	requests := script.Requests()
	d.contains(requests[len(requests)-1].Body, "read_only mode", "Read-only file system")
	d.contains(d.ok("pane", "read", "api", "coder"), "Refused: coder is read-only")
	d.contains(d.ok("log", "api"), "coder is read-only, and did not ask before this: execute: sh ")
	d.holds("written", "")
	if _, err := os.Stat(d.path("unasked")); err == nil {
		d.Error("a reader's command wrote in the workspace")
	}
	_, err := os.Stat(d.temp + "/unasked")
	if screen := d.screenOf("coder"); err == nil || strings.Contains(screen, acpAsks) || strings.Contains(screen, "prompt it again") {
		d.Error("the question, or the notice of its end, outlived the next prompt")
	}
}

// acpResumesInADraft begins with the operator in the turn.
func (d *desk) acpResumesInADraft(earlier *scripted.Script) {
	d.ok("attach", "api", "coder", "--mode", "read_write", "--draft")
	script := d.model.Script(d.sh("cat first first >second"))
	id := d.queue("coder", script.Prompt)
	d.awaitLine(control.Operator, "coder") // It has done all its work without the turn.
	d.holds("second", "")
	d.ok("release", "api")
	d.promptEnds(id, control.OutcomeOK, script.Done)
	d.holds("second", "mine\nmine\n")
	d.contains(script.Requests()[0].Body, earlier.Done, "private draft")

	d.write("by-the-user", "theirs\n")
	_, told := d.does(d.sh("cat by-the-user >third"))
	d.contains(told, "others changed: by-the-user.")
	d.holds("third", "theirs\n")
}
