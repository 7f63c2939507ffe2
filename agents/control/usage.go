package control

// Usage is what an agent's model has consumed, as the agent reports it.
type Usage struct {
	// InputTokens includes those that were read from a cache.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is nil if the agent reports no cost.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}
