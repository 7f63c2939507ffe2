package engine

import (
	"cmp"
	"context"
)

// handOverLocked lets go of the mutex meanwhile, and so do the steps that use it.
func (e *Engine) handOverLocked(ctx context.Context, b *box, l *lease, step func(context.Context) error) (ok bool) {
	e.mu.Unlock()
	problem := e.atHandOver(ctx, b, func(ctx context.Context) error {
		err := step(ctx)
		ok = err == nil
		return err
	})
	e.mu.Lock()
	l.Problem = cmp.Or(l.Problem, problem)
	return ok
}

func (b *box) record(l *lease) {
	h := &b.history
	h.recording, h.outside, h.handedTo = l, nil, nil
	h.version++
}

// beginRecordingLocked numbers a turn, after any outside changes that came before it.
// If its checkpoint fails, those count as the turn's. So it refuses a turn while that
// fails for a shortage, which will pass.
func (e *Engine) beginRecordingLocked(ctx context.Context, b *box, l *lease) error {
	var failure error
	if b.history.handedTo != l {
		e.handOverLocked(ctx, b, l, func(ctx context.Context) error {
			failure = e.catchUp(ctx, b)
			return failure
		})
	}
	if err := shortage(failure); err != nil || l.Outcome != "" {
		return err
	}
	l.Number, l.Before, b.history.owed = b.history.nextNumber(), b.history.Head, nil
	b.record(l)
	return nil
}

func (e *Engine) endRecordingLocked(b *box, l *lease) {
	h := &b.history
	if l.Number == 0 { // It ended before it began.
		l.Number, l.Before, l.After, h.outside = h.nextNumber(), h.Head, h.Head, nil
		return
	}
	ok := e.handOverLocked(context.Background(), b, l, func(ctx context.Context) error {
		store, err := e.store(b)
		after := l.After
		if err == nil && (!l.Suspended || after == "") {
			_, after, err = e.take(ctx, b)
		}
		if err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		changes, err := e.changesLocked(ctx, store, l.Before, after)
		if err == nil {
			err = e.setChangesLocked(b, &l.Turn, after, changes)
		}
		if err == nil && h.recording == l {
			err = e.advanceLocked(b, after)
		}
		return err
	})
	if h.recording == l {
		if b.record(nil); !ok && l.Before != "" {
			h.owed = &l.Turn
		}
		if state := b.lockState(); ok && state.suspended == nil && len(state.queue) > 0 {
			h.handedTo = state.queue[0]
		}
	}
	e.collectIfDueLocked(b)
}

func (e *Engine) pauseRecordingLocked(b *box, l *lease) {
	e.handOverLocked(context.Background(), b, l, func(ctx context.Context) error {
		_, now, err := e.take(ctx, b)
		if err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		l.After = now
		return e.advanceLocked(b, now)
	})
	b.record(nil)
}

// resumeRecordingLocked moves the turn's beginning past what was done while it was
// paused, so that one pair of checkpoints holds its own changes and no others.
func (e *Engine) resumeRecordingLocked(b *box, l *lease) {
	h := &b.history
	e.handOverLocked(context.Background(), b, l, func(ctx context.Context) error {
		if err := e.catchUp(ctx, b); err != nil || l.Before == "" || l.After == "" {
			return err
		}
		moved, err := h.store.Revert(ctx, l.Before, l.After, h.Head)
		if err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if l.Before = moved.ID; len(moved.Conflicts) > 0 {
			l.Problem = "its changes to " + listed(moved.Conflicts) + " include those that the operator made while it was paused"
		}
		return e.ledger.UpdateTurn(l.Turn)
	})
	l.After, h.owed = "", nil
	b.record(l)
}
