package supervised

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// containerEndTries is how many times [launch.EndTimeout] a turn in a container may take to end,
// which allows for a provider to find that its engine hangs.
const containerEndTries = 6

// Stop ends the sandbox's processes and turns, and then the sandbox. In between it calls flush, unless that is nil.
// It goes on if the client leaves, which may be one of the processes that are ended.
func (s *Sandbox) Stop(ctx context.Context, flush func() error) error {
	ctx = context.WithoutCancel(ctx)
	err := s.change(func() error {
		wasStopped := s.stored.State == control.SandboxStopped
		if err := s.endAll(ctx, control.SandboxStopped, "the sandbox was stopped"); err != nil || wasStopped {
			return err
		}
		s.journal.Logf(control.EventSandboxStopped, "", "stopped the sandbox")
		return nil
	})
	if err != nil {
		return err
	}
	var unflushed error
	if flush != nil { // After the halt, a container would have to be started again for the flush.
		unflushed = flush()
	}
	err = s.change(func() error {
		if s.stored.State != control.SandboxStopped {
			return nil // Somebody has started it meanwhile.
		}
		return s.halt(ctx, control.SandboxStopped)
	})
	if unflushed != nil {
		const kept = "%s is stopped, and keeps the work that was not flushed: %w: see `baton flush %[1]s --dry-run`"
		return errors.Join(fmt.Errorf(kept, s.Name, unflushed), err)
	}
	if s.Kind == control.SandboxCall && errors.Is(err, wire.NotFound) { // Its end removes it.
		return nil
	}
	return err
}

// halt ends everything in the sandbox, and then its workspace. The caller is in [Sandbox.change].
func (s *Sandbox) halt(ctx context.Context, state control.SandboxState) error {
	ctx = context.WithoutCancel(ctx)
	live, call := s.live, s.call
	if err := s.endAll(ctx, state, "the sandbox was "+string(state)); err != nil || live == nil {
		return err
	}
	for _, d := range s.Drafts.all() { // Nothing changes in a stopped draft, so this look stays true.
		s.await(ctx, func() bool { return d.landing == nil && !d.occupied })
		d.lookOrLog()
	}
	s.Drafts.logKept()
	if call != nil { // It has a snapshot to take first, and then disconnects.
		s.aside(func() { <-call.done })
		return nil
	}
	if err := s.unlocked(func() error { return live.workspace.Stop(ctx, workspace.StopOptions{NoFlush: true}) }); err != nil {
		return err
	}
	s.disconnect()
	return nil
}

// endAll stores a state that refuses new turns and programs, and waits for the end of those that there are.
func (s *Sandbox) endAll(ctx context.Context, state control.SandboxState, reason string) error {
	if err := s.saveState(state); err != nil {
		return err
	}
	endings := s.Turns.revoke(reason, func(*liveTurn) bool { return true })
	endings = append(endings, s.Programs.endAll(reason)...)
	err := s.awaitEnded(ctx, endings)
	// No process is stuck if a turn's end waits for an engine: to signal, and for a checkpoint.
	for tries := 1; errors.Is(err, launch.ErrWontDie) && s.can.Remote && tries < containerEndTries; tries++ {
		err = s.awaitEnded(ctx, endings)
	}
	return err
}
