// Package workspace lets several agents share one sandbox. Each is attached with
// a [Mode]. Writers take turns, first come, first served; readers never wait.
//
// The lock binds the calls made through an [Agent] or a [Turn]. It does not stop
// a process that a command left running.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
)

// Options configures a [Workspace]. ID, Provider and TTL are required.
type Options struct {
	ID       string
	Provider sandbox.Provider
	// TTL is how long the workspace may stay idle. A turn is never idle time.
	TTL time.Duration

	// SandboxID makes Start connect to this sandbox instead of creating one.
	SandboxID string
	// LastTurn is the number after which turn numbers go on.
	LastTurn int
	Hooks    Hooks
}

// A Workspace is a sandbox that agents share. It is safe for concurrent use.
type Workspace struct {
	opts Options

	// transition serializes Start and Stop. It is taken before mu.
	transition sync.Mutex

	// mu guards the fields below and the mutable fields of every Turn. It is
	// never held during a hook or a call to the sandbox.
	mu      sync.Mutex
	sandbox sandbox.Sandbox // nil unless running
	agents  []attachment
	lock    lock
	changed chan struct{}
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
	}
	return &Workspace{opts: opts, lock: lock{lastNumber: opts.LastTurn}, changed: make(chan struct{})}, nil
}

// ID returns the id that the workspace was made with.
func (w *Workspace) ID() string { return w.opts.ID }

// Start gives the workspace its sandbox. On a running workspace it does nothing.
func (w *Workspace) Start(ctx context.Context) error {
	w.transition.Lock()
	defer w.transition.Unlock()
	if _, err := w.Sandbox(); err == nil {
		return nil
	}
	var sb sandbox.Sandbox
	var err error
	if w.opts.SandboxID != "" {
		sb, err = w.opts.Provider.Connect(ctx, w.opts.SandboxID)
	} else {
		sb, err = w.opts.Provider.Create(ctx, sandbox.Spec{TTL: w.opts.TTL})
	}
	if err != nil {
		return fmt.Errorf("start workspace %q: %w", w.ID(), err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sandbox = sb
	return nil
}

// StopOptions adjusts [Workspace.Stop].
type StopOptions struct{}

// Stop detaches every agent, ends every turn and kills the sandbox. On a
// workspace that is not running it does nothing more than detach.
func (w *Workspace) Stop(ctx context.Context, _ StopOptions) error {
	w.transition.Lock()
	defer w.transition.Unlock()

	w.mu.Lock()
	sb, turns := w.sandbox, w.lock.turns()
	w.sandbox = nil
	for _, attached := range slices.Clone(w.agents) {
		w.detachLocked(attached.agent)
	}
	for _, turn := range turns {
		turn.endLocked(w.notRunning())
	}
	w.mu.Unlock()

	err := awaitEnd(ctx, turns)
	if err == nil && sb != nil {
		err = w.opts.Provider.Kill(ctx, sb.ID())
	}
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.sandbox = sb
		return fmt.Errorf("stop workspace %q: %w", w.ID(), err)
	}
	return nil
}

// Sandbox returns the sandbox for the operator's own use: no mode or lock binds it.
func (w *Workspace) Sandbox() (sandbox.Sandbox, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sandbox == nil {
		return nil, w.notRunning()
	}
	return w.sandbox, nil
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
