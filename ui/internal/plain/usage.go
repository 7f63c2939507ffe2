package plain

import (
	"fmt"
	"strconv"

	"github.com/baton/baton/agents/control"
)

// Usage writes, for example, "12.4k in, 310 out, $0.04". A cost that is unknown is left out.
func Usage(u *control.Usage) string {
	if u == nil {
		return "tokens unknown"
	}
	text := Tokens(u.InputTokens) + " in, " + Tokens(u.OutputTokens) + " out"
	if u.CostUSD != nil {
		text += ", " + Dollars(*u.CostUSD)
	}
	return text
}

// Tokens writes a count in few characters: 950, 12.4k, 3.1M.
func Tokens(n int64) string {
	switch {
	case n < 1000:
		return strconv.FormatInt(n, 10)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// Dollars writes a cost to the cent, but never rounds one down to $0.00.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", cost)
}

// Unknown stands where a figure would, if the agent has not reported it.
const Unknown = "unknown"

// Figures returns the input tokens, the output tokens and the cost, for columns.
func Figures(u *control.Usage) (input, output, cost string) {
	switch {
	case u == nil:
		return Unknown, Unknown, Unknown
	case u.CostUSD == nil:
		return Tokens(u.InputTokens), Tokens(u.OutputTokens), Unknown
	}
	return Tokens(u.InputTokens), Tokens(u.OutputTokens), Dollars(*u.CostUSD)
}

// Total adds up several agents' totals, under the name "total".
func Total(agents []control.AgentUsage) control.AgentUsage {
	total := control.AgentUsage{Agent: "total"}
	for _, a := range agents {
		total.Prompts, total.Usage = total.Prompts+a.Prompts, total.Usage.Plus(a.Usage)
		total.WithoutTokens, total.WithoutCost = total.WithoutTokens+a.WithoutTokens, total.WithoutCost+a.WithoutCost
	}
	return total
}

// Lacking says which prompts the known figures of a total leave out, or returns "".
func Lacking(a control.AgentUsage) string {
	priced := a.Usage != nil && a.Usage.CostUSD != nil
	switch {
	case a.Usage == nil:
	case priced && a.WithoutCost > a.WithoutTokens && a.WithoutTokens > 0:
		return fmt.Sprintf("lacks %s (cost: %d)", Count(a.WithoutTokens, "prompt"), a.WithoutCost)
	case priced && a.WithoutCost > a.WithoutTokens:
		return "cost lacks " + Count(a.WithoutCost, "prompt")
	case a.WithoutTokens > 0:
		return "lacks " + Count(a.WithoutTokens, "prompt")
	}
	return ""
}
