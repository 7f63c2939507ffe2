package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox"
)

// With starts a workspace, runs use, and stops it however use ends, a panic included.
func With(ctx context.Context, opts Options, use func(ctx context.Context, w *Workspace) error) (err error) {
	w, err := New(opts)
	if err != nil {
		return err
	}
	if err := w.Start(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Stop(context.WithoutCancel(ctx), StopOptions{})) }()
	return use(ctx, w)
}

// Start gives the workspace its sandbox, and seeds it. On a running workspace it
// does nothing.
func (w *Workspace) Start(ctx context.Context) error {
	w.transition.Lock()
	defer w.transition.Unlock()
	return w.start(ctx)
}

func (w *Workspace) start(ctx context.Context) error {
	if _, err := w.Sandbox(); err == nil {
		return nil
	}
	sb, err := w.obtain(ctx)
	if err != nil {
		return fmt.Errorf("start workspace %q: %w", w.ID(), err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sandbox, w.lastUsed = sb, w.opts.Now()
	return nil
}

func (w *Workspace) obtain(ctx context.Context) (sandbox.Sandbox, error) {
	if w.opts.SandboxID != "" {
		return w.opts.Provider.Connect(ctx, w.opts.SandboxID)
	}
	sb, err := w.opts.Provider.Create(ctx, sandbox.Spec{TTL: w.opts.TTL, Network: w.opts.Network, Resources: w.opts.Resources})
	if err != nil || w.opts.Seed == "" {
		return sb, err
	}
	if w.unhold, err = sb.Hold(ctx); err == nil {
		err = w.seed(ctx, sb)
	}
	if err != nil {
		return nil, errors.Join(err, w.discard(context.WithoutCancel(ctx), sb))
	}
	if w.opts.SyncFile != "" {
		w.unhold()
	}
	return sb, nil
}

// discard removes a root only if this workspace made the sandbox.
func (w *Workspace) discard(ctx context.Context, sb sandbox.Sandbox) (err error) {
	if w.opts.SandboxID == "" {
		err = sandbox.Discard(ctx, w.opts.Provider, sb.ID())
	} else {
		err = w.opts.Provider.Kill(ctx, sb.ID())
	}
	if err == nil && w.unhold != nil {
		w.unhold()
	}
	return err
}

// StopOptions adjusts [Workspace.Stop].
type StopOptions struct {
	// NoFlush drops what has changed since the last sync.
	NoFlush bool
}

// Stop detaches every agent, ends every turn, flushes, and closes the sandbox. If
// the flush fails or meets a conflict, the workspace keeps running with its files,
// so that the caller can settle that and stop it again.
func (w *Workspace) Stop(ctx context.Context, opts StopOptions) error {
	w.transition.Lock()
	defer w.transition.Unlock()
	return w.stop(ctx, opts)
}

func (w *Workspace) stop(ctx context.Context, opts StopOptions) error {
	w.mu.Lock()
	sb, turns := w.sandbox, w.lock.turns()
	w.sandbox = nil
	w.detachAllLocked()
	for _, turn := range turns {
		turn.endLocked(w.notRunning())
	}
	w.mu.Unlock()
	if err := awaitEnd(ctx, turns); err != nil || sb == nil {
		return w.stayRunning(sb, err)
	}
	return w.closeSandbox(ctx, sb, opts)
}

func (w *Workspace) detachAllLocked() {
	for _, attached := range slices.Clone(w.agents) {
		w.detachLocked(attached.agent)
	}
}

// stopIfIdle takes the sandbox away in the same step as it checks, so that no turn
// can begin in between.
func (w *Workspace) stopIfIdle(ctx context.Context) error {
	w.mu.Lock()
	sb := w.sandbox
	if sb == nil || w.readers > 0 || len(w.lock.turns()) > 0 || w.opts.Now().Sub(w.lastUsed) < w.opts.TTL {
		w.mu.Unlock()
		return nil
	}
	w.sandbox = nil
	w.mu.Unlock()
	if err := w.closeSandbox(ctx, sb, StopOptions{}); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.detachAllLocked()
	return nil
}

func (w *Workspace) closeSandbox(ctx context.Context, sb sandbox.Sandbox, opts StopOptions) error {
	if !opts.NoFlush {
		if _, err := w.flush(ctx, sb, FlushOptions{}); err != nil {
			// The process may be about to exit, so say where the work is.
			if info, _ := sb.Info(context.WithoutCancel(ctx)); info.HostRoot != "" {
				err = fmt.Errorf("%w; the sandbox's files are in %s", err, info.HostRoot)
			}
			return w.stayRunning(sb, err)
		}
	}
	return w.stayRunning(sb, w.discard(ctx, sb))
}

// stayRunning undoes a stop that failed with err, if that is not nil.
func (w *Workspace) stayRunning(sb sandbox.Sandbox, err error) error {
	if err == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sandbox = sb
	return fmt.Errorf("stop workspace %q: %w", w.ID(), err)
}
