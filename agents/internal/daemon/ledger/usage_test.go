package ledger

import (
	"encoding/json"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestTotalsSayWhatTheyLackAndOutliveTheirPrompts(t *testing.T) {
	l, _ := withSandbox(t)
	prompts := l.Prompts("api")
	add := func(agent, keeper string, state control.PromptState, turnID int64, usage *control.Usage) {
		p := Prompt{Prompt: control.Prompt{State: state, Usage: usage}, Keeper: keeper, TurnID: turnID}
		var err error
		p.ID, err = prompts.Add(p, agent)
		must(t, err)
		must(t, prompts.Update(p))
	}
	add("coder", "k1", control.PromptOver, 0, nil)
	add("coder", "k1", control.PromptOver, 0, &control.Usage{InputTokens: 10, OutputTokens: 1, CostUSD: new(0.25)})
	add("coder", "k1", control.PromptOver, 0, &control.Usage{InputTokens: 20, OutputTokens: 2})
	add("coder", "k2", control.PromptRunning, 0, &control.Usage{InputTokens: 40, OutputTokens: 4, CostUSD: new(0.5)})
	add("mute", "k3", control.PromptOver, 0, nil)
	// These have consumed nothing: one was taken back, one left the line, and one has only just begun.
	add("coder", "", control.PromptOver, 0, nil)
	add("coder", "k1", control.PromptOver, 7, nil)
	add("coder", "k2", control.PromptRunning, 0, nil)

	const want = `[{"sandbox":"api","agent":"coder","prompts":4,"usage":{"input_tokens":70,"output_tokens":7,"cost_usd":0.75},` +
		`"prompts_without_tokens":1,"prompts_without_cost":2},` +
		`{"sandbox":"api","agent":"mute","prompts":1,"usage":null,"prompts_without_tokens":1,"prompts_without_cost":1}]`
	for _, when := range []string{"before", "after"} {
		totals, err := prompts.Totals()
		must(t, err)
		first, err := prompts.UsageOf("k1")
		must(t, err)
		if got, _ := json.Marshal(totals); string(got) != want || first.InputTokens != 30 {
			t.Errorf("%s pruning, the first program has %+v and the totals are %s", when, first, got)
		}
		must(t, l.record(`DELETE FROM prompts WHERE state = 'over'`))
	}

	must(t, l.DeleteSandbox("api"))
	must(t, l.SaveSandbox(Sandbox{Name: "api"}))
	if totals, err := prompts.Totals(); err != nil || len(totals) > 0 {
		t.Errorf("a new sandbox of the same name has %+v, %v", totals, err)
	}
}
