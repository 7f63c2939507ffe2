package e2e

import (
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// movesToADraft has a typed prompt wait for the turn, and go on in a draft with the conversation so far.
func (d *desk) movesToADraft(cli realCLI) {
	d.attach("coder", cli)
	earlier, _ := d.does()
	d.ok("take", "api")
	script := d.prompt("coder", scripted.Write(d.path("moved"), "mine"))
	d.awaitLine(control.Operator, "coder")
	id := d.show().Prompts[0].ID
	d.ok("attach", "api", "coder", "--draft")
	d.awaitPrompt(id, control.PromptRunning, "waits to land")
	d.ok("release", "api")
	d.promptEnds(id, control.OutcomeOK, script.Done)
	d.holds("moved", "mine\n")
	asked := script.Requests()[0].Body
	d.contains(asked, earlier.Done)
	if times := strings.Count(asked, script.Prompt); times != 1 {
		d.Errorf("the model has the prompt %d times", times)
	}
}
