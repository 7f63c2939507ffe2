package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

var errConflicts = errors.New("later edits are in the way")

// Revert undoes a turn, or restores the tree to one.
func (e *Engine) Revert(ctx context.Context, name string, asked wire.Revert, send func(control.Place) error) (result control.Reverted, err error) {
	span := control.Span{Turn: asked.Turn, Of: control.Action(asked.Of)}
	if span.Of == "" {
		return result, wire.Invalid.With("a revert needs an action")
	}
	e.mu.Lock()
	b, err := e.findRunningLocked(name)
	busy := err == nil && len(b.lockState().all()) > 0
	e.mu.Unlock()
	if err != nil {
		return result, err
	}
	// What cannot work takes no turn. While another turn goes on, it is too early to tell.
	result, err = e.revert(ctx, name, span, wire.Revert{DryRun: true})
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
	result := control.Reverted{Changes: []checkpoint.Change{}, Conflicts: []control.RevertConflict{}, Left: []string{}, Doubts: []string{}}
	err := e.comparing(ctx, name, span, func(b *box, c comparison) (err error) {
		if len(c.conflicts) > 0 {
			result.Conflicts, err = e.blame(b, span.Turn, c.conflicts)
			return err
		}
		changes, err := c.store.Changes(ctx, c.from, c.to)
		if err != nil {
			return err
		}
		result.Left, result.Doubts = append(result.Left, c.unrecorded...), append(result.Doubts, c.doubts...)
		if len(c.unrecorded) > 0 && slices.ContainsFunc(changes, func(c checkpoint.Change) bool { return c.Kind == workspace.Deleted }) {
			result.Doubts = append(result.Doubts, "the turn removed the git-ignored "+listed(c.unrecorded)+", and the files that an undo deletes may have come from there")
		}
		if err := refuseDoubts(result, asked); err != nil {
			return err
		}
		return e.withFiles(name, "", func(files sandbox.Sandbox) error {
			left, err := c.store.Restore(ctx, files, c.from, c.to, checkpoint.RestoreOptions{DryRun: asked.DryRun})
			result.Left = append(result.Left, left...)
			result.Changes = append(result.Changes, slices.DeleteFunc(changes, func(c checkpoint.Change) bool { return slices.Contains(left, c.Path) })...)
			return err
		})
	})
	return result, err
}

func refuseDoubts(result control.Reverted, asked wire.Revert) error {
	if len(result.Doubts) == 0 || asked.Force || asked.DryRun {
		return nil
	}
	return wire.Refused.With(fmt.Sprintf("nothing was changed, since %s: see what it would do with --dry-run, and add --force to go ahead", strings.Join(result.Doubts, "; and ")))
}

func (e *Engine) doubts(b *box, turn ledger.Turn) (doubts []string, _ error) {
	if turn.Problem != "" {
		doubts = append(doubts, fmt.Sprintf("turn %d may hold others' changes too (%s)", turn.Number, turn.Problem))
	}
	undo, err := e.ledger.UndoneIn(b.Name, turn.Number)
	if undo != 0 {
		doubts = append(doubts, fmt.Sprintf("turn %d was undone already, in turn %d", turn.Number, undo))
	}
	return doubts, err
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
