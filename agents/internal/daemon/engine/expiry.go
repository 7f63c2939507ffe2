package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// minExpiryCheck keeps a tiny TTL on a busy sandbox from becoming a spin.
const minExpiryCheck = 100 * time.Millisecond

// tend passes the workspace's changes on to watchers, and notices expiry. The
// provider alone counts idle time: programs and turns hold its sandbox. tend
// sleeps until the earliest moment at which that could have expired.
func (e *Engine) tend(ctx context.Context, b *box, ws *workspace.Workspace, sb sandbox.Sandbox) {
	due := time.NewTimer(0)
	defer due.Stop()
	for changed := ws.State().Changed; ; {
		e.mu.Lock()
		e.touchLocked(b)
		e.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-changed:
			changed = ws.State().Changed
		case <-due.C:
			info, err := sb.Info(ctx)
			if errors.Is(err, sandbox.ErrNotFound) {
				e.expire(ctx, b)
			}
			wait := b.TTL
			if !info.ExpiresAt.IsZero() {
				wait = time.Until(info.ExpiresAt)
			}
			due.Reset(max(wait, minExpiryCheck))
		}
	}
}

func (e *Engine) expire(ctx context.Context, b *box) {
	b.ops.Lock()
	defer b.ops.Unlock()
	e.expireIfDue(ctx, b)
}

// expireIfDue needs b.ops.
func (e *Engine) expireIfDue(ctx context.Context, b *box) {
	e.mu.Lock()
	if b.live == nil || e.closing {
		e.mu.Unlock()
		return
	}
	sb := b.live.sandbox
	e.mu.Unlock()
	if _, err := sb.Info(ctx); !errors.Is(err, sandbox.ErrNotFound) {
		return
	}
	err := e.halt(ctx, b, control.SandboxExpired)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		e.logLocked(b, control.EventFailure, "", "the sandbox has expired, but could not be stopped: "+err.Error())
		return
	}
	e.logExpiryLocked(b)
}

func (e *Engine) logExpiryLocked(b *box) {
	e.logLocked(b, control.EventSandboxExpired, "", fmt.Sprintf("the sandbox expired after %v idle; its files are kept", b.TTL))
}
