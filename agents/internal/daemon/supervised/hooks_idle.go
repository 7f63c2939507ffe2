package supervised

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// Hooks do not tell all. An agent that is interrupted may send no end, and one that
// sends it may still be running the user's own hooks, which can write, or send it back
// to work. So what it shows of itself is watched for as long as its prompt has a turn.
const (
	idlePoll      = 200 * time.Millisecond
	finishingPoll = 10 * time.Millisecond
	// finishingLimit is as long as any CLI lets an end hook run by default.
	finishingLimit = 10 * time.Minute
)

// An idleWatch polls what an agent shows of itself, for as long as its going idle would end turn.
type idleWatch struct {
	turn *liveTurn
	stop context.CancelFunc
	// since is when the agent was first seen idle, or zero.
	since time.Time
}

// sight is what there is to see of a program that is shown.
func (h *hooks) sight() profile.Sight {
	p, screen := h.p, h.p.pane.screen
	return profile.Sight{
		Title: screen.Title(), Caret: func() vt.Caret { return screen.Desk().Caret }, MidPrompt: stall.MidPrompt(h.last) || h.cutOff,
		PID: p.status.PID, Dir: p.s.launcher.AgentDir(p.Agent), Isolated: p.s.can.Isolated,
	}
}

// activity is what the agent's title, screen or status file says that it is doing. It is Unknown for a program that is in no pane.
func (h *hooks) activity() profile.Activity {
	if !h.p.shown() {
		return profile.Unknown
	}
	return profile.Observe(h.p.pane.stored.Base, h.sight())
}

// hasThreads reports whether a subagent is at work, of an agent that has signalled its end.
func (h *hooks) hasThreads() bool {
	return h.p.shown() && profile.HasThreads(h.p.pane.stored.Base, h.sight())
}

// atWork reports whether the agent is in the middle of a prompt. What a CLI shows counts
// for more than its hooks, which may send no end.
func (h *hooks) atWork() bool {
	activity := h.activity()
	return activity.Working() || (activity == profile.Unknown && stall.MidPrompt(h.last))
}

// watchedTurn returns the turn that the agent's being idle would end, or nil.
func (h *hooks) watchedTurn() *liveTurn {
	p := h.p
	if !p.shown() || !profile.Observable(p.pane.stored.Base) {
		return nil
	}
	if t := p.s.Turns.ownedBy(p.Agent); t.isPromptOf(p) && profile.AbandonsWaits(p.pane.stored.Base) {
		return t
	}
	return h.promptTurn()
}

// watchIdle begins or ends the watch, as is due. Call it after a change of title, a signal and a grant.
func (h *hooks) watchIdle() {
	s, t := h.p.s, h.watchedTurn()
	if h.idle != nil && h.idle.turn == t {
		return
	}
	h.stopIdleWatch()
	if t == nil {
		return
	}
	ctx, stop := context.WithCancel(forever)
	watch := &idleWatch{turn: t, stop: stop}
	h.idle = watch
	go s.locked(func() {
		for wait := finishingPoll; s.sleep(ctx, wait); {
			wait = h.checkIdle(watch)
		}
	})()
}

func (h *hooks) stopIdleWatch() {
	if h.idle != nil {
		h.idle.stop()
		h.idle = nil
	}
}

// checkIdle ends the watched turn if its agent has been idle for long enough. It returns the time until the next check.
func (h *hooks) checkIdle(watch *idleWatch) time.Duration {
	t := watch.turn
	if h.p.s.shared.Closing.Load() || h.watchedTurn() != t {
		h.stopIdleWatch()
		return 0
	}
	activity := h.activity()
	switch {
	case t.Paused():
		watch.since = time.Time{}
	case h.finishing == t:
		h.checkFinished(watch, activity)
		return min(max(time.Since(h.lastAt)/10, finishingPoll), idlePoll)
	case activity != profile.Idle:
		watch.since = time.Time{}
	case watch.since.IsZero():
		watch.since = time.Now()
	case time.Since(watch.since) >= prompt.IdleProof:
		reason := wentIdle
		if t.waitingHooks > 0 {
			reason = "its prompt was cancelled"
		}
		h.assumeEnd()
		t.end(control.OutcomeInterrupted, reason)
	}
	return idlePoll
}

// checkFinished lets an end that was signalled take effect, once the agent is at work no more.
func (h *hooks) checkFinished(watch *idleWatch, activity profile.Activity) {
	if activity.Working() {
		watch.since = time.Time{}
		if quiet := time.Since(h.lastAt); quiet > finishingLimit && !h.hasThreads() {
			watch.turn.end(control.OutcomeTimeout, fmt.Sprintf("it was still busy %v after it signalled its end", phrase.Round(quiet)))
		}
		return
	}
	if watch.since.IsZero() {
		watch.since = time.Now()
	}
	if !h.lingers || time.Since(watch.since) >= prompt.IdleProof {
		if stall.MidPrompt(h.last) { // A subagent has spoken since.
			h.assumeEnd()
		}
		watch.turn.endAsSignalled(h.end)
	}
}
