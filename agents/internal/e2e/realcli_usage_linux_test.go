package e2e

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// callCost is what a CLI makes of one of the scripted model's replies: Claude Code by its own prices, and the others by their settings.
var callCost = map[string]float64{"claude": 0.00204, "opencode": 0.00067, "pi": 0.00067}

// recordsOf returns the script's prompt, and those that have followed it.
func (d *desk) recordsOf(script *scripted.Script) []control.Prompt {
	d.Helper()
	prompts, err := d.observer.Prompts.List(context.Background(), "api", control.PromptsOptions{Last: 100})
	d.must(err)
	i := slices.IndexFunc(prompts, func(p control.Prompt) bool { return strings.HasSuffix(p.Text, script.Prompt) })
	if i < 0 {
		d.Fatalf("no prompt ends in %s: %+v", script.Prompt, prompts)
	}
	return prompts[i:]
}

// amountsTo checks that a usage is that of so many of the model's replies.
func (d *desk) amountsTo(usage *control.Usage, calls int) {
	d.Helper()
	cost, priced := callCost[d.show().Agents[0].Profile]
	switch n := int64(calls); {
	case usage == nil || usage.InputTokens != n*scripted.InputTokens || usage.OutputTokens != n*scripted.OutputTokens:
		d.Errorf("%d calls took %+v", calls, usage)
	case priced != (usage.CostUSD != nil):
		d.Errorf("%d calls cost %v", calls, usage.CostUSD)
	case priced && math.Abs(*usage.CostUSD-float64(calls)*cost) > 1e-9:
		d.Errorf("%d calls cost %v, want %v each", calls, *usage.CostUSD, cost)
	}
}

// answered checks the record of a prompt that is over.
func (d *desk) answered(script *scripted.Script) {
	d.Helper()
	record := d.recordsOf(script)[0]
	if record.Answer != script.Done {
		d.Errorf("the answer to %s is %q", script.Prompt, record.Answer)
	}
	d.amountsTo(record.Usage, len(script.Requests()))
}

// asksAbout checks that the alert names the command.
func (d *desk) asksAbout(command string) {
	d.Helper()
	d.eventually("an alert about "+command, func() bool {
		alerts := d.show().Alerts
		return len(alerts) == 1 && strings.HasSuffix(alerts[0].Question, ": "+command) && strings.Contains(alerts[0].Summary, alerts[0].Question)
	})
}

// countsItsSubagent allows for Claude Code, which makes up a prompt to tell its model that the subagent is done.
func (d *desk) countsItsSubagent(cli realCLI) {
	if cli.noSubagents {
		return
	}
	errand, goOn := d.model.Errand(), make(chan struct{})
	script := d.prompt("coder", scripted.Delegate(errand), scripted.Step{}.After(goOn))
	var records []control.Prompt
	d.eventually("the subagent to be done", func() bool { return len(errand.Requests()) > 0 && len(script.Requests()) > 1 })
	time.Sleep(time.Second / 2) // Nothing tells when a subagent in the background has had its reply.
	close(goOn)
	d.eventually("the prompts to be over", func() bool {
		time.Sleep(glance)
		records = d.recordsOf(script)
		return records[len(records)-1].State == control.PromptOver && (cli.profile != "claude" || len(records) > 1)
	})
	var sum *control.Usage
	for i, record := range records {
		sum = sum.Plus(record.Usage)
		if record.Outcome != control.OutcomeOK || record.Answer != script.Done ||
			(i > 0 && record.Text != `A background task reported: Agent "help" finished`) {
			d.Errorf("a subagent left %+v", record)
		}
	}
	d.amountsTo(sum, len(script.Requests())+len(errand.Requests()))
	d.awaitLine("")
}
