package supervised

import (
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/wire"
)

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
