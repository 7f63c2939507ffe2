package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// clockSkew is how far the clock that stamps a container's files may be behind this host's.
const clockSkew = time.Minute

// A fileChoice limits an undo or a restore to some paths.
type fileChoice struct{ only, except []string }

func (b *box) relativeAll(typed []string) (paths []string) {
	for _, at := range typed {
		paths = append(paths, filepath.Clean(b.relative(at)))
	}
	return paths
}

// recordedNames turns the paths that a client gives into those of the checkpoints. JSON replaces each byte
// that is not UTF-8, so a path that a client took from a preview stands for all that are listed that way.
func (c comparison) recordedNames(ctx context.Context, b *box, given []string) ([]string, error) {
	names := b.relativeAll(given)
	if !slices.ContainsFunc(names, func(at string) bool { return strings.Contains(at, string(utf8.RuneError)) }) {
		return names, nil
	}
	listedAs := map[string][]string{}
	for _, id := range c.checkpoints() {
		paths, err := c.store.Paths(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, at := range slices.DeleteFunc(paths, utf8.ValidString) {
			shown := string([]rune(at))
			listedAs[shown] = append(listedAs[shown], at)
		}
	}
	var recorded []string
	for _, at := range names {
		if meant, found := listedAs[at]; found {
			recorded = append(recorded, meant...)
		} else {
			recorded = append(recorded, at)
		}
	}
	return recorded, nil
}

// checkpoints are those that an undo or a restore is worked out from.
func (c comparison) checkpoints() []checkpoint.ID {
	return []checkpoint.ID{c.from, c.turn.Before, c.turn.After}
}

// plan works out an undo or a restore of c.turn, and makes its result c.to.
func (e *Engine) plan(ctx context.Context, b *box, action control.Action, choice fileChoice, c *comparison) (err error) {
	before, after := c.turn.Before, c.turn.After
	if action == control.Restore {
		before, after = c.turn.After, c.from
	}
	if c.chosen.only, err = c.recordedNames(ctx, b, choice.only); err != nil {
		return err
	}
	if c.chosen.except, err = c.recordedNames(ctx, b, choice.except); err != nil {
		return err
	}
	opts := checkpoint.UndoOptions{
		Paths: c.chosen.only, Except: c.chosen.except,
		KeepEditorSaves: action == control.Undo && c.turn.Kind != ledger.TurnOutside && c.turn.Agent != control.Operator,
	}
	if opts.Began, err = e.changesBegan(b, action, c.turn); err != nil {
		return err
	}
	c.plan, err = c.store.PlanUndo(ctx, e.filesToPlanWith(b), before, after, c.from, opts)
	c.to = c.plan.ID
	return b.explain(err)
}

// filesToPlanWith is nil for a sandbox that has stopped.
func (e *Engine) filesToPlanWith(b *box) sandbox.FS {
	if isGone(b.Root) {
		return goneFolder{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if b.live == nil {
		return nil
	}
	return b.live.sandbox
}

// changesBegan is when the changes that an action takes back began, or zero if their files' times mean nothing.
func (e *Engine) changesBegan(b *box, action control.Action, turn ledger.Turn) (time.Time, error) {
	began := turn.StartedAt
	switch {
	case action == control.Restore:
		began = turn.EndedAt
	case turn.Kind == ledger.TurnErrand: // A flush keeps the times that files had in the copy.
		return time.Time{}, nil
	case turn.Kind == ledger.TurnOutside: // Its own times are when it was noticed.
		previous, err := e.ledger.NumberedTurn(b.Name, turn.Number-1)
		if err != nil {
			return time.Time{}, err
		}
		began = previous.EndedAt
	}
	if began.IsZero() {
		began = b.CreatedAt
	}
	if b.Provider.Remote() {
		began = began.Add(-clockSkew)
	}
	return began, nil
}

// checkChoice refuses a path that none of the checkpoints has, since a typo in an exception would undo the very file to keep.
func (c comparison) checkChoice(ctx context.Context, b *box) error {
	for _, at := range slices.Concat(c.chosen.only, c.chosen.except) {
		if !filepath.IsLocal(at) {
			return wire.Invalid.With(fmt.Sprintf("%s is outside %s: give a path from the top of its folder", at, b.Name))
		}
		recorded := func(id checkpoint.ID) bool {
			_, err := c.store.FS(id).Lstat(ctx, at)
			return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, sandbox.ErrNotDir)
		}
		if !slices.ContainsFunc(c.checkpoints(), recorded) {
			const advice = "give a path from the top of its folder, as --dry-run lists them"
			return wire.NotFound.With(fmt.Sprintf("nothing was changed, since %s has no record of %s: %s", b.Name, at, advice))
		}
	}
	return nil
}

// undoDoubts are the reasons that the ledger has against undoing a turn by these changes.
func (e *Engine) undoDoubts(b *box, turn ledger.Turn, changes []checkpoint.Change) (doubts []string, _ error) {
	if turn.Problem != "" {
		doubts = append(doubts, fmt.Sprintf("turn %d may hold others' changes too (%s)", turn.Number, turn.Problem))
	}
	changing := map[string]bool{}
	for _, change := range changes {
		changing[change.Path] = true
	}
	undos, err := e.ledger.StandingUndos(b.Name, turn.Number)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		undone, err := e.ledger.Changes(undo.ID)
		if err != nil {
			return nil, err
		}
		// An undo of some files leaves the others to be undone.
		if undo.Problem != "" || slices.ContainsFunc(undone, func(change checkpoint.Change) bool { return changing[change.Path] }) {
			return append(doubts, fmt.Sprintf("turn %d was undone already, in turn %d", turn.Number, undo.Number)), nil
		}
	}
	return doubts, nil
}
