package plain

import (
	"fmt"

	"github.com/baton/baton/agents/control"
)

// Place is where a comment was made, as "cart.js:8-9".
func Place(c control.Comment) string {
	if c.Removed {
		return fmt.Sprintf("%s:%v (removed)", c.Path, c.Lines)
	}
	return fmt.Sprintf("%s:%v", c.Path, c.Lines)
}

// Since says in brackets what has become of a comment's lines, unless nothing has.
func Since(c control.Comment) string {
	switch c.Now.State {
	case control.LinesMoved:
		return fmt.Sprintf(" (now at %d)", c.Now.Line)
	case control.LinesChanged:
		return " (changed since)"
	case control.LinesFileGone:
		return " (file gone)"
	}
	return ""
}
