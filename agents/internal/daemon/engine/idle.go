package engine

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
)

// Hooks do not tell all. An agent that is interrupted may send no end, and one that
// sends it may still be running the user's own hooks, which can write, or send it back
// to work. So what it shows of itself is watched for as long as its prompt has a lease.
const (
	idlePoll      = 200 * time.Millisecond
	finishingPoll = 10 * time.Millisecond
	// idleProof is how long it must look idle, with no signal, to lose the turn.
	idleProof = 1500 * time.Millisecond
	// finishingLimit is as long as any CLI lets an end hook run by default.
	finishingLimit = 10 * time.Minute
)

type idleWatch struct {
	lease *lease
	stop  context.CancelFunc
	// since is when it was first seen idle, or zero.
	since time.Time
}

func (h *hookState) stopIdleWatch() {
	if h.idle != nil {
		h.idle.stop()
		h.idle = nil
	}
}

func (e *Engine) sight(b *box, p *program) profile.Sight {
	return profile.Sight{Title: p.tab.screen.Title(), PID: p.status.PID, Dir: filepath.Join(e.agentsDir(b), p.Agent), Isolated: b.Provider.Isolated()}
}

// activity is Unknown for a program that is in no pane.
func (e *Engine) activity(b *box, p *program) profile.Activity {
	if !p.shown() {
		return profile.Unknown
	}
	return profile.Observe(p.tab.Base, e.sight(b, p))
}

// watchedLease returns the lease that a program's being idle would end.
func (b *box) watchedLease(p *program) *lease {
	if !p.shown() || !profile.Observable(p.tab.Base) {
		return nil
	}
	if l := b.openEndedLease(p.Agent); l != nil && l.Kind == ledger.TurnPrompt && l.Keeper == p.Keeper && profile.AbandonsWaits(p.tab.Base) {
		return l
	}
	return b.promptLease(p)
}

// watchIdleLocked follows a change of title, a signal and a grant. p may be nil.
func (e *Engine) watchIdleLocked(b *box, p *program) {
	if p == nil {
		return
	}
	l := b.watchedLease(p)
	if p.hooks.idle != nil && p.hooks.idle.lease == l {
		return
	}
	if p.hooks.stopIdleWatch(); l == nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	watch := &idleWatch{lease: l, stop: stop}
	p.hooks.idle = watch
	go func() {
		for wait := finishingPoll; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			e.mu.Lock()
			if ctx.Err() == nil {
				wait = e.checkIdleLocked(b, p, watch)
			}
			e.mu.Unlock()
		}
	}()
}

// checkIdleLocked returns when to look again.
func (e *Engine) checkIdleLocked(b *box, p *program, watch *idleWatch) time.Duration {
	l := watch.lease
	if e.closing || b.watchedLease(p) != l {
		p.hooks.stopIdleWatch()
		return 0
	}
	activity, quiet := e.activity(b, p), time.Since(p.hooks.lastAt)
	switch {
	case l.Suspended:
		watch.since = time.Time{}
	case p.hooks.finishing == l && !activity.Working():
		e.finishPromptLocked(b, l, p.hooks.end)
	case p.hooks.finishing == l && quiet > finishingLimit:
		e.endLeaseLocked(b, l, control.OutcomeTimeout, fmt.Sprintf("it was still busy %v after it signalled its end", brief(quiet)))
	case p.hooks.finishing == l:
		return min(max(quiet/10, finishingPoll), idlePoll)
	case activity != profile.Idle:
		watch.since = time.Time{}
	case watch.since.IsZero():
		watch.since = time.Now()
	case time.Since(watch.since) >= idleProof:
		reason := "it went idle without finishing"
		if l.hooks > 0 {
			reason = "its prompt was cancelled"
		}
		p.hooks.last, p.hooks.lastAt = control.Signal{Kind: control.SignalEnd}, time.Now()
		e.endLeaseLocked(b, l, control.OutcomeInterrupted, reason)
	}
	return idlePoll
}

func (e *Engine) finishPromptLocked(b *box, l *lease, end control.Signal) {
	outcome := cmp.Or(end.Outcome, control.OutcomeOK)
	e.endLeaseLocked(b, l, outcome, cmp.Or(excerpt(end.Text), string(outcome)))
}
