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

// Dollars never rounds a cost down to nothing.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", cost)
}
