package supervised

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
)

func (r *rig) signalsUsage(caller Caller, kind control.SignalKind, text string, tokens int64, cost float64) {
	usage := &control.Usage{InputTokens: tokens, CostUSD: &cost}
	_, err := caller.Signal(r.Context(), control.Signal{Kind: kind, Text: text, Usage: usage})
	r.must(err)
	synctest.Wait()
}

func TestACostThatComesAfterItsTokensStaysInTheTotal(t *testing.T) {
	withRig(t, func(r *rig) {
		caller := r.hookUnder(r.agent("coder"))
		r.signalsUsage(caller, control.SignalStart, "first", 0, 0)
		r.signalsUsage(caller, control.SignalEnd, "", 20, 0)
		r.signalsUsage(caller, control.SignalStart, "second", 20, 0)
		r.signalsUsage(caller, control.SignalUsage, "", 20, 2)
		r.signalsUsage(caller, control.SignalEnd, "", 30, 3)

		totals, err := r.Prompts.Usage()
		r.must(err)
		if total := totals[0].Usage; total.InputTokens != 30 || costOf(total) != 3 {
			t.Errorf("got %d tokens for %v, want 30 for 3", total.InputTokens, costOf(total))
		}
	})
}

func TestEachTokenIsChargedOnceToThePromptThatUsedIt(t *testing.T) {
	withRig(t, func(r *rig) {
		caller := r.hookUnder(r.agent("coder"))
		signal := func(kind control.SignalKind, text string, reading int64) {
			r.signalsUsage(caller, kind, text, reading, float64(reading)/4)
		}
		signal(control.SignalStart, "first", 0)
		signal(control.SignalTool, "", 10)
		signal(control.SignalEnd, "", 30)
		signal(control.SignalEnd, "", 30)
		signal(control.SignalUsage, "", 20) // It was overtaken.
		signal(control.SignalStart, "cut short", 30)
		r.must(r.release())
		signal(control.SignalStart, "silent", 130)
		signal(control.SignalEnd, "", 130)
		signal(control.SignalStart, "before a crash", 130)
		signal(control.SignalEnd, "", 1130)
		r.locked(func() { caller.program.adopted, caller.program.hooks = true, hooks{p: caller.program} })()
		signal(control.SignalUsage, "", 3130)

		prompts, err := r.Prompts.List(control.PromptsOptions{Last: 10})
		r.must(err)
		var got []int64
		for _, p := range prompts {
			if p.Usage == nil {
				got = append(got, -1)
			} else if got = append(got, p.Usage.InputTokens); *p.Usage.CostUSD != float64(p.Usage.InputTokens)/4 {
				t.Errorf("%q cost %v", p.Text, *p.Usage.CostUSD)
			}
		}
		if want := []int64{30, 100, -1, 3000}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
