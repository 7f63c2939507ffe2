package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A delivery is a landing that is being written to the workspace.
type delivery struct {
	// Tag and Step are as in the [Landing].
	Tag  string
	Step checkpoint.Step
	// Base becomes the draft's base once all is written.
	Base checkpoint.ID
	// Write is what is really written: Step, merged with whatever the user has saved since.
	Write checkpoint.Step
	// Paths are the draft's differences that land, and Commits says whether its commits follow them.
	Paths   []string
	Commits bool
	// failed means that this process has said so, and must therefore take it back even if all of it was written.
	failed bool
}

const (
	// maxDeliveries is how often a landing begins again because one of its files was saved just then.
	maxDeliveries = 10
	// shortagePatience is how long a landing that cannot be taken back waits for a shortage to pass, and shortagePoll how often it tries.
	shortagePatience, shortagePoll = 10 * time.Second, 20 * time.Millisecond
)

// deliver writes all of a landing, or none. If the user saves one of its files meanwhile, it takes back what it has written, merges
// with that save, and tries again. Only then does it scan the workspace.
func (f *draftFiles) deliver(ctx context.Context, order delivery) error {
	order.Write = order.Step
	for try := 1; ; try++ {
		next := f.record
		next.Delivery = &order
		if err := f.save(ctx, next); err != nil {
			return fmt.Errorf("nothing has landed: %w", err)
		}
		reached, left, err := f.replica.Deliver(ctx, order.Write.Before, order.Write.After)
		if err == nil && len(left) == 0 {
			_ = f.concludeDelivery(ctx, order) // If this cannot be stored, the next process finds the landing whole.
			return nil
		}
		now, failed := f.takeBackInTurn(ctx, checkpoint.Step{Before: order.Write.Before, After: reached})
		switch {
		case failed != nil:
			f.record.Delivery.failed = true
			return fmt.Errorf("the landing stopped half way, and is taken back when the draft is next used: %w", errors.Join(err, failed))
		case err != nil:
			return fmt.Errorf("nothing has landed: %w", err)
		case try == maxDeliveries:
			return fmt.Errorf("nothing has landed: %s keeps changing in the checkout, or has ignored files in its place", namePaths(left))
		}
		merged, clashes, err := f.replica.Merge(ctx, order.Step.Before, order.Step.After, now, ownWins)
		if err != nil {
			return fmt.Errorf("nothing has landed: %w", err)
		} else if len(clashes) > 0 {
			return f.mergeCollidingSave(ctx, now, order.Paths)
		}
		if _, err := f.replica.Stow(ctx, now, merged); err != nil {
			return fmt.Errorf("nothing has landed: %w", err)
		}
		order.Write = checkpoint.Step{Before: now, After: merged}
	}
}

// mergeCollidingSave is for a save of the user's that conflicts with a landing. It merges the workspace as it is now into the draft,
// and returns the error for the landing.
func (f *draftFiles) mergeCollidingSave(ctx context.Context, now checkpoint.ID, paths []string) error {
	seen, err := f.scan(ctx)
	if err == nil {
		seen, err = f.catchUp(ctx, seen, now)
	}
	if err != nil {
		return fmt.Errorf("nothing has landed: %w", err)
	}
	chosen, _ := newSelection(paths)
	if conflicts := chosen.conflicts(seen); len(conflicts) > 0 {
		return &ConflictError{Conflicts: conflicts}
	}
	return errors.New("nothing has landed: the checkout and the draft both changed during the check: land it again")
}

// concludeDelivery records that a landing is whole. That holds in this process even if it cannot be stored.
func (f *draftFiles) concludeDelivery(ctx context.Context, order delivery) error {
	next := f.record
	next.Delivery, next.Base, next.Scratch = nil, order.Base, false
	next.Tag, next.Landed, next.Committing = order.Tag, order.Step, order.Commits
	next.Guarded = slices.DeleteFunc(slices.Clone(next.Guarded), func(at string) bool { return slices.Contains(order.Paths, at) })
	f.record = next
	f.mu.Lock()
	f.lastLanding = Landing{Tag: order.Tag, Step: order.Step}
	f.mu.Unlock()
	return f.save(ctx, next)
}

// landCommits brings the draft's commits to the workspace, after their files. A failure only adds a note, since the files have landed.
func (f *draftFiles) landCommits(ctx context.Context, landed *Landing) error {
	if err := f.git.land(ctx, landed, f.followOptions(landed.Step.Before, len(landed.Changes) > 0)); err != nil {
		landed.Notes = append(landed.Notes, fmt.Sprintf("The files have landed, but the commits are still in the draft: %v.", err))
	}
	for _, note := range landed.Notes {
		if !slices.Contains(f.notes, note) {
			f.notes = append(f.notes, note)
		}
	}
	next := f.record
	next.Committing = false
	return f.save(ctx, next)
}

// takeBackInTurn is takeBack that sits out a brief shortage. Once the landing's turn is over, what it has written would count as
// somebody else's change.
func (f *draftFiles) takeBackInTurn(ctx context.Context, written checkpoint.Step) (checkpoint.ID, error) {
	for began := time.Now(); ; time.Sleep(shortagePoll) {
		if now, err := f.takeBack(ctx, written); !hostfs.IsShortage(err) || time.Since(began) > shortagePatience {
			return now, err
		}
	}
}

// takeBack removes from the workspace what a delivery has written, and drops the delivery from the record. Whatever the user has saved
// since stays. It returns the workspace as it is then.
func (f *draftFiles) takeBack(ctx context.Context, written checkpoint.Step) (checkpoint.ID, error) {
	var left []string
	for range maxDeliveries {
		now, err := f.store.Take(ctx, f.checkout)
		if err != nil {
			return "", err
		}
		undone, _, err := f.replica.Merge(ctx, written.After, now.ID, written.Before, ownWins)
		if err != nil {
			return "", err
		}
		if _, left, err = f.replica.Deliver(ctx, now.ID, undone); err != nil {
			return "", err
		} else if len(left) == 0 {
			next := f.record
			next.Delivery = nil
			return undone, f.save(ctx, next)
		}
	}
	return "", fmt.Errorf("%s keeps changing in the checkout", namePaths(left))
}

// recoverDelivery makes a landing that was cut short whole, if all of it was written and it has not failed, and otherwise absent.
func (f *draftFiles) recoverDelivery(ctx context.Context) error {
	order := f.record.Delivery
	if order == nil {
		return nil
	}
	now, err := f.store.Take(ctx, f.checkout)
	if err != nil {
		return err
	}
	whole, clashes, err := f.replica.Merge(ctx, order.Write.Before, now.ID, order.Write.After, ownWins)
	if err != nil {
		return err
	}
	if lacking, err := f.store.Changes(ctx, now.ID, whole); err != nil {
		return err
	} else if len(lacking)+len(clashes) == 0 && !order.failed {
		return f.concludeDelivery(ctx, *order)
	}
	if _, err := f.takeBack(ctx, order.Write); err != nil {
		return fmt.Errorf("take back half a landing: %w", err)
	}
	return nil
}
