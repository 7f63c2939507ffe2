package control

import (
	"cmp"
	"context"

	"github.com/baton/baton/agents/internal/wire"
)

// Usage is what an agent's model has consumed, as the agent reports it.
type Usage struct {
	// InputTokens includes those that were read from a cache.
	InputTokens int64 `json:"input_tokens"`
	// OutputTokens includes those that went on reasoning.
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is nil if the agent reports no cost.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// Plus returns the sum of two usages, either of which may be nil.
func (u *Usage) Plus(other *Usage) *Usage {
	if u == nil || other == nil {
		return cmp.Or(u, other)
	}
	sum := Usage{u.InputTokens + other.InputTokens, u.OutputTokens + other.OutputTokens, cmp.Or(u.CostUSD, other.CostUSD)}
	if u.CostUSD != nil && other.CostUSD != nil {
		sum.CostUSD = new(*u.CostUSD + *other.CostUSD)
	}
	return &sum
}

// AgentUsage is the total of all the prompts that an agent has run in a sandbox.
type AgentUsage struct {
	Sandbox string `json:"sandbox"`
	Agent   string `json:"agent"`
	Prompts int    `json:"prompts"`
	// Usage is nil if the agent has reported none.
	Usage *Usage `json:"usage"`
	// WithoutTokens and WithoutCost count the prompts for which Usage lacks that figure.
	WithoutTokens int `json:"prompts_without_tokens"`
	WithoutCost   int `json:"prompts_without_cost"`
}

// Usage returns the total of each agent that has run a prompt, sorted by name. It includes agents that have been detached since.
func (p Prompts) Usage(ctx context.Context, sandbox string) ([]AgentUsage, error) {
	return ask[[]AgentUsage](ctx, p.rpc, request{op: wire.OpPromptUsage, sandbox: sandbox}, wire.None{})
}
