package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// chain returns every turn that has begun, in the order in which each builds on the last. c.to is the present.
func (c comparison) chain() ([]ledger.Turn, error) {
	rows, err := c.Ledger.BegunTurns(c.Sandbox.Name)
	for i, row := range slices.Backward(rows) {
		switch {
		case !row.EndedAt.IsZero() || row.Suspended:
		case row.StartedAt.After(c.began): // It may be newer than c.to.
			rows[i].After = row.Before
		default:
			rows[i].After = c.to
		}
		// A turn that went on after a takeover builds on the operator's turn, although that has a greater
		// number. So it moves behind the turns that ended before it did.
		endsLater := func(other ledger.Turn) bool {
			return !other.EndedAt.IsZero() && (row.EndedAt.IsZero() || row.EndedAt.After(other.EndedAt))
		}
		if i+1 < len(rows) && rows[i].After != rows[i+1].Before {
			for j := i; j+1 < len(rows) && endsLater(rows[j+1]); j++ {
				rows[j], rows[j+1] = rows[j+1], rows[j]
			}
		}
	}
	return rows, err
}

// compose makes c the changes of a range of turns, of one agent's turns, or of that agent's in that range.
// c.to is the present. It returns what the patch has to say of some paths.
func (c *comparison) compose(ctx context.Context, asked wire.Diff, shown checkpoint.DiffOptions) (map[string]string, error) {
	steps, err := c.chosenSteps(asked)
	if err != nil || len(steps) == 0 {
		c.from = c.to
		return nil, err
	}
	composed, err := c.store.Compose(ctx, steps, checkpoint.ComposeOptions{FromEnd: asked.Agent == ""})
	if err != nil {
		return nil, err
	}
	c.from, c.to = composed.Before, composed.After
	notes, hidden := map[string]string{}, func(at string) bool { return !shown.Reaches(at) }
	for _, at := range slices.DeleteFunc(composed.Dependent, hidden) {
		notes[at] = "builds on changes by others, and applies only on top of those"
	}
	inseparable := slices.DeleteFunc(composed.Inseparable, hidden)
	for _, at := range inseparable {
		notes[at] = "left out, since other turns changed the same lines in between"
	}
	if len(inseparable) > 0 && !asked.Partial {
		const format = "these turns' changes to %s cannot be told from those that others made to the same lines in between: " +
			"leave that out with --except, or find the turns with `baton turns %s --path PATH` and diff each"
		return nil, wire.Refused.Withf(format, phrase.List(inseparable), c.Sandbox.Name)
	}
	return notes, nil
}

// chosenSteps returns the checkpoints of the turns that asked selects, oldest first. It leaves out those that changed nothing.
func (c comparison) chosenSteps(asked wire.Diff) (steps []checkpoint.Step, _ error) {
	rows, err := c.chain()
	if err != nil {
		return nil, err
	}
	name, first, last := c.Sandbox.Name, asked.Turn, cmp.Or(asked.Through, asked.Turn)
	switch {
	case asked.Of != "" || first > last:
		return nil, wire.Invalid.With("a range goes from an earlier turn to a later one, and takes no action")
	case last != 0 && !slices.ContainsFunc(rows, func(row ledger.Turn) bool { return row.Number == last }):
		return nil, NoSuchTurn(name, last)
	}
	newest := 0
	for _, row := range rows {
		newest = max(newest, row.Number)
	}
	rows = slices.DeleteFunc(rows, func(row ledger.Turn) bool {
		return row.Number < first || (last != 0 && row.Number > last) || (asked.Agent != "" && row.Agent != asked.Agent)
	})
	if len(rows) == 0 {
		return nil, wire.NotFound.Withf("none of those turns is %.60q's: see `baton turns %s`", asked.Agent, name)
	}
	for _, row := range slices.Backward(rows) {
		switch recorded := row.Before != "" && row.After != ""; {
		case recorded && row.Before != row.After:
			steps = append(steps, stepOf(row))
		case !recorded && (row.Files > 0 || row.Problem != ""):
			err := errNoCheckpoints(row)
			if end := cmp.Or(last, newest); row.Number < end {
				err = fmt.Errorf("%w; the range %d..%d leaves it out", err, row.Number+1, end)
			}
			return nil, err
		}
	}
	slices.Reverse(steps)
	return steps, nil
}
