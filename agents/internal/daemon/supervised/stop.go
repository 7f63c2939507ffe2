package supervised

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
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

// expire halts the sandbox if its provider has let it expire. It takes the mutex.
func (s *Sandbox) expire(ctx context.Context) {
	_ = s.change(func() error { // It fails only for a sandbox that has been removed.
		s.expireIfDue(ctx)
		return nil
	})
}

func (s *Sandbox) expireIfDue(ctx context.Context) {
	if s.shared.Closing.Load() || !s.goneAtProvider(ctx) {
		return
	}
	if err := s.halt(ctx, control.SandboxExpired); err != nil {
		s.journal.Logf(control.EventFailure, "", "the sandbox has expired, but could not be stopped: %v", err)
		return
	}
	s.logExpiry()
}

func (s *Sandbox) logExpiry() {
	s.journal.Logf(control.EventSandboxExpired, "", "the sandbox expired after %v idle; its files are kept", s.stored.TTL)
}

// goneAtProvider reports whether the sandbox has a workspace although its provider no longer has it live.
func (s *Sandbox) goneAtProvider(ctx context.Context) bool {
	if s.live == nil {
		return false
	}
	handle := s.live.handle
	return errors.Is(s.unlocked(func() error {
		_, err := handle.Info(ctx)
		return err
	}), sandbox.ErrNotFound)
}

// haltIfGone catches up with a sandbox that has expired, or whose engine an earlier halt could not reach.
func (s *Sandbox) haltIfGone(ctx context.Context) error {
	if s.stored.State == control.SandboxRunning {
		s.expireIfDue(ctx)
	} else if s.goneAtProvider(ctx) {
		return s.halt(ctx, s.stored.State)
	}
	return nil
}

// Remove forgets the sandbox, and deletes the files of a copy. Without force it refuses to end a program or to drop work.
func (s *Sandbox) Remove(ctx context.Context, force bool) error {
	return s.change(func() error {
		if !force {
			if err := s.checkRemovable(ctx); err != nil {
				return err
			}
		}
		wasRunning := s.stored.State == control.SandboxRunning
		ctx = context.WithoutCancel(ctx)
		if err := s.endAll(ctx, control.SandboxStopped, "the sandbox was stopped"); err != nil {
			return err
		}
		if !force && wasRunning { // A turn may have come during the check.
			if err := s.checkRemovable(ctx); err != nil {
				return errors.Join(err, s.halt(ctx, control.SandboxStopped))
			}
		}
		return s.destroy(ctx)
	})
}

// destroy halts and forgets a sandbox in which nothing runs, and deletes the files of a copy.
func (s *Sandbox) destroy(ctx context.Context) (err error) {
	stored, provisioner := s.stored, s.shared.provisioner
	discarded := s.can.Remote && s.Kind != control.SandboxCall
	if discarded { // A halt would fetch the container's files, only to delete them.
		s.disconnect()
		err = s.unlocked(func() error { return provisioner.Discard(ctx, stored) })
	} else {
		err = s.halt(ctx, control.SandboxStopped)
	}
	if err == nil {
		err = s.forget()
	}
	switch {
	case err != nil || s.Kind != control.SandboxCopy:
		return err
	case discarded:
		return s.unlocked(func() error { return provisioner.DeleteSyncFile(stored) })
	}
	return s.unlocked(func() error { return provisioner.DeleteCopy(ctx, stored) })
}

// checkRemovable refuses a removal that would end a program, or drop work that has not landed or been flushed.
func (s *Sandbox) checkRemovable(ctx context.Context) error {
	if slices.ContainsFunc(s.Programs.all, func(p *program) bool { return !p.Over || len(p.status.Survivors) > 0 }) {
		return wire.Refused.Withf("programs are running in %s: end them with `baton stop %[1]s`, or add --force", s.Name)
	}
	if err := s.Drafts.checkLanded(ctx); err != nil || s.Kind != control.SandboxCopy {
		return err
	}
	return s.Files.checkFlushed(ctx)
}

// drop takes the sandbox out of the ledger, and so out of the engine's list.
func (s *Sandbox) drop() error {
	thaw := s.recorder.Freeze() // A checkpoint under way must not be stored for a new sandbox of the same name.
	err := s.journal.Remove()
	thaw()
	if err != nil {
		return err
	}
	s.Panes.closeScreens()
	s.shared.folders.forget(&s.gates)
	return nil
}

// forget drops the sandbox, and deletes its checkpoints, its drafts and its agents' files.
func (s *Sandbox) forget() error {
	if err := s.drop(); err != nil {
		return err
	}
	drafts := s.draftsDir()
	return s.unlocked(func() error {
		return errors.Join(s.launcher.Delete(), provision.RemoveTree(drafts), s.recorder.Delete())
	})
}

// Shutdown ends every pane and command, once [Shared.Closing] is set. The sandbox stays running, and turns
// that were given or taken stay held.
func (s *Sandbox) Shutdown(ctx context.Context) error {
	defer s.lock()()
	return s.awaitEnded(ctx, s.Programs.endAll(wire.ErrClosing.Error()))
}

// Close releases what is left of the live state.
func (s *Sandbox) Close() {
	defer s.lock()()
	if s.live != nil {
		s.live.end()
	}
	s.launcher.CloseSockets()
	s.journal.Report(s.unlocked(s.recorder.Close))
	s.Panes.closeScreens()
}

// Freeze keeps the sandbox from changing until thaw is called. If it is busy with something that no
// keeper would carry on after a restart, Freeze only says what that is.
func (s *Sandbox) Freeze() (busy string, thaw func()) {
	if !s.changing.TryLock() {
		return s.Name, nil
	}
	defer s.changing.Unlock()
	unlock := s.lock()
	if t := s.Turns.line().holder; t != nil && t.kind == turn.Errand {
		busy = t.command
	} else if t != nil && t.kind == turn.Landing {
		busy = "landing the draft of " + t.agent
	} else if s.Prompts.typing() || slices.ContainsFunc(s.Panes.all, func(pn *Pane) bool { return pn.screen.Typing() }) {
		busy = "typing into a pane of " + s.Name
	}
	if busy != "" {
		unlock()
		return busy, nil
	}
	thawRecorder := s.recorder.Freeze()
	return "", func() {
		thawRecorder()
		unlock()
	}
}
