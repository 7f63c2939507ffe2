package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox"
)

// catchUp accounts for what has changed with no turn recording, and needs the turnstile.
func (e *Engine) catchUp(ctx context.Context, b *box) error {
	store, now, err := e.take(ctx, b)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	h := &b.history
	entry := cmp.Or(h.owed, h.outside, &ledger.Turn{Kind: ledger.TurnOutside, Before: h.Head})
	if h.recording != nil || b.removed {
		return nil
	}
	if h.Head == "" || (now == h.Head && h.owed == nil) {
		return e.advanceLocked(b, now)
	}

	changes, err := e.changesLocked(ctx, store, entry.Before, now)
	if err != nil || h.recording != nil || b.removed {
		return err
	}
	if entry.Kind == ledger.TurnOutside {
		if entry.EndedAt = time.Now(); entry.ID == 0 {
			if len(changes) == 0 {
				return e.advanceLocked(b, now)
			}
			entry.QueuedAt, entry.StartedAt, entry.Outcome = entry.EndedAt, entry.EndedAt, control.OutcomeOK
			if entry.ID, err = e.ledger.AddTurn(b.Name, *entry); err != nil {
				return err
			}
			entry.Number = h.nextNumber()
		}
		h.outside = entry
		if len(changes) != entry.Files { // Or a watcher's every write would be news.
			news := fmt.Sprintf("%s changed outside any turn: entry %d", count(len(changes), "file"), entry.Number)
			defer e.logLocked(b, control.EventOutside, "", news)
		}
	}
	h.owed = nil
	if err := e.setChangesLocked(b, entry, now, changes); err != nil {
		return err
	}
	return errors.Join(e.ledger.UpdateTurn(*entry), e.advanceLocked(b, now))
}

// catchUpIfFree is for a reader, who would otherwise miss what changed since the last turn.
func (e *Engine) catchUpIfFree(ctx context.Context, b *box) error {
	e.mu.Lock()
	free := b.history.recording == nil && b.live != nil
	e.mu.Unlock()
	if !free {
		return nil
	}
	leave, err := e.enterTurnstile(ctx, b)
	if err != nil {
		return err
	}
	defer leave()
	return e.catchUp(ctx, b)
}

// catchUpAside catches up in the background, and logs a failure.
func (e *Engine) catchUpAside(ctx context.Context, b *box) <-chan struct{} {
	done := make(chan struct{})
	e.background.Go(func() {
		defer close(done)
		err := e.catchUpIfFree(ctx, b)
		if err == nil || ctx.Err() != nil || errors.Is(err, errNoCheckpoints) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, sandbox.ErrNotFound) {
			return
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.complainLocked(b, "a checkpoint failed: "+err.Error())
	})
	return done
}
