package ledger

import "github.com/baton/baton/agents/control"

// Totals returns what each agent's prompts have consumed, those that have been pruned included.
func (t Prompts) Totals() ([]control.AgentUsage, error) {
	type row struct {
		control.AgentUsage
		usage usageColumns
	}
	rows, err := query(t.store, func(r *row) []any {
		return []any{&r.Sandbox, &r.Agent, &r.Prompts, &r.WithoutTokens, &r.WithoutCost, &r.usage.input, &r.usage.output, &r.usage.cost}
	}, `SELECT sandbox, agent, sum(prompts), sum(without_tokens), sum(without_cost), sum(input_tokens), sum(output_tokens), sum(cost_usd)
		FROM usage WHERE sandbox = ? GROUP BY agent ORDER BY agent`, t.sandbox)
	totals := make([]control.AgentUsage, len(rows))
	for i, r := range rows {
		totals[i] = r.AgentUsage
		totals[i].Usage = r.usage.value()
	}
	return totals, err
}

// UsageOf returns what the prompts of one keeper's program have consumed, or nil.
func (t Prompts) UsageOf(keeper string) (*control.Usage, error) {
	sum, err := first(query(t.store, func(c *usageColumns) []any { return []any{&c.input, &c.output, &c.cost} },
		`SELECT sum(input_tokens), sum(output_tokens), sum(cost_usd) FROM usage WHERE sandbox = ? AND keeper = ?`, t.sandbox, keeper))
	return sum.value(), err
}

// LatestOf returns the last prompt that a keeper's program has started, or the zero Prompt.
func (t Prompts) LatestOf(keeper string) (Prompt, error) {
	return first(t.where(`id = (SELECT max(id) FROM prompt_usage WHERE sandbox = ?1 AND keeper = ?2)`, keeper))
}
