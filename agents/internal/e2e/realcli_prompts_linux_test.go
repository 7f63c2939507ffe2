package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// attachAndQueue queues a prompt before the CLI has started, with all that could keep text from arriving as it is.
func (d *desk) attachAndQueue(agent string, cli realCLI, flags ...string) {
	d.Helper()
	d.ok(append([]string{"attach", "api", agent, "--profile", cli.profile}, flags...)...)
	script := d.model.Script()
	id := d.queue(agent, "first \x1b[201~ \u200b 日本語\r\n\t/second\r\n!third "+script.Prompt+"\r\nends in \\")
	d.promptEnds(id, control.OutcomeOK, script.Done)
	for _, line := range []string{`first \x1b[201~ \u200b 日本語` + "\n", "/second\n!third " + script.Prompt + "\nends in \\"} {
		quoted, _ := json.Marshal(line)
		d.contains(script.Requests()[0].Body, strings.Trim(string(quoted), `"`))
	}
}

// takesPromptsInOrder queues a long prompt behind one that asks for permission, and crashes the supervisor meanwhile.
func (d *desk) takesPromptsInOrder(cli realCLI) {
	asking, next := d.model.Script(scripted.Shell(cli.touch("queued"))), d.model.Script()
	large := strings.Repeat("and so on, line after line\n", 400) + next.Prompt + " @queued"
	first, second := d.queue("coder", asking.Prompt), d.queue("coder", large)
	d.sees("coder", cli.asks)
	d.awaitPrompt(second, control.PromptQueued, "waits for your answer")
	d.crashSupervisor()
	d.ok("ls")
	d.canRead(cli.asks)
	if _, err := os.Stat(d.path("queued")); err == nil {
		d.Error("the second prompt answered the question")
	}
	d.insist("coder", enter, "the command to run", 2*time.Second, func() bool {
		_, err := os.Stat(d.path("queued"))
		return err == nil
	})
	d.promptEnds(first, control.OutcomeOK, asking.Done)
	d.promptEnds(second, control.OutcomeOK, next.Done)
	if requests := next.Requests(); len(requests) != 1 || strings.Count(requests[0].Body, "line after line") != strings.Count(large, "\n") {
		d.Errorf("the large prompt did not arrive whole and once, in %d requests", len(requests))
	}
}

// takesAPromptOnceLeft has the user enter its pane and leave it, which tells the CLI that it has lost the focus.
func (d *desk) takesAPromptOnceLeft() {
	view, err := d.observer.ViewPane(d.Context(), "api", "coder", control.Size{Cols: 120, Rows: 40})
	d.must(err)
	defer view.Close()
	d.must(view.Send(control.Input{Focus: new(true)}))
	d.must(view.Send(control.Input{Focus: new(false)}))
	script := d.model.Script()
	d.promptEnds(d.queue("coder", script.Prompt), control.OutcomeOK, script.Done)
}

func (d *desk) takesNoForAnAnswer(cli realCLI) {
	script := d.model.Script(scripted.Shell(cli.touch("rejected")))
	id := d.queue("coder", script.Prompt)
	d.awaitPrompt(id, control.PromptRunning, "")
	d.sees("coder", cli.asks)
	d.insist("coder", "\x1b", "the question to be rejected", 10*time.Second, func() bool { return len(d.show().Prompts) == 0 })
	if cli.goesOnAfterNo {
		d.promptEnds(id, control.OutcomeOK, script.Done)
	} else {
		d.promptEnds(id, control.OutcomeInterrupted, "")
	}
}

// waitsBehindUnsentText also has a reader's prompt end by Esc, for which no turn's end stands in.
func (d *desk) waitsBehindUnsentText(agent string, cli realCLI) {
	hanging, next := d.model.Script(scripted.Hang()), d.model.Script()
	first := d.queue(agent, hanging.Prompt)
	d.eventually("the model to be asked", func() bool { return len(hanging.Requests()) > 0 })
	d.escapeUntil(agent, cli, func() bool { return len(d.show().Prompts) == 0 })
	d.promptEnds(first, control.OutcomeInterrupted, "")

	d.keys(agent, "unsent-words")
	second := d.queue(agent, next.Prompt)
	d.awaitPrompt(second, control.PromptQueued, "there is text in the input")
	d.keys(agent, "\x15")
	d.promptEnds(second, control.OutcomeOK, next.Done)
	if strings.Contains(next.Requests()[0].Body, "unsent-words") {
		d.Error("the unsent text went along with the prompt")
	}
}
