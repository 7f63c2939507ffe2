package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
)

// A Turn is the record of one turn, from its joining the line to its end. The recorder's mutex guards it.
//
// Prepare, Pause, Resume and End take a checkpoint. The other methods are quick.
type Turn struct {
	recorder *Recorder
	row      ledger.Turn
}

// Queue stores a place in line.
func (r *Recorder) Queue(row ledger.Turn) (_ *Turn, err error) {
	if row.ID, err = r.opts.Ledger.AddTurn(r.opts.Sandbox.Name, row); err != nil {
		return nil, err
	}
	return r.Adopt(row), nil
}

// Adopt goes on with the record of a turn that is in the ledger already.
func (r *Recorder) Adopt(row ledger.Turn) *Turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &Turn{recorder: r, row: row}
	r.open[t] = true
	if row.Number != 0 && !row.Suspended {
		r.recordLocked(t)
	}
	return t
}

// ID is the id of the turn's row in the ledger.
func (t *Turn) ID() int64 { return t.row.ID }

// Number is the turn's own, or the next one while its first checkpoint is still being taken.
func (t *Turn) Number() int {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	return cmp.Or(t.row.Number, t.recorder.lastNumber+1)
}

// Forget deletes a place in line that was given up.
func (t *Turn) Forget() {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, t)
	r.opts.Journal.Report(r.opts.Ledger.DeleteTurn(t.row.ID))
}

// Prepare accounts for the changes that came before the turn. If its checkpoint fails, those count
// as the turn's. So it refuses the turn while that fails for a shortage, which will pass.
// othersWrote means that another program has had the folder since the turn before, whose checkpoint is then out of date.
func (t *Turn) Prepare(ctx context.Context, othersWrote bool) error {
	r := t.recorder
	if err := r.opts.Ledger.Ready(); err != nil {
		return err
	}
	r.mu.Lock()
	prepared := r.handedTo == t && !othersWrote
	r.mu.Unlock()
	if prepared {
		return nil
	}
	return shortage(t.atHandOver(ctx, r.catchUp))
}

// Begin numbers the turn, and counts changes as its own from now on. Nothing may write in it if that fails.
func (t *Turn) Begin(at time.Time) error {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	t.row.Number, t.row.StartedAt, t.row.Before = r.nextNumberLocked(), at, r.ends.Head
	r.recordLocked(t)
	return errors.Join(r.opts.Ledger.UpdateTurn(t.row), r.opts.Ledger.Flush())
}

// Store notes what a later supervisor must know: whether the turn is paused, and its outcome if it is ending.
func (t *Turn) Store(paused bool, outcome control.Outcome) {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	t.row.Suspended, t.row.Outcome = paused, outcome
	r.opts.Journal.Report(r.opts.Ledger.UpdateTurn(t.row))
}

// Pause records the turn's changes so far. Later ones are not its own.
func (t *Turn) Pause() {
	r := t.recorder
	_ = t.atHandOver(context.Background(), func(ctx context.Context) error {
		_, now, err := r.take(ctx)
		if err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		t.row.After = now
		return r.advanceLocked(now)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recordLocked(nil)
}

// Resume moves the turn's beginning past what was done while it was paused, so that one pair of
// checkpoints holds its own changes and no others.
func (t *Turn) Resume() {
	r := t.recorder
	_ = t.atHandOver(context.Background(), func(ctx context.Context) error {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
		r.mu.Lock()
		before, pausedAt, now := t.row.Before, t.row.After, r.ends.Head
		r.mu.Unlock()
		if before == "" || pausedAt == "" {
			return nil
		}
		moved, err := r.store.store.Load().Revert(ctx, before, pausedAt, now)
		if err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		t.row.Before = moved.ID
		if len(moved.Conflicts) > 0 {
			t.row.Problem = "its changes to " + phrase.List(moved.Conflicts) + " include those that the operator made while it was paused"
		}
		return r.opts.Ledger.UpdateTurn(t.row)
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	t.row.After = ""
	r.recordLocked(t)
}

// End records the changes of a turn that can no longer write. It reports whether its last checkpoint
// can also be the next turn's first: see [Turn.FollowAtOnce].
func (t *Turn) End() (fresh bool) {
	r := t.recorder
	r.mu.Lock()
	row := t.row
	if row.Number == 0 { // It ended before it began.
		t.row.Number = r.nextNumberLocked()
		t.row.Before, t.row.After = r.ends.Head, r.ends.Head
		r.outside = nil
	}
	r.mu.Unlock()
	if row.Number == 0 {
		return false
	}
	failure := t.atHandOver(context.Background(), func(ctx context.Context) error { return t.recordChanges(ctx, row) })
	defer r.collectIfDue()

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording != t {
		return false
	}
	r.recording = nil // Finish tells the watchers. Until then, the ledger would give them the turn before.
	if failure != nil && row.Before != "" {
		r.owed = &t.row
	}
	return failure == nil
}

// recordChanges takes the turn's last checkpoint, and stores its changes. A turn that ends while it is paused has that checkpoint already.
func (t *Turn) recordChanges(ctx context.Context, row ledger.Turn) error {
	r := t.recorder
	store, err := r.store.open()
	after := row.After
	if err == nil && (!row.Suspended || after == "") {
		_, after, err = r.take(ctx)
	}
	if err != nil {
		return err
	}
	changes, err := changesBetween(ctx, store, row.Before, after)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.setChangesLocked(&t.row, after, changes); err != nil || r.recording != t {
		return err
	}
	return r.advanceLocked(after)
}

// FollowAtOnce spares the turn a checkpoint, since it was waiting when the turn before took a fresh one.
func (t *Turn) FollowAtOnce() {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	t.recorder.handedTo = t
}

// Finish stores the turn's end, and tells the user. reason completes "ended turn 3:".
func (t *Turn) Finish(startedAt time.Time, outcome control.Outcome, reason string) {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.open, t)
	t.row.StartedAt, t.row.EndedAt, t.row.Outcome, t.row.Suspended = startedAt, time.Now(), outcome, false
	r.storeEnd(t.row, reason)
	r.changed.Raise()
}

func (r *Recorder) storeEnd(row ledger.Turn, reason string) {
	r.opts.Journal.Report(r.opts.Ledger.UpdateTurn(row))
	if row.Files > 0 {
		reason += "; " + phrase.Count(row.Files, "file") + " changed"
	}
	r.opts.Journal.Add(control.Event{
		Kind: control.EventTurnEnded, Agent: row.Agent, Outcome: row.Outcome,
		Message: fmt.Sprintf("ended turn %d after %v: %s", row.Number, phrase.Round(row.EndedAt.Sub(row.StartedAt)), reason),
	})
}
