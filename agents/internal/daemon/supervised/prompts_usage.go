package supervised

import (
	"cmp"

	"github.com/baton/baton/agents/control"
)

// A signal carries the running total of its program's usage. So a signal that is
// repeated or late counts nothing twice, and the next one makes up for any that was lost.

// leastCost is the smallest growth in cost that counts. Any less is a rounding error.
const leastCost = 1e-9

// Usage returns each agent's totals.
func (ps *Prompts) Usage() ([]control.AgentUsage, error) { return ps.table.Totals() }

// charge adds what a program has consumed since its last reading to its latest prompt. reading may be nil.
func (ps *Prompts) charge(p *program, reading *control.Usage) {
	h := &p.hooks
	if reading == nil || !ps.recall(p) || h.prompt == nil {
		return
	}
	charged := cmp.Or(h.charged, &control.Usage{})
	added := &control.Usage{
		InputTokens: max(reading.InputTokens-charged.InputTokens, 0), OutputTokens: max(reading.OutputTokens-charged.OutputTokens, 0),
	}
	if cost := costOf(reading) - costOf(charged); cost > leastCost {
		added.CostUSD = &cost
	}
	// On a prompt with no tokens yet, a cost alone would say that it used none. So that waits for a later reading.
	if added.InputTokens+added.OutputTokens == 0 && (added.CostUSD == nil || h.prompt.Usage == nil) {
		return
	}
	h.charged, h.prompt.Usage = charged.Plus(added), h.prompt.Usage.Plus(added)
	ps.store(h.prompt)
}

func costOf(u *control.Usage) float64 { return *cmp.Or(u.CostUSD, new(0.0)) }

// recall reads what an earlier supervisor has charged a program with. It reports whether that is known.
func (ps *Prompts) recall(p *program) bool {
	h := &p.hooks
	if !p.adopted || h.charged != nil {
		return true
	}
	charged, err := ps.table.UsageOf(p.Keeper)
	latest, unread := ps.table.LatestOf(p.Keeper)
	if err = cmp.Or(err, unread); err != nil {
		ps.s.journal.Report(err)
		return false
	}
	h.charged = cmp.Or(charged, &control.Usage{})
	if h.prompt == nil && latest.ID != 0 {
		h.prompt = &livePrompt{Prompt: latest}
	}
	return true
}
