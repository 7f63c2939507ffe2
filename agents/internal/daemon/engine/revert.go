package engine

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
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

var errConflicts = errors.New("later edits are in the way")

// Revert undoes a turn, or restores the tree to one.
func (e *Engine) Revert(ctx context.Context, name string, asked wire.Revert, send func(control.Place) error) (result control.Reverted, err error) {
	span := control.Span{Turn: asked.Turn, Of: control.Action(asked.Of)}
	if span.Of == "" {
		return result, wire.Invalid.With("a revert needs an action")
	}
	b, err := e.find(name)
	if err != nil {
		return result, err
	}
	if span.Of == control.Restore && isGone(b.Root) {
		if asked.DryRun {
			return e.revert(ctx, name, span, asked)
		}
		if err := e.remakeFolder(ctx, b, span, asked); err != nil {
			return result, err
		}
	}
	e.mu.Lock()
	_, err = e.findRunningLocked(name)
	busy := err == nil && len(b.lockState().all()) > 0
	e.mu.Unlock()
	if err != nil {
		return result, err
	}
	// What cannot work takes no turn. While another turn goes on, it is too early to tell.
	rehearsal := asked
	rehearsal.DryRun = true
	result, err = e.revert(ctx, name, span, rehearsal)
	if err != nil || asked.DryRun || (!busy && (len(result.Conflicts) > 0 || len(result.Changes) == 0)) {
		return result, err
	}
	if err := refuseDoubts(result, asked); err != nil && !busy {
		return result, err
	}

	what := fmt.Sprint("undo turn ", span.Turn)
	if span.Of == control.Restore {
		what = fmt.Sprint("restore to turn ", span.Turn)
	}
	result = control.Reverted{}
	err = e.errand(ctx, b, what, send, func(ctx context.Context) (err error) {
		// Half an undo would be worse than a whole one that is no longer wanted.
		if result, err = e.revert(context.WithoutCancel(ctx), name, span, asked); len(result.Conflicts) > 0 {
			return errConflicts
		}
		if errors.Is(err, wire.Refused) {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		l := b.history.recording
		if result.Turn, result.Joined = l.Number, l.Kind != ledger.TurnErrand; err == nil && span.Of == control.Undo && !result.Joined {
			l.Undoes = span.Turn
		}
		return err
	})
	if errors.Is(err, errConflicts) {
		err = nil
	}
	return result, err
}

func (e *Engine) revert(ctx context.Context, name string, span control.Span, asked wire.Revert) (control.Reverted, error) {
	result := control.Reverted{
		Changes: []checkpoint.Change{}, Conflicts: []control.RevertConflict{}, Doubts: []string{}, Committed: []checkpoint.Committed{},
		Left: []string{}, LeftBecause: map[string]checkpoint.LeftReason{}, NotCovered: []string{}, Unlinked: []string{},
	}
	err := e.comparing(ctx, name, span, fileChoice{asked.Paths, asked.Except}, func(b *box, c comparison) (err error) {
		if err := c.checkChoice(ctx, b); err != nil {
			return err
		}
		if len(c.plan.Conflicts) > 0 {
			result.Conflicts, err = e.blame(b, span.Turn, c.plan.Conflicts)
			return err
		}
		changes, err := c.store.Changes(ctx, c.from, c.to)
		if err != nil {
			return err
		}
		result.NotCovered = append(result.NotCovered, c.plan.NotCovered...)
		result.Unlinked = append(result.Unlinked, c.plan.Unlinked...)
		result.Committed = append(result.Committed, c.plan.Committed...)
		result.Doubts = append(result.Doubts, c.plan.Doubts...)
		if span.Of == control.Undo { // A restore is meant to drop later work, committed or not.
			doubts, err := e.undoDoubts(b, c.turn, changes)
			if err != nil {
				return err
			}
			result.Doubts = append(result.Doubts, slices.Concat(doubts, committedDoubt(c.plan.Committed))...)
		}
		if err := refuseDoubts(result, asked); err != nil {
			return err
		}
		left, err := e.restoreFiles(ctx, b, c, checkpoint.RestoreOptions{DryRun: asked.DryRun})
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
	})
	return result, err
}

func (e *Engine) restoreFiles(ctx context.Context, b *box, c comparison, opts checkpoint.RestoreOptions) (left []string, err error) {
	if opts.DryRun && isGone(b.Root) {
		return c.store.Restore(ctx, goneFolder{}, c.from, c.to, opts)
	}
	err = e.withFiles(b.Name, "", func(files sandbox.Sandbox) (err error) {
		left, err = c.store.Restore(ctx, files, c.from, c.to, opts)
		return err
	})
	return left, err
}

func committedDoubt(committed []checkpoint.Committed) []string {
	if len(committed) == 0 {
		return nil
	}
	var paths []string
	for _, file := range committed {
		paths = append(paths, file.String())
	}
	return []string{"it takes back what has been committed in " + listed(paths)}
}

func refuseDoubts(result control.Reverted, asked wire.Revert) error {
	if len(result.Doubts) == 0 || asked.Force || asked.DryRun {
		return nil
	}
	const advice = "see what it would do with --dry-run, leave files out with --except, or add --force to go ahead"
	return wire.Refused.With(fmt.Sprintf("nothing was changed, since %s: %s", strings.Join(result.Doubts, "; and "), advice))
}

// blame finds the later turns that changed each path.
func (e *Engine) blame(b *box, undone int, paths []string) (conflicts []control.RevertConflict, _ error) {
	for _, at := range paths {
		touched, err := e.ledger.EndedTurns(b.Name, 0, strings.TrimSuffix(at, "/"))
		if err != nil {
			return nil, err
		}
		var since time.Time
		if i := slices.IndexFunc(touched, func(t ledger.Turn) bool { return t.Number == undone }); i >= 0 {
			since = touched[i].EndedAt
		}
		conflict := control.RevertConflict{Path: at, Turns: []int{}}
		for _, turn := range touched {
			// A turn that was taken over ends after one with a greater number.
			if turn.Number > undone || (!since.IsZero() && turn.EndedAt.After(since)) {
				conflict.Turns = append(conflict.Turns, turn.Number)
			}
		}
		conflicts = append(conflicts, conflict)
	}
	return conflicts, nil
}
