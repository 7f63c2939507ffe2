package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// checkpointPatience is how long a hand-over waits for its checkpoint.
	checkpointPatience = 30 * time.Second
	// originPatience is how long a new sandbox waits for its first. The rest of a
	// large one is read in the background.
	originPatience = 500 * time.Millisecond
)

var (
	errNoCheckpoints = errors.New("checkpoints are switched off in config.toml")
	errSlow          = fmt.Errorf("it took longer than %v: git-ignore the folders that need no undo", checkpointPatience)
)

// history is a box's chain of checkpoints. Every change between two of them belongs
// to one turn or outside entry. Engine.mu guards the fields that are no locks.
type history struct {
	ledger.History
	store *checkpoint.Store
	// turnstile is held from taking a checkpoint until it is recorded. inUse is held
	// for reading by whoever uses one that the ledger does not name.
	turnstile chan struct{}
	inUse     sync.RWMutex

	// recording is the turn that changes are counted in.
	recording *lease
	// handedTo was waiting when the last turn ended, so one checkpoint serves both.
	handedTo *lease
	// owed is a turn that ended with no checkpoint. The next one stands in.
	owed *ledger.Turn
	// outside is the latest entry, if that is one of outside changes, which can grow.
	outside    *ledger.Turn
	lastNumber int
	// version grows whenever recording or an entry changes.
	version int
	// slow means that a hand-over gave up on whoever has the turnstile now.
	slow        bool
	lastProblem string
	retention
}

func (e *Engine) checkpointsDir(b *box) string {
	return filepath.Join(e.opts.Paths.StateDir, "checkpoints", fmt.Sprint(b.Name, "-", b.CreatedAt.UnixNano()))
}

func (e *Engine) checkpointSettingsLocked(b *box) config.Checkpoints {
	settings, err := config.Load(e.opts.Paths.ConfigFile)
	if err != nil {
		e.complainLocked(b, "checkpoints use the default settings: "+err.Error())
		return config.DefaultCheckpoints()
	}
	return settings.Checkpoints
}

// complainLocked says each problem once, since most come back at every turn.
func (e *Engine) complainLocked(b *box, problem string) {
	if b.history.lastProblem != problem {
		b.history.lastProblem = problem
		e.logLocked(b, control.EventFailure, "", problem)
	}
}

func (e *Engine) store(b *box) (_ *checkpoint.Store, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	h := &b.history
	switch {
	case b.removed:
		return nil, wire.NotFound.With(fmt.Sprintf("sandbox %s was removed meanwhile", b.Name))
	case h.store != nil:
		return h.store, nil
	case b.Kind == control.SandboxCall:
		return nil, fmt.Errorf("%w for a call, which has its snapshot", errors.ErrUnsupported)
	}
	if h.settings = e.checkpointSettingsLocked(b); !h.settings.Enabled {
		return nil, errNoCheckpoints
	}
	opts := checkpoint.Options{
		MaxFileSize: h.settings.MaxFileSize, Ignore: e.followIgnore(h.settings.Ignore), CopyOf: e.originalLocked(b), Env: b.GitEnv.Entries(),
	}
	if state, err := filepath.EvalSymlinks(e.opts.Paths.StateDir); err == nil {
		if inside, err := filepath.Rel(b.Root, state); err == nil && filepath.IsLocal(inside) {
			opts.Skip = []string{inside}
		}
	}
	h.store, err = checkpoint.Open(e.checkpointsDir(b), opts)
	return h.store, err
}

// followIgnore returns a function that gives the ignore setting as it is now, so that an edit needs no
// restart. While the settings cannot be read, it gives the last that could.
func (e *Engine) followIgnore(patterns string) func() string {
	var mu sync.Mutex
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if settings, err := config.Load(e.opts.Paths.ConfigFile); err == nil {
			patterns = settings.Checkpoints.Ignore
		}
		return patterns
	}
}

// originalLocked returns the user's own folder that a copy comes from, by way of any other copies.
func (e *Engine) originalLocked(b *box) string {
	for _, other := range e.boxes {
		if b.Source != "" && other.Kind == control.SandboxCopy && other.Root == b.Source && other.CreatedAt.Before(b.CreatedAt) {
			return e.originalLocked(other)
		}
	}
	return b.Source
}

