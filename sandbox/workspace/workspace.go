// Package workspace lets several agents share one sandbox. Each is attached with
// a [Mode]. Writers take turns, first come, first served; readers never wait.
//
// The lock binds the calls made through an [Agent] or a [Turn]. It does not stop
// a process that a command left running.
package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// Options configures a [Workspace]. ID, Provider and TTL are required.
type Options struct {
	ID       string
	Provider sandbox.Provider
	// TTL is how long the workspace may stay idle. A turn is never idle time.
	TTL time.Duration
	// Network and Resources are passed to the provider.
	Network   sandbox.Network
	Resources sandbox.Resources

	// Seed is a host folder that Start copies in and Flush writes back to. Start refuses a
	// provider's RootDir that holds anything but an earlier copy of this folder.
	Seed string
	// SeedFrom is copied in place of Seed's present files, such as an earlier state of them.
	// If it is a checkpoint, a file too large for that is read from Seed, unless it has changed since.
	SeedFrom sandbox.FS
	// Excludes are patterns for names, at any depth and in any case, that are
	// neither seeded nor flushed. Nil means [DefaultExcludes]. ".baton" always is one.
	Excludes []string
	// Progress is called often during seeding, and never twice at once.
	Progress func(Progress)
	// SyncFile keeps the record of the last sync, so that a later process can flush
	// the same sandbox. Without it the record is in memory, and a seeded sandbox is
	// held against expiry until Stop, since its work would be lost with it.
	SyncFile string
	// OnUnflushed is told when a stop leaves work behind: because its flush failed, or because no flush writes
	// those paths, such as a new .env. The latter is no error, and is logged if this is nil. It must not start,
	// flush or stop the workspace.
	OnUnflushed func(Unflushed)

	// SandboxID makes Start connect to this sandbox instead of creating and seeding one.
	SandboxID string
	Hooks     Hooks
	// Now replaces the clock that a Manager measures idle time on.
	Now func() time.Time
}

// A Workspace is a sandbox that agents share. It is safe for concurrent use.
type Workspace struct {
	opts    Options
	exclude tree.Filter
	manager *Manager // nil unless one opened it

	// transition serializes Start, Flush and Stop, and guards the fields up to mu.
	// It is taken before mu.
	transition sync.Mutex
	lastSync   syncRecord // unless there is a SyncFile
	hostRoot   string     // the sandbox's, if it has one
	seedNote   *os.File   // nil unless it has seeded a RootDir
	unhold     func()     // nil unless the sandbox is held against expiry
	rootClaims []func()   // each frees a claim on a RootDir

	// mu guards the fields below and the mutable fields of every Turn. It is
	// never held during a hook or a call to the sandbox.
	mu       sync.Mutex
	sandbox  sandbox.Sandbox // nil unless running
	agents   []attachment
	lock     lock
	changed  chan struct{}
	skipped  []Skip
	readers  int // invocations without a turn
	lastUsed time.Time
}

// New returns a workspace that has no sandbox until [Workspace.Start].
func New(opts Options) (*Workspace, error) {
	switch {
	case opts.ID == "":
		return nil, errors.New("a workspace needs an ID")
	case opts.Provider == nil:
		return nil, fmt.Errorf("workspace %q needs a Provider", opts.ID)
	case opts.TTL <= 0:
		return nil, fmt.Errorf("workspace %q needs a positive TTL", opts.ID)
	case opts.Seed != "" && opts.SandboxID != "" && opts.SyncFile == "":
		return nil, fmt.Errorf("workspace %q needs the SyncFile that its sandbox was seeded with", opts.ID)
	}
	exclude, err := excluder(opts.Excludes)
	if err == nil && opts.Seed != "" {
		opts.Seed, err = filepath.Abs(opts.Seed)
	}
	if err != nil {
		return nil, err
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return &Workspace{opts: opts, exclude: exclude, changed: make(chan struct{})}, nil
}

// ID returns the id that the workspace was made with.
func (w *Workspace) ID() string { return w.opts.ID }

// Sandbox returns the sandbox for the operator's own use: no mode or lock binds it.
func (w *Workspace) Sandbox() (sandbox.Sandbox, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sandbox == nil {
		return nil, w.notRunning()
	}
	w.lastUsed = w.opts.Now()
	return w.sandbox, nil
}

func (w *Workspace) countReader(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.readers, w.lastUsed = w.readers+change, w.opts.Now()
}

func (w *Workspace) notRunning() error {
	return fmt.Errorf("%w: start %q first", ErrNotRunning, w.ID())
}

// State is a consistent view of who is attached, who holds the turn and who waits.
type State struct {
	// Agents is in order of attachment.
	Agents []Attachment
	// Holder is nil when the lock is free.
	Holder *Turn
	// Suspended is the turn that goes on when the operator releases, if any.
	Suspended *Turn
	// Queue is in the order of service.
	Queue []*Turn
	// Changed is closed when this view is out of date.
	Changed <-chan struct{}
}

// State returns the current state.
func (w *Workspace) State() State {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := State{Holder: w.lock.holder, Suspended: w.lock.suspended, Queue: slices.Clone(w.lock.queue), Changed: w.changed}
	for _, attached := range w.agents {
		state.Agents = append(state.Agents, Attachment{Name: attached.agent.name, Mode: attached.mode})
	}
	return state
}

func (w *Workspace) announceLocked() {
	close(w.changed)
	w.changed = make(chan struct{})
}
