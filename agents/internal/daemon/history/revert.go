package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Errand says what the turn of an undo or a restore is for.
func Errand(asked wire.Revert) string {
	switch {
	case control.Action(asked.Of) == control.Restore:
		return fmt.Sprint("restore to turn ", asked.Turn)
	case asked.Lines != checkpoint.Lines{}:
		return fmt.Sprint("undo part of turn ", asked.Turn)
	}
	return fmt.Sprint("undo turn ", asked.Turn)
}

// Revert undoes a turn, or restores the files to one. Conflicts are in the result, and are no error.
// Unless it is a dry run, the caller holds the turn, which the result names.
func (r *Recorder) Revert(ctx context.Context, asked wire.Revert) (control.Reverted, error) {
	result := control.Reverted{
		Changes: []checkpoint.Change{}, Conflicts: []control.RevertConflict{}, Doubts: []string{}, Committed: []checkpoint.Committed{},
		Left: []string{}, LeftBecause: map[string]checkpoint.LeftReason{}, NotCovered: []string{}, Unlinked: []string{},
	}
	span := control.Span{Turn: asked.Turn, Of: control.Action(asked.Of)}
	err := r.comparing(ctx, span, fileChoice{asked.Paths, asked.Except, asked.Lines}, func(c comparison) (err error) {
		if err := c.checkChoice(ctx); err != nil {
			return err
		}
		if len(c.plan.Conflicts) > 0 {
			result.Conflicts, err = c.conflicts()
			return err
		}
		files := r.presentFiles()
		if asked.DryRun {
			files = r.filesOrGone()
		}
		return c.apply(ctx, files, asked, &result)
	})
	if asked.DryRun || len(result.Conflicts) > 0 || errors.Is(err, wire.Refused) {
		return result, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	row := &r.recording.row
	result.Turn, result.Joined = row.Number, row.Kind != turn.Errand
	switch {
	case err != nil || result.Joined:
	case span.Of == control.Undo:
		row.Undoes = span.Turn
	case span.Of == control.Restore:
		row.Restores = &span.Turn
	}
	return result, err
}

// apply carries out the plan, unless there are doubts, and says in result what it did and left.
func (c comparison) apply(ctx context.Context, files sandbox.FS, asked wire.Revert, result *control.Reverted) error {
	changes, err := c.store.Changes(ctx, c.from, c.to)
	if err != nil {
		return err
	}
	result.NotCovered = append(result.NotCovered, c.plan.NotCovered...)
	result.Unlinked = append(result.Unlinked, c.plan.Unlinked...)
	result.Committed = append(result.Committed, c.plan.Committed...)
	result.Doubts = append(result.Doubts, c.plan.Doubts...)
	if control.Action(asked.Of) == control.Undo { // A restore is meant to drop later work, committed or not.
		doubts, err := c.undoDoubts(ctx)
		if err != nil {
			return err
		}
		result.Doubts = append(result.Doubts, slices.Concat(doubts, committedDoubt(c.plan.Committed))...)
	}
	if err := RefuseDoubts(*result, asked); err != nil {
		return err
	}
	if files == nil {
		return ErrStopped
	}

	left, err := c.store.Restore(ctx, files, c.from, c.to, checkpoint.RestoreOptions{DryRun: asked.DryRun})
	maps.Copy(result.LeftBecause, c.plan.Left)
	for _, at := range left {
		result.LeftBecause[at] = checkpoint.Obstructed
		if path.Base(at) == ".git" {
			result.LeftBecause[at] = checkpoint.NotRecorded
		}
	}
	for _, change := range changes {
		if _, isLeft := slices.BinarySearch(left, change.Path); !isLeft {
			result.Changes = append(result.Changes, change)
		} else if change.Content == checkpoint.TooLarge {
			result.LeftBecause[change.Path] = checkpoint.NotStored
		}
	}
	result.Left = append(result.Left, slices.Sorted(maps.Keys(result.LeftBecause))...)
	return err
}

// RefuseDoubts returns an error if a revert has doubts, and is neither forced nor a dry run.
func RefuseDoubts(result control.Reverted, asked wire.Revert) error {
	if len(result.Doubts) == 0 || asked.Force || asked.DryRun {
		return nil
	}
	const advice = "see what it would do with --dry-run, leave files out with --except, or add --force to go ahead"
	return wire.Refused.Withf("nothing was changed, since %s: %s", strings.Join(result.Doubts, "; and "), advice)
}

func committedDoubt(committed []checkpoint.Committed) []string {
	if len(committed) == 0 {
		return nil
	}
	var paths []string
	for _, file := range committed {
		paths = append(paths, file.String())
	}
	return []string{"it takes back what has been committed in " + phrase.List(paths)}
}

// undoDoubts are the reasons that the ledger has against undoing the turn as planned.
func (c comparison) undoDoubts(ctx context.Context) (doubts []string, _ error) {
	if c.turn.Problem != "" {
		doubts = append(doubts, fmt.Sprintf("turn %d may hold others' changes too (%s)", c.turn.Number, c.turn.Problem))
	}
	undos, err := c.Ledger.StandingUndos(c.Sandbox.Name, c.turn.Number)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		repeats := undo.Problem != "" || undo.Before == "" || undo.After == ""
		if !repeats { // An undo of some files or lines leaves the others to be undone.
			if repeats, err = c.store.Repeats(ctx, stepOf(c.turn), stepOf(undo), checkpoint.Step{Before: c.from, After: c.to}); err != nil {
				return nil, err
			}
		}
		if repeats {
			return append(doubts, fmt.Sprintf("turn %d was undone already, in turn %d", c.turn.Number, undo.Number)), nil
		}
	}
	return doubts, nil
}

func stepOf(row ledger.Turn) checkpoint.Step {
	return checkpoint.Step{Before: row.Before, After: row.After}
}

// conflicts finds the later turns that changed each path in conflict.
func (c comparison) conflicts() (conflicts []control.RevertConflict, _ error) {
	undone := c.turn.Number
	for _, at := range c.plan.Conflicts {
		touched, err := c.Ledger.EndedTurns(c.Sandbox.Name, 0, strings.TrimSuffix(at, "/"))
		if err != nil {
			return nil, err
		}
		var since time.Time
		if i := slices.IndexFunc(touched, func(row ledger.Turn) bool { return row.Number == undone }); i >= 0 {
			since = touched[i].EndedAt
		}
		conflict := control.RevertConflict{Path: at, Turns: []int{}}
		for _, row := range touched {
			// A turn that was taken over ends after one with a greater number.
			if row.Number > undone || (!since.IsZero() && row.EndedAt.After(since)) {
				conflict.Turns = append(conflict.Turns, row.Number)
			}
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts, nil
}
