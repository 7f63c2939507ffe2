package history

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// WithFiles gives use the files before and after a turn, or for turn zero at the sandbox's beginning and now.
func (r *Recorder) WithFiles(ctx context.Context, turn int, use func(before, after sandbox.FS) error) error {
	return r.comparing(ctx, control.Span{Turn: turn}, fileChoice{}, func(c comparison) error {
		return use(c.store.FS(c.from), c.store.FS(c.to))
	})
}

// WithStore gives use the checkpoints, none of which is collected meanwhile.
func (r *Recorder) WithStore(use func(*checkpoint.Store) error) error {
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	store, err := r.store.open()
	if err != nil {
		return err
	}
	return use(store)
}

// DraftDiffOptions returns what applies of a request to a draft's unlanded work, and refuses what only applies to turns.
func (r *Recorder) DraftDiffOptions(asked wire.Diff) (checkpoint.DiffOptions, error) {
	if asked.Turn != 0 || asked.Through != 0 || asked.Of != "" || asked.Agent != "" || asked.Lines != (checkpoint.Lines{}) {
		return checkpoint.DiffOptions{}, wire.Invalid.With("work that has not landed is in no turn: name either a draft or turns")
	}
	stored := r.opts.Sandbox
	paths, except := relativeAll(stored, asked.Paths), relativeAll(stored, asked.Except)
	return checkpoint.DiffOptions{Paths: paths, Except: except, NoBinary: asked.NoBinary}, nil
}

// Origin is what the history knows of where a file's content comes from.
type Origin struct {
	// Agent made the turn in question, or else was the last to change the file. It is never the operator.
	Agent string
	// Secret means that a diff has withheld the file, such as for being a copy of a secret.
	Secret bool
}

// OriginOf looks at the turn with that number, if there is one, and at the latest that changed path.
func (r *Recorder) OriginOf(path string, number int) (origin Origin, _ error) {
	const lookedAt = 20
	name, store := r.opts.Sandbox.Name, r.opts.Ledger
	turns, err := store.EndedTurns(name, lookedAt, path)
	if err != nil {
		return origin, err
	}
	named, err := store.NumberedTurn(name, number)
	if err != nil {
		return origin, err
	}
	withheld := func(c checkpoint.Change) bool { return c.Path == path && c.Content == checkpoint.Secret }
	for _, t := range slices.Concat(turns, []ledger.Turn{named}) {
		if t.Agent != "" && t.Agent != control.Operator {
			origin.Agent = t.Agent
		}
		changes, err := store.Changes(t.ID)
		if err != nil {
			return origin, err
		}
		origin.Secret = origin.Secret || slices.ContainsFunc(changes, withheld)
	}
	return origin, nil
}
