package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/checkpoint"
)

const (
	collectEvery = time.Hour
	// alwaysUndoable is how many turns outlast the limit on size.
	alwaysUndoable = 3
)

// retention is the state of a box's garbage collection.
type retention struct {
	settings    config.Checkpoints
	collectedAt time.Time
	// floor is the size that the last collection could not get below.
	floor     int64
	interrupt context.CancelFunc
}

func (r *retention) interruptCollection() {
	if r.interrupt != nil {
		r.interrupt()
	}
}

// collectIfDueLocked collects in the background. A hand-over interrupts that, unless
// the store is over its size, which a busy sandbox would otherwise stay for good.
func (e *Engine) collectIfDueLocked(b *box) {
	h := &b.history
	if h.store == nil || h.interrupt != nil || e.closing {
		return
	}
	oversize := h.store.Size() > max(h.settings.MaxSize, h.floor+h.floor/10)
	if !oversize && time.Since(h.collectedAt) < min(collectEvery, h.settings.Keep) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	if h.interrupt = cancel; oversize {
		h.interrupt = func() {}
	}
	h.settings = e.checkpointSettingsLocked(b)
	settings := h.settings
	e.background.Go(func() {
		defer cancel()
		size, err := e.collect(ctx, b, settings)
		e.mu.Lock()
		defer e.mu.Unlock()
		h.interrupt = nil
		if errors.Is(err, errInUse) || ctx.Err() != nil {
			return
		}
		h.collectedAt, h.floor = time.Now(), size
		if err != nil {
			e.complainLocked(b, "old checkpoints could not be deleted: "+err.Error())
		} else if size > settings.MaxSize {
			e.complainLocked(b, "checkpoints are above max_size, "+fewUndoable+": "+shrinkAdvice)
		}
	})
}

var errInUse = errors.New("checkpoints are in use")

func (e *Engine) collect(ctx context.Context, b *box, settings config.Checkpoints) (size int64, err error) {
	leave, err := e.enterTurnstile(ctx, b)
	if err != nil {
		return 0, err
	}
	defer leave()
	store, err := e.store(b)
	if err != nil || !b.history.inUse.TryLock() {
		return 0, errInUse
	}
	defer b.history.inUse.Unlock()

	for cutoff := time.Now().Add(-settings.Keep); ; {
		keep, err := e.expireTurns(b, cutoff)
		if err == nil {
			err = store.Collect(ctx, keep)
		}
		if size = store.Size(); err != nil || size <= settings.MaxSize {
			return size, err
		}
		ends, err := e.ledger.UndoableEnds(b.Name)
		if err != nil || len(ends) <= alwaysUndoable {
			return size, err
		}
		cutoff = ends[(len(ends)-alwaysUndoable-1)/4]
	}
}

// expireTurns returns the checkpoints that are still needed. The ledger forgets the rest
// before they are deleted, so that a crash leaves no turn that names a missing one.
func (e *Engine) expireTurns(b *box, cutoff time.Time) ([]checkpoint.ID, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.ledger.ExpireTurns(b.Name, cutoff); err != nil {
		return nil, err
	}
	keep, err := e.ledger.Checkpoints(b.Name)
	h := &b.history
	held := []*ledger.Turn{h.owed, h.outside}
	for _, l := range b.leases {
		held = append(held, &l.Turn)
	}
	for _, turn := range held {
		if turn != nil {
			keep = append(keep, turn.Before, turn.After)
		}
	}
	return slices.DeleteFunc(keep, func(id checkpoint.ID) bool { return id == "" }), err
}
