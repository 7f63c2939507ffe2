package workspace

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// An ownHistory is the [History] of drafts that were given none. It keeps only what they need.
type ownHistory struct {
	lock       *turnLock
	store      *checkpoint.Store
	collecting sync.WaitGroup

	// taking guards the fields below. A turn waits for it before it may write, so that no checkpoint holds half a turn.
	taking *semaphore.Weighted
	latest checkpoint.ID
	// failure stands in for latest if that could not be taken.
	failure error
	// began is when the scan for latest began. before has the turns, held or suspended, that latest was taken ahead of.
	began  time.Time
	before []*Turn
	// collectAt is the size of the store at which it is next collected.
	collectAt int64
}

// minGarbage is how much the store may grow in any case before it is collected.
const minGarbage = 32 << 20

func newOwnHistory(w *Workspace, store *checkpoint.Store) *ownHistory {
	return &ownHistory{lock: w.lock, store: store, taking: semaphore.NewWeighted(1)}
}

func (h *ownHistory) Store() (*checkpoint.Store, error) { return h.store, nil }

// Settled implements [History]. If a turn was under way when the first draft was made, no checkpoint is from before it, and Settled
// takes the workspace as it is.
func (h *ownHistory) Settled(ctx context.Context) (checkpoint.ID, error) {
	asked := time.Now()
	if err := h.taking.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer h.taking.Release(1)
	state := h.lock.state()
	open := slices.DeleteFunc([]*Turn{state.Holder, state.Suspended}, func(t *Turn) bool { return t == nil })
	inSameTurn := slices.ContainsFunc(open, func(t *Turn) bool { return slices.Contains(h.before, t) })
	// A checkpoint that began after this call did is as good as a new one, so drafts that ask at once share it.
	fresh := h.failure == nil && len(h.before) == 0 && h.began.After(asked)
	if !inSameTurn && !fresh {
		sb, err := h.lock.useSandbox()
		if err != nil {
			return "", err
		}
		h.take(context.WithoutCancel(ctx), sb)
	}
	h.before = open
	return h.latest, h.failure
}

// take makes a new checkpoint the latest, and starts a collection once the store has about doubled in size.
func (h *ownHistory) take(ctx context.Context, sb sandbox.Sandbox) {
	previous := h.latest
	h.began = time.Now()
	taken, err := h.store.Take(ctx, sb)
	h.latest, h.failure = taken.ID, err
	size := h.store.Size()
	if h.collectAt != 0 && size > h.collectAt {
		// A draft may only just have been given the previous one. A failure costs only room.
		h.collecting.Go(func() { _ = h.store.Collect(ctx, []checkpoint.ID{previous, taken.ID}) })
		h.collectAt = 0
	} else if h.collectAt == 0 || 2*size+minGarbage < h.collectAt {
		h.collectAt = 2*size + minGarbage
	}
}

func (h *ownHistory) close() error {
	_ = h.taking.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer h.taking.Release(1)
	h.collecting.Wait()
	return h.store.Close()
}
