package supervised

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// tend passes the workspace's changes on to watchers, and notices expiry. It runs without the mutex.
//
// The provider alone counts idle time: programs and turns hold its sandbox. tend sleeps until
// the earliest moment at which that could have expired.
func (s *Sandbox) tend(ctx context.Context, ws *workspace.Workspace, handle sandbox.Sandbox, ttl time.Duration) {
	due := time.NewTimer(0)
	defer due.Stop()
	for changed := ws.State().Changed; ; {
		s.journal.Touch()
		select {
		case <-ctx.Done():
			return
		case <-changed:
			changed = ws.State().Changed
		case <-due.C:
			info, err := handle.Info(ctx)
			if errors.Is(err, sandbox.ErrNotFound) {
				s.expire(ctx)
			}
			wait := ttl
			if !info.ExpiresAt.IsZero() {
				wait = time.Until(info.ExpiresAt)
			}
			due.Reset(max(wait, MinExpiryCheck))
		}
	}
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
