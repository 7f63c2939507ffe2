// Package history records what changes in a sandbox's files, as a chain of checkpoints in which
// every change belongs to one turn or to one entry of outside changes. It also compares and reverts them.
//
// A Recorder has a mutex of its own, which it never holds while it reads the files. It never calls
// back into its sandbox, so the calls that say they are quick may be made with the sandbox's mutex held.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Options configures a [Recorder].
type Options struct {
	Sandbox ledger.Sandbox
	// Original is the user's own folder that a copy comes from, by way of any other copies.
	Original string
	Paths    config.Paths
	Ledger   *ledger.Ledger
	Journal  *journal.Journal
}

// A Recorder keeps one sandbox's history, and is safe for concurrent use.
type Recorder struct {
	Drafts Drafts

	opts  Options
	store *lazyStore

	// turnstile is held from taking a checkpoint until it is recorded. inUse is held
	// for reading by whoever uses a checkpoint that the ledger does not name.
	turnstile chan struct{}
	inUse     sync.RWMutex
	// background counts the checkpoints and collections that no request waits for.
	background sync.WaitGroup
	// changed is raised whenever Watch may have something else to send.
	changed journal.Signal
	// scans counts the times that catchUp has begun, and caughtUp is that count for the last that succeeded.
	scans, caughtUp atomic.Int64

	mu sync.Mutex
	// files is nil while the sandbox is stopped.
	files sandbox.FS
	// ends are the two ends of the chain of checkpoints.
	ends ledger.History
	// open is the turns that have not ended.
	open map[*Turn]bool
	// recording is the turn that changes are counted in.
	recording *Turn
	// handedTo is the turn that was waiting when the last one ended. That one's last checkpoint is its first.
	handedTo *Turn
	// owed is a turn whose last checkpoint failed. The next checkpoint is taken for its end.
	owed *ledger.Turn
	// outside is the latest entry, if that is one of outside changes, which can grow.
	outside    *ledger.Turn
	lastNumber int
	// slow means that a hand-over gave up on whoever has the turnstile now.
	slow      bool
	retention retention
}

// New returns the recorder of a sandbox with no history yet. It opens nothing before it needs to.
func New(opts Options) *Recorder {
	r := &Recorder{opts: opts, store: &lazyStore{opts: opts}, turnstile: make(chan struct{}, 1), open: map[*Turn]bool{}}
	r.Drafts.r = r
	return r
}

// Load reads where an earlier supervisor left off. It comes before any turn.
func (r *Recorder) Load() error {
	name, store := r.opts.Sandbox.Name, r.opts.Ledger
	ends, endsErr := store.History(name)
	last, lastErr := store.LastTurn(name)
	changed, changedErr := store.LastChange(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ends, r.lastNumber, r.owed = ends, last, nil
	// That supervisor may have died while it still owed a turn its checkpoint.
	if ends.Head != "" && changed.Before == ends.Head {
		r.owed = &changed
	}
	return errors.Join(endsErr, lastErr, changedErr)
}

// SetFiles gives the files of a sandbox that has started, or nil for one that has stopped. It is quick.
func (r *Recorder) SetFiles(files sandbox.FS) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files = files
}

func (r *Recorder) presentFiles() sandbox.FS {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.files
}

// Busy reports whether a checkpoint is being taken or collected. It is quick.
func (r *Recorder) Busy() bool { return len(r.turnstile) > 0 }

// Scanning says why the last checkpoint could not go by the kernel's events, and is empty if it could. It is quick.
func (r *Recorder) Scanning() string {
	if why := r.store.scanning.Load(); why != nil && *why != nil {
		return fmt.Sprintf("%s: %v", r.opts.Sandbox.Name, *why)
	}
	return ""
}

// Freeze keeps the recorder from writing to the ledger until thaw is called.
func (r *Recorder) Freeze() (thaw func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

// Close waits for the work in the background, and releases the checkpoints.
func (r *Recorder) Close() error {
	r.stopCollecting()
	r.background.Wait()
	return r.store.close()
}

// Delete removes the checkpoints of a sandbox that has been removed.
func (r *Recorder) Delete() error {
	r.stopCollecting()
	r.turnstile <- struct{}{}
	defer func() { <-r.turnstile }()
	_ = r.store.close() // Whatever it could not write is about to go.
	return os.RemoveAll(r.store.dir())
}

// take records the files as they are. Unless the caller has the turnstile or inUse,
// the result may be collected at any moment.
func (r *Recorder) take(ctx context.Context) (*checkpoint.Store, checkpoint.ID, error) {
	return r.store.take(ctx, r.presentFiles())
}

func (r *Recorder) enterTurnstile(ctx context.Context) (leave func(), err error) {
	select {
	case r.turnstile <- struct{}{}:
		return func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.slow = false
			<-r.turnstile
		}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *Recorder) nextNumberLocked() int {
	r.lastNumber++
	return r.lastNumber
}

// recordLocked counts the changes from now on as t's, or as outside changes if t is nil. No earlier entry can grow any more.
func (r *Recorder) recordLocked(t *Turn) {
	r.recording, r.outside, r.owed, r.handedTo = t, nil, nil, nil
	r.changed.Raise()
}

// setChangesLocked gives an entry its changes. The caller stores the entry itself.
func (r *Recorder) setChangesLocked(entry *ledger.Turn, after checkpoint.ID, changes []checkpoint.Change) error {
	if len(changes)+entry.Files > 0 {
		if err := r.opts.Ledger.SetChanges(entry.ID, changes); err != nil {
			return err
		}
	}
	entry.After, entry.Files, entry.Added, entry.Removed = after, len(changes), 0, 0
	for _, change := range changes {
		entry.Added += change.Added
		entry.Removed += change.Removed
	}
	return nil
}

// advanceLocked notes that every change up to head is accounted for.
func (r *Recorder) advanceLocked(head checkpoint.ID) error {
	if r.ends.Head == head {
		return nil
	}
	r.ends = ledger.History{Origin: cmp.Or(r.ends.Origin, head), Head: head}
	return r.opts.Ledger.SaveHistory(r.opts.Sandbox.Name, r.ends)
}

// changesBetween lists the files that differ between two checkpoints. There are none if from is empty.
func changesBetween(ctx context.Context, store *checkpoint.Store, from, to checkpoint.ID) ([]checkpoint.Change, error) {
	if from == to || from == "" {
		return nil, nil
	}
	return store.Changes(ctx, from, to)
}
