package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

func (e *Engine) stored(b *box) ledger.Sandbox {
	e.mu.Lock()
	defer e.mu.Unlock()
	return b.Sandbox
}

// Allow records the consent to run commands on the host.
func (e *Engine) Allow(ctx context.Context, name string) error {
	return e.change(name, func(b *box) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if b.Provider.Isolated() {
			return wire.Refused.With(fmt.Sprintf("%s is isolated by %s, so it runs commands already, and none on this host", name, b.Provider))
		}
		if b.HostCommands {
			return nil
		}
		if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.HostCommands = true }); err != nil {
			return err
		}
		e.logLocked(b, control.EventSandboxAllowed, "", "allowed commands on this host")
		if b.live == nil {
			return nil
		}
		// The consent is the provider's to check, so commands need a new handle.
		provider, err := e.provider(b.Sandbox)
		if err != nil {
			return err
		}
		sb, err := provider.Connect(context.WithoutCancel(ctx), b.ProviderID)
		if err == nil {
			b.live.sandbox = sb
		}
		return b.explain(err)
	})
}

// Start resumes a stopped or expired sandbox.
func (e *Engine) Start(ctx context.Context, name string) error {
	return e.change(name, func(b *box) error {
		if err := e.letGo(ctx, b); err != nil {
			return err
		}
		e.mu.Lock()
		state, running := b.State, b.State == control.SandboxRunning && b.live != nil
		troubled := running && b.live.problem != nil
		e.mu.Unlock()
		if troubled {
			if err := e.checkEngine(ctx, b); err != nil {
				return err
			}
		} else if running {
			return nil
		}
		if b.Kind == control.SandboxCall {
			return b.notRunning(state)
		}
		// An earlier stop may have given up on a process that would not die.
		if err := e.halt(ctx, b, control.SandboxStopped); err != nil {
			return err
		}
		err := e.open(context.WithoutCancel(ctx), b, func() { e.logLocked(b, control.EventSandboxStarted, "", "started the sandbox") })
		if b.Provider.Remote() { // Starting it is the advice that explain would add.
			return err
		}
		return b.explain(err)
	})
}

// letGo needs b.ops. It halts a box whose provider sandbox is no longer live: that has
// expired, or an earlier halt could not reach its engine.
func (e *Engine) letGo(ctx context.Context, b *box) error {
	e.mu.Lock()
	state, live := b.State, b.live
	e.mu.Unlock()
	if state == control.SandboxRunning || live == nil {
		e.expireIfDue(ctx, b)
	} else if _, err := live.sandbox.Info(ctx); errors.Is(err, sandbox.ErrNotFound) {
		return e.halt(ctx, b, state)
	}
	return nil
}

// Stop ends a sandbox's processes and turns, and then flushes a copy.
func (e *Engine) Stop(ctx context.Context, name string, opts control.StopOptions, send func(control.Place) error) error {
	if isExternal(name) {
		return e.killExternal(ctx, name)
	}
	// The client may be one of the processes that are ended.
	ctx = context.WithoutCancel(ctx)
	if hopeless, err := e.stopUnrestored(name); err != nil {
		return err
	} else if hopeless != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		return fmt.Errorf("its programs are ended, but %w", hopeless.refusal())
	}
	var stored ledger.Sandbox
	err := e.change(name, func(b *box) error {
		stored = e.stored(b)
		if err := e.endAll(ctx, b, control.SandboxStopped, "the sandbox was stopped"); err != nil || stored.State == control.SandboxStopped {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.logLocked(b, control.EventSandboxStopped, "", "stopped the sandbox")
		return nil
	})
	if err != nil {
		return err
	}
	var unflushed error
	if stored.Kind == control.SandboxCopy && !opts.NoFlush { // First, or a container would have to be started for it.
		unflushed = e.flushIfChanged(ctx, name, send)
	}
	err = e.change(name, func(b *box) error {
		if e.stored(b).State != control.SandboxStopped {
			return nil // Somebody has started it meanwhile.
		}
		return e.halt(ctx, b, control.SandboxStopped)
	})
	if unflushed != nil {
		return fmt.Errorf("%s is stopped, and keeps the work that was not flushed: %w: see `baton flush %[1]s --dry-run`", name, unflushed)
	}
	if stored.Kind == control.SandboxCall && errors.Is(err, wire.NotFound) { // Its end removes it.
		return nil
	}
	return err
}

func (e *Engine) flushIfChanged(ctx context.Context, name string, send func(control.Place) error) error {
	result, err := e.Flush(ctx, name, wire.Flush{DryRun: true}, nil)
	if err == nil && len(result.Changes) > 0 {
		result, err = e.Flush(ctx, name, wire.Flush{}, func(place control.Place) error {
			_ = send(place)
			return nil
		})
	}
	return cmp.Or(err, result.Err())
}

