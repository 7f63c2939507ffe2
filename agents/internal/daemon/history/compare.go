package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A comparison is the two checkpoints of a span, and what is worked out from them.
type comparison struct {
	Options
	store    *checkpoint.Store
	from, to checkpoint.ID
	// began is just before the files were looked at.
	began time.Time
	// turn and plan are set for an undo or a restore. Turn zero is the sandbox's beginning.
	turn ledger.Turn
	plan checkpoint.UndoPlan
	// chosen is the files that the plan is about, by their names in the checkpoints.
	chosen fileChoice
}

// Turns returns the turns that have ended.
func (r *Recorder) Turns(ctx context.Context, opts control.TurnsOptions) ([]control.TurnRecord, error) {
	if !opts.Brief {
		<-r.catchUpAside(ctx)
	}
	rows, err := r.opts.Ledger.EndedTurns(r.opts.Sandbox.Name, opts.Last, relative(r.opts.Sandbox, opts.Path))
	if err == nil && !opts.Brief && !opts.NoChanges {
		err = r.opts.Ledger.LoadChanges(rows)
	}
	records := make([]control.TurnRecord, len(rows))
	for i, row := range rows {
		row.Outside, row.Undoable = row.Kind == turn.Outside, row.Before != "" && row.After != ""
		if row.Changes == nil {
			row.Changes = []checkpoint.Change{}
		}
		records[i] = row.TurnRecord
	}
	return records, err
}

// Diff writes a span's patch.
func (r *Recorder) Diff(ctx context.Context, asked wire.Diff, out io.Writer) error {
	return r.diffing(ctx, asked, func(c comparison, opts checkpoint.DiffOptions) error {
		return c.store.Diff(ctx, out, c.from, c.to, opts)
	})
}

// Stat lists the files of that patch.
func (r *Recorder) Stat(ctx context.Context, asked wire.Diff) (changes []checkpoint.Change, err error) {
	err = r.diffing(ctx, asked, func(c comparison, opts checkpoint.DiffOptions) (err error) {
		changes, err = c.store.Stat(ctx, c.from, c.to, opts)
		return err
	})
	return append([]checkpoint.Change{}, changes...), err
}

func (r *Recorder) diffing(ctx context.Context, asked wire.Diff, use func(comparison, checkpoint.DiffOptions) error) error {
	span, several := control.Span{Turn: asked.Turn, Of: control.Action(asked.Of)}, asked.Through != 0 || asked.Agent != ""
	if several {
		span = control.Span{}
	}
	return r.comparing(ctx, span, fileChoice{asked.Paths, asked.Except, asked.Lines}, func(c comparison) (err error) {
		opts := checkpoint.DiffOptions{NoBinary: asked.NoBinary}
		if span.Of == "" { // A plan holds only what was chosen.
			opts.Paths, opts.Except = relativeAll(c.Sandbox, asked.Paths), relativeAll(c.Sandbox, asked.Except)
		}
		if several {
			if opts.Notes, err = c.compose(ctx, asked, opts); err != nil {
				return err
			}
		}
		return use(c, opts)
	})
}

// Changes lists the files that differ between the two ends of span.
func (r *Recorder) Changes(ctx context.Context, span control.Span) ([]checkpoint.Change, error) {
	return r.Stat(ctx, wire.Diff{Turn: span.Turn, Of: string(span.Of)})
}

// Paths lists the files that are recorded.
func (r *Recorder) Paths(ctx context.Context) (paths []string, err error) {
	err = r.comparing(ctx, control.Span{}, fileChoice{}, func(c comparison) (err error) {
		paths, err = c.store.Paths(ctx, c.to)
		return err
	})
	return paths, err
}

// comparing keeps a span's checkpoints for as long as use runs.
func (r *Recorder) comparing(ctx context.Context, span control.Span, choice fileChoice, use func(comparison) error) error {
	if choice.lines != (checkpoint.Lines{}) && span.Of != control.Undo {
		return wire.Invalid.With("only an undo takes a choice of lines")
	}
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	end := r.opts.Journal.Tasks.Begin("Working out the changes")
	c, err := r.compare(ctx, span)
	end()
	if err == nil && span.Of != "" {
		err = c.makePlan(ctx, r.filesOrGone(), span.Of, choice)
	}
	if err == nil {
		err = use(c)
	}
	switch {
	case errors.Is(err, checkpoint.ErrNoLines):
		return wire.Refused.With(err.Error())
	case errors.Is(err, checkpoint.ErrGone):
		return fmt.Errorf("%w: it was deleted from %s, or lost in a power cut; later turns are not affected", err, r.store.dir())
	}
	return err
}

// compare finds span's two checkpoints, but for the result of an undo, which makePlan works out.
// The caller holds inUse, so that neither expires meanwhile.
func (r *Recorder) compare(ctx context.Context, span control.Span) (c comparison, err error) {
	if span.Of != "" && span.Of != control.Undo && span.Of != control.Restore {
		return c, wire.Invalid.Withf("there is no action %.60q", span.Of)
	}
	c.Options, c.began = r.opts, time.Now()
	if row, err := r.recordedTurn(span.Turn); err == nil && span.Of == "" && row.After != "" && row.Kind != turn.Outside {
		c.from, c.to = row.Before, row.After
		c.store, err = r.store.open()
		return c, err
	}

	var now checkpoint.ID
	if span.Of == control.Restore && provision.IsGone(r.opts.Sandbox.Root) {
		c.store, now, err = r.store.take(ctx, goneFolder{})
	} else {
		c.store, now, err = r.present(ctx)
	}
	if err != nil {
		return c, err
	}
	r.mu.Lock()
	origin := cmp.Or(r.ends.Origin, now)
	r.mu.Unlock()

	row := ledger.Turn{Before: origin, After: origin}
	if span.Turn != 0 || span.Of == control.Undo {
		if row, err = r.recordedTurn(span.Turn); err != nil { // Catching up may have completed it.
			return c, err
		}
		if span.Of != "" && row.EndedAt.IsZero() {
			return c, errStillGoingOn(c.Sandbox.Name, span.Turn)
		}
	}
	switch {
	case span.Of != "":
		c.from, c.to, c.turn = now, row.After, row
	case span.Turn == 0:
		c.from, c.to = origin, now
	default:
		c.from, c.to = row.Before, cmp.Or(row.After, now)
	}
	return c, nil
}

// present returns the files as they are, or as they last were in a sandbox that has stopped.
func (r *Recorder) present(ctx context.Context) (*checkpoint.Store, checkpoint.ID, error) {
	if err := r.catchUpIfFree(ctx); err != nil {
		return nil, "", err
	}
	r.mu.Lock()
	head, inTurn := r.ends.Head, r.recording != nil
	r.mu.Unlock()
	if inTurn {
		return r.take(ctx)
	}
	store, err := r.store.open()
	if err == nil && head == "" {
		err = errNoCheckpointYet(r.opts.Sandbox.Name)
	}
	return store, head, err
}

// recordedTurn returns a turn whose checkpoints are there. One in progress has no After.
func (r *Recorder) recordedTurn(number int) (ledger.Turn, error) {
	row, err := r.opts.Ledger.NumberedTurn(r.opts.Sandbox.Name, number)
	switch {
	case err != nil:
	case row.ID == 0:
		err = NoSuchTurn(r.opts.Sandbox.Name, number)
	case row.Before == "" || (row.After == "" && !row.EndedAt.IsZero()):
		err = errNoCheckpoints(row)
	}
	return row, err
}
