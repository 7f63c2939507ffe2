package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Turns returns the turns that have ended.
func (e *Engine) Turns(ctx context.Context, name string, opts control.TurnsOptions) ([]control.TurnRecord, error) {
	b, err := e.find(name)
	if err != nil {
		return nil, err
	}
	if !opts.Brief {
		<-e.catchUpAside(ctx, b)
	}
	stored, err := e.ledger.EndedTurns(name, opts.Last, b.relative(opts.Path))
	records := make([]control.TurnRecord, len(stored))
	for i, turn := range stored {
		turn.Outside, turn.Undoable, turn.Changes = turn.Kind == ledger.TurnOutside, turn.Before != "" && turn.After != "", []checkpoint.Change{}
		if err == nil && !opts.Brief && turn.Files > 0 {
			turn.Changes, err = e.ledger.Changes(turn.ID)
		}
		records[i] = turn.TurnRecord
	}
	return records, err
}

// relative reads a path as file calls do. The workspace itself is "".
func (b *box) relative(at string) string {
	at = path.Clean(at)
	for _, top := range []string{cmp.Or(b.Root, b.Source), sandbox.WorkspaceDir, "."} {
		if rest, inside := strings.CutPrefix(at+"/", top+"/"); inside {
			return strings.TrimSuffix(rest, "/")
		}
	}
	return at
}

// A comparison is a span's checkpoints.
type comparison struct {
	store    *checkpoint.Store
	from, to checkpoint.ID
	// turn and plan are set for an undo or a restore. Turn zero is the sandbox's beginning.
	turn ledger.Turn
	plan checkpoint.UndoPlan
	// chosen is the files that the plan is about, by their names in the checkpoints.
	chosen fileChoice
}

// present is the files as they are, or as they last were in a sandbox that has stopped.
func (e *Engine) present(ctx context.Context, b *box) (*checkpoint.Store, checkpoint.ID, error) {
	if err := e.catchUpIfFree(ctx, b); err != nil {
		return nil, "", b.explain(err)
	}
	e.mu.Lock()
	head, inTurn := b.history.Head, b.history.recording != nil
	e.mu.Unlock()
	if inTurn {
		return e.take(ctx, b)
	}
	store, err := e.store(b)
	if err == nil && head == "" {
		err = wire.Refused.With(fmt.Sprintf("%s has no checkpoint yet: run `baton start %[1]s`", b.Name))
	}
	return store, head, err
}

// recordedTurn returns a turn whose checkpoints are there. One in progress has no After.
func (e *Engine) recordedTurn(b *box, number int) (ledger.Turn, error) {
	turn, err := e.ledger.NumberedTurn(b.Name, number)
	switch {
	case err != nil:
	case turn.ID == 0:
		err = wire.NotFound.With(fmt.Sprintf("%s has no turn %d: see `baton turns %[1]s`", b.Name, number))
	case turn.Before == "" || (turn.After == "" && !turn.EndedAt.IsZero()):
		why := cmp.Or(turn.Problem, "they have expired: see [checkpoints] in config.toml")
		err = wire.Refused.With(fmt.Sprintf("turn %d has no checkpoints: %s", number, why))
	}
	return turn, err
}

// compare finds span's two checkpoints, but for the result of an undo, which plan works out.
// The caller holds inUse, so that neither expires meanwhile.
func (e *Engine) compare(ctx context.Context, b *box, span control.Span) (c comparison, err error) {
	if span.Of != "" && span.Of != control.Undo && span.Of != control.Restore {
		return c, wire.Invalid.With(fmt.Sprintf("there is no action %.60q", span.Of))
	}
	turn, err := e.recordedTurn(b, span.Turn)
	if c.from, c.to = turn.Before, turn.After; err == nil && span.Of == "" && c.to != "" && turn.Kind != ledger.TurnOutside {
		c.store, err = e.store(b)
		return c, err
	}

	var now checkpoint.ID
	if span.Of == control.Restore && isGone(b.Root) {
		c.store, now, err = e.takeOf(ctx, b, goneFolder{})
	} else {
		c.store, now, err = e.present(ctx, b)
	}
	if err != nil {
		return c, err
	}
	e.mu.Lock()
	origin := cmp.Or(b.history.Origin, now)
	e.mu.Unlock()
	if span.Turn == 0 && span.Of != control.Undo {
		turn = ledger.Turn{Before: origin, After: origin}
	} else if turn, err = e.recordedTurn(b, span.Turn); err != nil { // Catching up may have completed it.
		return c, err
	} else if span.Of != "" && turn.EndedAt.IsZero() {
		return c, wire.Refused.With(fmt.Sprintf("turn %d is still going on: wait for it, or end it with `baton release %s`", span.Turn, b.Name))
	}

	switch {
	case span.Of != "":
		c.from, c.to, c.turn = now, turn.After, turn
	case span.Turn == 0:
		c.from, c.to = origin, now
	default:
		c.from, c.to = turn.Before, cmp.Or(turn.After, now)
	}
	return c, nil
}

// comparing keeps a span's checkpoints for as long as use runs.
func (e *Engine) comparing(ctx context.Context, name string, span control.Span, choice fileChoice, use func(*box, comparison) error) error {
	b, err := e.find(name)
	if err != nil {
		return err
	}
	b.history.inUse.RLock()
	defer b.history.inUse.RUnlock()
	c, err := e.compare(ctx, b, span)
	if err == nil && span.Of != "" {
		err = e.plan(ctx, b, span.Of, choice, &c)
	}
	if err == nil {
		err = use(b, c)
	}
	if errors.Is(err, checkpoint.ErrGone) {
		return fmt.Errorf("%w: it was deleted from %s, or lost in a power cut; later turns are not affected", err, e.checkpointsDir(b))
	}
	return err
}

// Diff writes a span's patch.
func (e *Engine) Diff(ctx context.Context, name string, asked wire.Diff, out io.Writer) error {
	span := control.Span{Turn: asked.Turn, Of: control.Action(asked.Of)}
	if span.Of == "" && len(asked.Except) > 0 {
		return wire.Invalid.With("only the diff of an undo or a restore takes exceptions")
	}
	return e.comparing(ctx, name, span, fileChoice{asked.Paths, asked.Except}, func(b *box, c comparison) error {
		opts := checkpoint.DiffOptions{NoBinary: asked.NoBinary}
		if span.Of == "" { // A plan holds only what was chosen.
			opts.Paths = b.relativeAll(asked.Paths)
		}
		return c.store.Diff(ctx, out, c.from, c.to, opts)
	})
}

// Changes lists the files that differ between the two ends of span.
func (e *Engine) Changes(ctx context.Context, name string, span control.Span) (changes []checkpoint.Change, err error) {
	err = e.comparing(ctx, name, span, fileChoice{}, func(_ *box, c comparison) (err error) {
		changes, err = c.store.Changes(ctx, c.from, c.to)
		return err
	})
	return append([]checkpoint.Change{}, changes...), err
}

// Paths lists the files that are recorded.
func (e *Engine) Paths(ctx context.Context, name string) (paths []string, err error) {
	err = e.comparing(ctx, name, control.Span{}, fileChoice{}, func(_ *box, c comparison) (err error) {
		paths, err = c.store.Paths(ctx, c.to)
		return err
	})
	return paths, err
}
