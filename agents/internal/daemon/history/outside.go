package history

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// catchUp accounts for what has changed while no turn was recording. The caller has the turnstile.
func (r *Recorder) catchUp(ctx context.Context) (err error) {
	scan := r.scans.Add(1)
	store, now, err := r.take(ctx)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		if err == nil {
			r.caughtUp.Store(scan)
		}
	}()
	overtaken := func() bool { return r.recording != nil || r.opts.Journal.Removed() }
	if overtaken() {
		return nil
	}
	if r.ends.Head == "" || (now == r.ends.Head && r.owed == nil) {
		return r.advanceLocked(now)
	}

	entry := cmp.Or(r.owed, r.outside, &ledger.Turn{Kind: turn.Outside, Before: r.ends.Head})
	before := entry.Before
	r.mu.Unlock()
	changes, err := changesBetween(ctx, store, before, now)
	r.mu.Lock()
	if err != nil || overtaken() {
		return err
	}
	if entry.Kind == turn.Outside {
		return r.noteOutsideLocked(entry, now, changes)
	}
	return r.completeLocked(entry, now, changes)
}

// noteOutsideLocked begins or extends an entry of outside changes.
func (r *Recorder) noteOutsideLocked(entry *ledger.Turn, now checkpoint.ID, changes []checkpoint.Change) (err error) {
	entry.EndedAt = time.Now()
	if entry.ID == 0 {
		if len(changes) == 0 {
			return r.advanceLocked(now)
		}
		entry.QueuedAt, entry.StartedAt, entry.Outcome = entry.EndedAt, entry.EndedAt, control.OutcomeOK
		if entry.ID, err = r.opts.Ledger.AddTurn(r.opts.Sandbox.Name, *entry); err != nil {
			return err
		}
		entry.Number = r.nextNumberLocked()
	}
	r.outside = entry
	news := len(changes) != entry.Files // Otherwise a build in watch mode would fill the log.
	err = r.completeLocked(entry, now, changes)
	if news {
		files := phrase.Count(len(changes), "file")
		r.opts.Journal.Logf(control.EventOutside, "", "%s changed outside any turn: entry %d", files, entry.Number)
	}
	return err
}

// completeLocked stores an entry whose changes reach up to now.
func (r *Recorder) completeLocked(entry *ledger.Turn, now checkpoint.ID, changes []checkpoint.Change) error {
	defer r.changed.Raise()
	r.owed = nil
	if err := r.setChangesLocked(entry, now, changes); err != nil {
		return err
	}
	return errors.Join(r.opts.Ledger.UpdateTurn(*entry), r.advanceLocked(now))
}

// catchUpIfFree catches up unless a turn is recording or the sandbox has stopped. A report
// would otherwise miss what has changed since the last turn.
func (r *Recorder) catchUpIfFree(ctx context.Context) error {
	r.mu.Lock()
	free := r.recording == nil && r.files != nil
	r.mu.Unlock()
	if !free {
		return nil
	}
	earlier := r.scans.Load()
	leave, err := r.enterTurnstile(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if r.caughtUp.Load() > earlier { // Drafts that catch up at the same moment share a scan.
		return nil
	}
	return r.catchUp(ctx)
}

// catchUpAside catches up in the background, and logs a failure. It returns a channel that is closed when it has.
func (r *Recorder) catchUpAside(ctx context.Context) <-chan struct{} {
	done := make(chan struct{})
	r.background.Go(func() {
		defer close(done)
		err := r.catchUpIfFree(ctx)
		expected := errors.Is(err, errSwitchedOff) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, sandbox.ErrNotFound)
		if err != nil && ctx.Err() == nil && !expected {
			r.store.complain("a checkpoint failed: " + err.Error())
		}
	})
	return done
}

// TakeMissing takes the sandbox's first checkpoint in the background, or the one that a turn is still owed.
// It is quick, and returns a channel that is closed once nothing is missing.
func (r *Recorder) TakeMissing(ctx context.Context) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.owed != nil || r.ends.Head == "" {
		return r.catchUpAside(ctx)
	}
	done := make(chan struct{})
	close(done)
	return done
}
