package plain

import (
	"strconv"

	"github.com/baton/baton/agents/control"
)

// Blamed names the turn behind a line, with a * if that is in progress, and its author.
func Blamed(blame control.Blame, number int) (turn, author string) {
	record := blame.Turns[number]
	switch {
	case number == control.UnknownTurn:
		return "?", "unknown"
	case number == 0:
		return "0", "-"
	case record.EndedAt.IsZero():
		return "*" + strconv.Itoa(number), Line(Author(record))
	}
	return strconv.Itoa(number), Line(Author(record))
}
