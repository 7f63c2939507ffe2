package history

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Blame finds the turn behind each line of a file as it is now.
func (r *Recorder) Blame(ctx context.Context, at string) (result control.Blame, err error) {
	at = filepath.Clean(relative(r.opts.Sandbox, at))
	if !filepath.IsLocal(at) {
		return result, errOutside(r.opts.Sandbox, at)
	}
	err = r.comparing(ctx, control.Span{}, fileChoice{}, func(c comparison) error {
		rows, err := c.chain()
		if err != nil {
			return err
		}
		lines, err := c.store.Blame(ctx, at, c.from, blameSteps(rows), c.to)
		result = control.Blame{Lines: make([]control.BlamedLine, len(lines)), Turns: map[int]control.TurnRecord{}}
		for i, line := range lines {
			result.Lines[i] = control.BlamedLine{Text: line.Text, Turn: control.UnknownTurn}
			switch {
			case line.Step == checkpoint.AtOrigin:
				result.Lines[i].Turn = 0
			case line.Step != checkpoint.InGap && rows[line.Step].Problem == "": // With a problem, it may hold others' changes.
				row := rows[line.Step]
				row.Outside, row.Undoable = row.Kind == turn.Outside, !row.EndedAt.IsZero()
				result.Lines[i].Turn, result.Turns[row.Number] = row.Number, row.TurnRecord
			}
		}
		return err
	})
	return result, err
}

func blameSteps(rows []ledger.Turn) []checkpoint.BlameStep {
	steps := make([]checkpoint.BlameStep, len(rows))
	placeOf := func(number int) int {
		return slices.IndexFunc(rows, func(row ledger.Turn) bool { return row.Number == number })
	}
	for i, row := range rows {
		steps[i].Step = stepOf(row)
		if row.Undoes != 0 {
			steps[i].BringsBack, steps[i].Depth = true, placeOf(row.Undoes)
		} else if row.Restores != nil {
			steps[i].BringsBack, steps[i].Depth = true, placeOf(*row.Restores)+1
		}
	}
	return steps
}