// halt needs b.ops. It goes on if the client leaves, which it does when it is
// one of the processes being ended.
func (e *Engine) halt(ctx context.Context, b *box, state control.SandboxState) error {
	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	live, call := b.live, b.call
	e.mu.Unlock()
	if err := e.endAll(ctx, b, state, "the sandbox was "+string(state)); err != nil || live == nil {
		return err
	}
	if call != nil { // It has a snapshot to take first.
		<-call.done
		return nil
	}
	if err := live.workspace.Stop(ctx, workspace.StopOptions{NoFlush: true}); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.disconnectLocked(b)
	return nil
}

// endAll refuses new turns and programs, and waits for the end of those there are.
func (e *Engine) endAll(ctx context.Context, b *box, state control.SandboxState, reason string) error {
	e.mu.Lock()
	if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.State = state }); err != nil {
		e.mu.Unlock()
		return err
	}
	ending := e.endLeasesLocked(b, reason, func(*lease) bool { return true })
	ending = append(ending, e.endProgramsLocked(b, reason)...)
	e.mu.Unlock()
	err := awaitEnded(ctx, ending...)
	// No process is stuck if a turn's end waits for an engine: to signal, and for a checkpoint.
	for tries := 1; errors.Is(err, errWontDie) && b.Provider.Remote() && tries < containerEndTries; tries++ {
		err = awaitEnded(ctx, ending...)
	}
	return err
}

// Remove forgets a sandbox, and deletes the files of a copy.
func (e *Engine) Remove(ctx context.Context, name string, opts control.RemoveOptions) error {
	if isExternal(name) {
		return e.killExternal(ctx, name)
	}
	if opts.Force {
		if gone, err := e.forgetUnrestored(name); gone || err != nil {
			return err
		}
	}
	if _, err := e.find(name); errors.Is(err, wire.NotFound) { // Its advice is to make one.
		return wire.NotFound.With(fmt.Sprintf("no sandbox is named %s: see `baton ls`", name))
	}
	return e.change(name, func(b *box) error {
		if !opts.Force {
			if err := e.checkRemovable(ctx, b); err != nil {
				return err
			}
		}
		wasRunning := e.stored(b).State == control.SandboxRunning
		ctx = context.WithoutCancel(ctx)
		if err := e.endAll(ctx, b, control.SandboxStopped, "the sandbox was stopped"); err != nil {
			return err
		}
		if !opts.Force && wasRunning { // A turn may have come during the check.
			if err := e.checkRemovable(ctx, b); err != nil {
				return errors.Join(err, e.halt(ctx, b, control.SandboxStopped))
			}
		}
		if err := e.haltForGood(ctx, b); err != nil {
			return err
		}
		e.mu.Lock()
		err := e.dropLocked(b)
		e.mu.Unlock()
		if err == nil {
			err = errors.Join(os.RemoveAll(e.agentsDir(b)), e.deleteHistory(b))
		}
		switch {
		case err != nil || b.Kind != control.SandboxCopy:
			return err
		case b.Provider.Remote(): // It is discarded already.
			return e.deleteSyncFile(e.stored(b))
		}
		return e.deleteCopy(ctx, e.stored(b))
	})
}

// haltForGood does not fetch a container's files, which are about to be deleted.
func (e *Engine) haltForGood(ctx context.Context, b *box) error {
	if !b.Provider.Remote() || b.Kind == control.SandboxCall {
		return e.halt(ctx, b, control.SandboxStopped)
	}
	e.mu.Lock()
	e.disconnectLocked(b)
	e.mu.Unlock()
	return e.discard(ctx, e.stored(b))
}

func (e *Engine) checkRemovable(ctx context.Context, b *box) error {
	e.mu.Lock()
	busy := slices.ContainsFunc(b.programs, func(p *program) bool { return !p.Over || len(p.status.Survivors) > 0 })
	e.mu.Unlock()
	if busy {
		return wire.Refused.With(fmt.Sprintf("programs are running in %s: end them with `baton stop %[1]s`, or add --force", b.Name))
	}
	if b.Kind == control.SandboxCopy {
		return e.checkFlushed(ctx, b)
	}
	return nil
}

func (e *Engine) dropLocked(b *box) error {
	if b.removed {
		return nil
	}
	if err := e.ledger.DeleteSandbox(b.Name); err != nil {
		return err
	}
	for _, t := range b.panes {
		t.screen.Close()
	}
	b.removed = true
	e.boxes = slices.DeleteFunc(e.boxes, func(other *box) bool { return other == b })
	e.touchLocked(b)
	return nil
}
