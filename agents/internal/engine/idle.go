package engine

import (
	"context"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/profile"
)

// An agent that is interrupted may send no end. Its title then says that it is
// idle, and the turn is released once that has lasted and is confirmed.
const (
	firstIdleCheck = time.Second
	lastIdleCheck  = 15 * time.Second
)

type idleWatch struct{ stop context.CancelFunc }

func (h *hookState) stopIdleWatch() {
	if h.idle != nil {
		h.idle.stop()
		h.idle = nil
	}
}

// watchIdleLocked follows a change of title, a signal and a grant. p may be nil.
func (e *Engine) watchIdleLocked(b *box, p *program) {
	if p == nil || !p.shown() {
		return
	}
	l, base := b.promptLease(p), p.tab.Base
	if l == nil || !profile.LooksIdle(base, p.tab.screen.Title()) {
		p.hooks.stopIdleWatch()
		return
	}
	if p.hooks.idle != nil {
		return
	}
	ctx, stop := l.turn.Bind(context.Background())
	p.hooks.idle = &idleWatch{stop}
	pid, session := p.status.PID, b.agent(p.Agent).Session
	go func() {
		for wait := firstIdleCheck; ; wait = min(2*wait, lastIdleCheck) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			idle := profile.ConfirmIdle(ctx, base, pid, session)
			e.mu.Lock()
			if idle && ctx.Err() == nil && !l.Suspended {
				p.hooks.last, p.hooks.lastAt = control.Signal{Kind: control.SignalEnd}, time.Now()
				e.endLeaseLocked(b, l, control.OutcomeInterrupted, "it went idle without finishing")
			}
			e.mu.Unlock()
		}
	}()
}