// take records the files as they are. Unless the caller has the turnstile or inUse,
// the result may be collected at any moment.
func (e *Engine) take(ctx context.Context, b *box) (*checkpoint.Store, checkpoint.ID, error) {
	if _, err := e.store(b); err != nil {
		return nil, "", err
	}
	e.mu.Lock()
	live := b.live
	if live == nil {
		defer e.mu.Unlock()
		return nil, "", b.notRunning(b.State)
	}
	files := live.sandbox
	e.mu.Unlock()
	return e.takeOf(ctx, b, files)
}

func (e *Engine) takeOf(ctx context.Context, b *box, files sandbox.FS) (*checkpoint.Store, checkpoint.ID, error) {
	store, err := e.store(b)
	if err != nil {
		return nil, "", err
	}
	taken, err := store.Take(ctx, files)
	var problems []string
	if len(taken.Unreadable) > 0 {
		problems = append(problems, "checkpoints cannot read, and so cannot undo: "+listed(taken.Unreadable))
	}
	if len(taken.DamagedIndexes) > 0 {
		problems = append(problems, "checkpoints miss tracked files in ignored folders, and cannot read: "+listed(taken.DamagedIndexes))
	}
	if len(problems) > 0 {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.complainLocked(b, strings.Join(problems, "; and "))
	}
	return store, taken.ID, err
}

func (e *Engine) enterTurnstile(ctx context.Context, b *box) (leave func(), err error) {
	h := &b.history
	select {
	case h.turnstile <- struct{}{}:
		return func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			h.slow = false
			<-h.turnstile
		}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// atHandOver runs step with the turnstile, and returns what went wrong, for the
// turn's record. It neither fails a turn nor holds one up for long.
func (e *Engine) atHandOver(ctx context.Context, b *box, step func(context.Context) error) (problem string) {
	ctx, cancel := context.WithTimeoutCause(ctx, checkpointPatience, errSlow)
	defer cancel()
	e.mu.Lock()
	h, err := &b.history, errSlow
	hopeless := h.slow
	h.interruptCollection()
	e.mu.Unlock()
	if !hopeless {
		var leave func()
		if leave, err = e.enterTurnstile(ctx, b); err == nil {
			err = step(ctx)
			leave()
		}
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, workspace.ErrTurnEnded) {
		return ""
	}
	if errors.Is(err, errNoCheckpoints) {
		return err.Error()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	h.slow = errors.Is(err, errSlow) && len(h.turnstile) > 0
	problem = "a checkpoint failed: " + err.Error()
	e.complainLocked(b, problem)
	return problem
}

// numberOf is the next number for a holder whose checkpoint is still being taken.
func (h *history) numberOf(l *lease) int { return cmp.Or(l.Number, h.lastNumber+1) }

func (h *history) nextNumber() int {
	h.lastNumber++
	return h.lastNumber
}

// changesLocked lets go of the mutex meanwhile.
func (e *Engine) changesLocked(ctx context.Context, store *checkpoint.Store, from, to checkpoint.ID) ([]checkpoint.Change, error) {
	if from == to || from == "" {
		return nil, nil
	}
	e.mu.Unlock()
	defer e.mu.Lock()
	return store.Changes(ctx, from, to)
}

// setChangesLocked leaves it to the caller to store the turn itself.
func (e *Engine) setChangesLocked(b *box, turn *ledger.Turn, after checkpoint.ID, changes []checkpoint.Change) error {
	if len(changes)+turn.Files > 0 {
		if err := e.ledger.SetChanges(turn.ID, changes); err != nil {
			return err
		}
	}
	turn.After, turn.Files, turn.Added, turn.Removed = after, len(changes), 0, 0
	for _, change := range changes {
		turn.Added, turn.Removed = turn.Added+change.Added, turn.Removed+change.Removed
	}
	b.history.version++
	return nil
}

func (e *Engine) advanceLocked(b *box, head checkpoint.ID) error {
	h := &b.history
	if h.Head == head {
		return nil
	}
	h.History = ledger.History{Origin: cmp.Or(h.Origin, head), Head: head}
	return e.ledger.SaveHistory(b.Name, h.History)
}

// deleteHistory follows a box's removal.
func (e *Engine) deleteHistory(b *box) error {
	h := &b.history
	e.mu.Lock()
	h.interruptCollection()
	store := h.store
	e.mu.Unlock()
	h.turnstile <- struct{}{}
	defer func() { <-h.turnstile }()
	if store != nil {
		store.Close()
	}
	return os.RemoveAll(e.checkpointsDir(b))
}
