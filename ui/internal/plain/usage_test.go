package plain

import (
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestUsageNeverPassesUnknownOrLittleForNothing(t *testing.T) {
	for want, usage := range map[string]*control.Usage{
		"tokens unknown":            nil,
		"999 in, 1.0k out":          {InputTokens: 999, OutputTokens: 1000},
		"1.0M in, 0 out, <$0.01":    {InputTokens: 999_960, CostUSD: new(0.001)},
		"12.4k in, 310 out, $12.35": {InputTokens: 12_400, OutputTokens: 310, CostUSD: new(12.349)},
	} {
		if got := Usage(usage); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATotalSaysWhatItLacks(t *testing.T) {
	priced := control.AgentUsage{Prompts: 2, Usage: &control.Usage{InputTokens: 1, CostUSD: new(1.0)}}
	unpriced := control.AgentUsage{Prompts: 3, Usage: &control.Usage{InputTokens: 2}, WithoutCost: 3}
	mute := control.AgentUsage{Prompts: 1, WithoutTokens: 1, WithoutCost: 1}
	for want, agents := range map[string][]control.AgentUsage{
		"":                         {unpriced},
		"lacks 1 prompt":           {priced, mute},
		"cost lacks 3 prompts":     {priced, unpriced},
		"lacks 1 prompt (cost: 4)": {mute, unpriced, priced},
	} {
		if got := Lacking(Total(agents)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
