package ledger

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
)

// withTurns has nine turns in api. Each but the eighth changed two files, and the first has expired.
func withTurns(t *testing.T) *Ledger {
	l, _ := withSandbox(t)
	for number := 1; number <= 9; number++ {
		row := Turn{Before: "a", After: "b"}
		row.Number, row.EndedAt = number, time.Unix(int64(number), 0)
		var err error
		row.ID, err = l.AddTurn("api", row)
		must(t, err)
		if number != 8 {
			row.Files = 2
			must(t, l.SetChanges(row.ID, []checkpoint.Change{{Path: fmt.Sprint("z", number)}, {Path: "a\xff"}}))
		}
		must(t, l.UpdateTurn(row))
	}
	must(t, l.ExpireTurns("api", time.Unix(1, 0)))
	return l
}

func TestEachTurnOfAPageGetsItsOwnChanges(t *testing.T) {
	l := withTurns(t)
	turns, err := l.EndedTurns("api", 3, "")
	must(t, err)
	must(t, l.LoadChanges(turns))
	var got []string
	for _, row := range turns {
		for _, change := range row.Changes {
			got = append(got, fmt.Sprint(row.Number, " ", change.Path))
		}
	}
	if want := []string{"7 a\xff", "7 z7", "9 a\xff", "9 z9"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUndoableTurnsReachBackAsFarAsAsked(t *testing.T) {
	l := withTurns(t)
	for asked, want := range map[[2]int][]int{
		{2, math.MaxInt}: {7, 9}, {2, 9}: {7, 9}, {2, 5}: {5, 6, 7, 9}, {50, math.MaxInt}: {2, 3, 4, 5, 6, 7, 9},
	} {
		turns, err := l.UndoableTurns("api", asked[0], asked[1])
		must(t, err)
		var got []int
		for _, row := range turns {
			got = append(got, row.Number)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", asked, got, want)
		}
	}
}
