// Package workspace lets several agents share one sandbox. Each is attached with
// a [Mode]. Writers take turns, first come, first served; readers never wait.
//
// Workspaces that work in place on one host folder take turns with each other too, in any process of the same user.
//
// The lock binds the calls made through an [Agent] or a [Turn]. It does not stop
// a process that a command left running.
package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/sandbox"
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
	// SeedFrom, if set, is what Start copies instead of Seed's present files, such as a checkpoint of them.
	// A file that was too large for the checkpoint is read from Seed, unless it has changed since.
	SeedFrom sandbox.FS
	// Excludes are patterns for names, at any depth and in any case, that are
	// neither seeded nor flushed. Nil means [DefaultExcludes]. ".baton" is always excluded.
	Excludes []string
	// Progress is called often during seeding, and never twice at once.
	Progress func(Progress)
	// SyncFile keeps the record of the last sync, so that a later process can flush
	// the same sandbox. Without it the record is in memory, and a seeded sandbox is
	// held against expiry until Stop, since its work would be lost with it.
	SyncFile string
	// OnUnflushed is called when a stop leaves work behind: because its flush failed, or because no flush writes
	// those paths, such as a new .env. It is also called for each temporary draft with unlanded work, whose folder is then
	// the HostRoot. Only a failed flush is an error: the other cases are logged if OnUnflushed is nil.
	// The function must not start, flush or stop the workspace.
	OnUnflushed func(Unflushed)

	// Workbench shows the workspace in baton's workbench and commands while it runs, as ext:ID. There the user can end
	// a turn, detach an agent or open a shell: see [OperatorError]. The program neither needs a supervisor nor waits for one.
	Workbench bool

	// SandboxID makes Start connect to this sandbox instead of creating and seeding one.
	SandboxID string
	Hooks     Hooks
	// Drafts configures the drafts that agents may get: see [Workspace.Draft].
	Drafts DraftOptions
	// Now replaces the clock that a Manager measures idle time on.
	Now func() time.Time
}

// A Workspace is a sandbox that agents share. It is safe for concurrent use.
type Workspace struct {
	opts    Options
	manager *Manager // nil unless one opened it
	lock    *turnLock
	drafts  *draftSet
	board   *board // nil without Options.Workbench
	skipped atomic.Pointer[[]Skip]

	// transition serializes Start, Flush and Stop, and guards the fields below. It is taken before lock.mu.
	transition sync.Mutex
	seed       *seedFolder
	root       *hostRoot
	unhold     func()    // nil unless the sandbox is held against expiry
	presence   *presence // nil unless the workbench can see it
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
	root := &hostRoot{seed: opts.Seed, exclude: exclude}
	seed := &seedFolder{path: opts.Seed, syncFile: opts.SyncFile, exclude: exclude, root: root}
	drafts := &draftSet{opts: opts.Drafts}
	var shown *board
	if opts.Workbench {
		shown = &board{changed: make(chan struct{})}
	}
	hooks := drafts.withCheckpoints(shown.withLogging(opts.Hooks))
	lock := &turnLock{workspaceID: opts.ID, hooks: hooks, board: shown, now: opts.Now, changed: make(chan struct{})}
	return &Workspace{opts: opts, lock: lock, drafts: drafts, board: shown, seed: seed, root: root}, nil
}

// ID returns the id that the workspace was made with.
func (w *Workspace) ID() string { return w.opts.ID }

// Sandbox returns the sandbox for the operator's own use: no mode or lock binds it.
func (w *Workspace) Sandbox() (sandbox.Sandbox, error) { return w.lock.useSandbox() }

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
	// Elsewhere is set while the head of the queue waits for another workspace on the same folder.
	Elsewhere *FolderTurn
	// Changed is closed when this view is out of date.
	Changed <-chan struct{}
}

// State returns the current state.
func (w *Workspace) State() State { return w.lock.state() }

// The classes of failure. They are wrapped with the names involved.
var (
	// ErrNotRunning means that the workspace has not been started, or has stopped.
	ErrNotRunning = errors.New("workspace is not running")
	// ErrAttach means that an agent could not be attached.
	ErrAttach = errors.New("cannot attach")
	// ErrDetached means that the agent is not attached to a workspace.
	ErrDetached = errors.New("agent is detached")
	// ErrMutationDenied means that a read-only agent tried to change something.
	ErrMutationDenied = errors.New("mutation denied")
	// ErrTurnEnded means that a turn was used after its end.
	ErrTurnEnded = errors.New("turn has ended")
	// ErrConflict means that a flush left paths that both sides had changed.
	ErrConflict = errors.New("changed on both sides")
	// ErrDeadlock means that a request for the turn could never be granted.
	ErrDeadlock = errors.New("waiting for the turn would deadlock")
)
