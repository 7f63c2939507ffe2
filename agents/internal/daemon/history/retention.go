package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/checkpoint"
)

const (
	collectEvery = time.Hour
	// alwaysUndoable is how many turns outlast the limit on size.
	alwaysUndoable = 3
	// measurePatience is how long a new sandbox waits to learn its size.
	measurePatience = 10 * time.Second

	shrinkAdvice = "use a narrower folder, git-ignore what needs no undo, or set ignore or max_size under [checkpoints] in config.toml"
)

var (
	errInUse    = errors.New("checkpoints are in use")
	fewUndoable = fmt.Sprintf("so only the last %d turns stay undoable", alwaysUndoable)
)

// retention is the state of the deletion of old checkpoints.
type retention struct {
	// stopped means that no collection may begin any more.
	stopped     bool
	collecting  bool
	collectedAt time.Time
	// floor is the size that the last collection could not get below.
	floor int64
	// cancel is nil unless the collection under way may be interrupted.
	cancel context.CancelFunc
}

func (r *retention) interrupt() {
	if r.cancel != nil {
		r.cancel()
	}
}

func (r *Recorder) stopCollecting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retention.stopped = true
	r.retention.interrupt()
}

// collectIfDue collects in the background. A hand-over interrupts that, unless
// the store is over its size, which a busy sandbox would otherwise stay for good.
func (r *Recorder) collectIfDue() {
	r.mu.Lock()
	defer r.mu.Unlock()
	state, store, settings := &r.retention, r.store.store.Load(), r.store.settings.Load()
	if store == nil || state.collecting || state.stopped {
		return
	}
	// A store that could not get below the limit has to grow by a tenth before it is worth another try.
	oversize := store.Size() > max(settings.MaxSize, state.floor+state.floor/10)
	if !oversize && time.Since(state.collectedAt) < min(collectEvery, settings.Keep) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	state.collecting = true
	if !oversize {
		state.cancel = cancel
	}
	r.background.Go(func() {
		defer cancel()
		settings := r.store.loadSettings()
		size, err := r.collect(ctx, settings)
		r.mu.Lock()
		defer r.mu.Unlock()
		state.collecting, state.cancel = false, nil
		if errors.Is(err, errInUse) || ctx.Err() != nil {
			return
		}
		state.collectedAt, state.floor = time.Now(), size
		if err != nil {
			r.store.complain("old checkpoints could not be deleted: " + err.Error())
		} else if size > settings.MaxSize {
			r.store.complain("checkpoints are above max_size, " + fewUndoable + ": " + shrinkAdvice)
		}
	})
}

// collect deletes the checkpoints that are older than the settings allow, and then the oldest of
// the rest for as long as the store is too large. It returns the size that is left.
func (r *Recorder) collect(ctx context.Context, settings config.Checkpoints) (size int64, err error) {
	leave, err := r.enterTurnstile(ctx)
	if err != nil {
		return 0, err
	}
	defer leave()
	store, err := r.store.open()
	if err != nil || !r.inUse.TryLock() {
		return 0, errInUse
	}
	defer r.inUse.Unlock()

	for cutoff := time.Now().Add(-settings.Keep); ; {
		keep, err := r.expireTurns(cutoff)
		if err == nil {
			err = store.Collect(ctx, keep)
		}
		size = store.Size()
		if err != nil || size <= settings.MaxSize {
			return size, err
		}
		ends, err := r.opts.Ledger.UndoableEnds(r.opts.Sandbox.Name)
		if err != nil || len(ends) <= alwaysUndoable {
			return size, err
		}
		cutoff = ends[(len(ends)-alwaysUndoable-1)/4] // The oldest quarter goes next.
	}
}

// expireTurns returns the checkpoints that are still needed. The ledger forgets the rest
// before they are deleted, so that a crash leaves no turn that names a missing one.
func (r *Recorder) expireTurns(cutoff time.Time) ([]checkpoint.ID, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opts.Journal.Removed() { // Its name may be another sandbox's by now.
		return nil, errInUse
	}
	if err := r.opts.Ledger.ExpireTurns(r.opts.Sandbox.Name, cutoff); err != nil {
		return nil, err
	}
	keep, err := r.opts.Ledger.Checkpoints(r.opts.Sandbox.Name)
	inMemory := []*ledger.Turn{r.owed, r.outside}
	for t := range r.open {
		inMemory = append(inMemory, &t.row)
	}
	for _, row := range inMemory {
		if row != nil {
			keep = append(keep, row.Before, row.After)
		}
	}
	return slices.DeleteFunc(keep, func(id checkpoint.ID) bool { return id == "" }), err
}

// WarnOfSize logs and returns a warning if the first checkpoint alone is above max_size, since no
// collection ever deletes that one. Otherwise it returns nothing.
func (r *Recorder) WarnOfSize(ctx context.Context) (warning string) {
	store, err := r.store.open()
	if err != nil {
		return "" // Whatever keeps checkpoints from working is in the log.
	}
	r.mu.Lock()
	files, limit, taken := r.files, r.store.settings.Load().MaxSize, r.ends.Head != ""
	r.mu.Unlock()
	if files == nil || (taken && store.Size() <= limit) {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, measurePatience)
	defer cancel()
	size, err := store.Measure(ctx, files)
	amount, allowed := humanize.Bytes(uint64(size)), humanize.Bytes(uint64(limit))
	if err != nil {
		amount = "more than " + amount
	}
	switch {
	case size > limit:
		warning = fmt.Sprintf("the first checkpoint will store %s, which is above the limit of %s (max_size), %s",
			amount, allowed, fewUndoable)
	case errors.Is(err, context.DeadlineExceeded):
		warning = fmt.Sprintf("the folder is too large to count in %v: the first checkpoint will store %s, and the limit is %s (max_size)",
			measurePatience, amount, allowed)
	default:
		return ""
	}
	warning += ": " + shrinkAdvice
	r.opts.Journal.Logf(control.EventFailure, "", "%s", warning)
	return warning
}
