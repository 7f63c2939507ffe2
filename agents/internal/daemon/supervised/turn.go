package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// A request is what a turn was asked for with. It never changes.
type request struct {
	kind  turn.Kind
	agent string
	// keeper is set for a command's turn, and for a prompt's.
	keeper          string
	command, prompt string
	queuedAt        time.Time
	// draft is set for a turn at a draft's own lock.
	draft *draft
	// draftedAt is when the work began that a landing brings.
	draftedAt time.Time
}

func (r request) row() ledger.Turn {
	record := control.TurnRecord{Agent: r.agent, Command: r.command, Prompt: r.prompt, QueuedAt: r.queuedAt, DraftedAt: r.draftedAt}
	return ledger.Turn{Kind: r.kind, Keeper: r.keeper, InDraft: r.draft != nil, TurnRecord: record}
}

// A liveTurn carries out what package turn orders for one turn. It belongs to no connection.
type liveTurn struct {
	s *Sandbox
	request
	// State changes only in tell.
	turn.State
	// ticket is its place at the workspace's lock, and record its entry in the history.
	ticket *workspace.Turn
	record *history.Turn

	// binding is the step of the middleware that it has come to, and unbind the middleware's second half.
	binding control.Phase
	unbind  func()
	// leftPaused is the programs of a turn that ended while this one had taken it over.
	leftPaused []*program
	// awaited means that somebody waits for its gates to close.
	awaited bool
	// promptID is the agent's own id for a prompt's turn, and waitingHooks counts the hooks that wait for its grant.
	promptID     string
	waitingHooks int

	// landing is set for a landing's turn.
	landing *landing
	// The rest is for a turn in a draft. caughtUp means that its work has begun.
	caughtUp bool
	// foundWork means that the draft held unlanded work when it began.
	foundWork bool
	// readErr is why the draft could not be read at its end.
	readErr error
	// verdict is set once it has ended with work begun. Turns whose work lands together share one.
	verdict *verdict
	// callerWaits means that whoever asked for it also hears how its work lands.
	callerWaits bool
	// notes are what that caller is told besides, such as ignored files that stay in the draft.
	notes []string
}

// end tells the turn to end. The first outcome given is the one that counts.
func (t *liveTurn) end(outcome control.Outcome, reason string) {
	t.s.journal.Report(t.tell(forever, turn.End{Outcome: outcome, Reason: reason}))
}

// tell gives the turn an event, and carries out the orders that follow until it comes to rest.
// Only an event of the lock's leads to work, and so lets go of the mutex.
func (t *liveTurn) tell(ctx context.Context, event turn.Event) (failure error) {
	for {
		next, orders, err := turn.Step(t.State, event)
		if err != nil || next == t.State {
			return err
		}
		t.State = next
		for _, effect := range orders.Now {
			t.apply(effect)
		}
		t.s.journal.Touch()
		if orders.Then == "" {
			return failure
		}
		event, failure = turn.Done, t.work(ctx, orders.Then)
		if failure != nil {
			event = turn.Failed
		}
	}
}

func (t *liveTurn) apply(effect turn.Effect) {
	switch {
	case t.draft != nil && t.draft.apply(t, effect):
	case t.landing != nil && t.landing.apply(effect):
	default:
		t.applyAsUsual(effect)
	}
}

func (t *liveTurn) applyAsUsual(effect turn.Effect) {
	s := t.s
	switch effect {
	case turn.JoinRequests:
		t.joinRequests()
	case turn.StartCommands:
		for _, p := range t.commands() {
			p.link.Start()
		}
		if p := s.Programs.byKeeper(t.keeper); p != nil {
			p.hooks.watchIdle()
		}
	case turn.EndCommands:
		for _, p := range t.commands() {
			p.end(t.Reason())
		}
	case turn.CancelQuestions:
		for _, p := range t.programs() {
			p.hooks.cutOffFrom(t)
		}
	case turn.Revoke:
		t.ticket.Revoke(nil)
		if t.inLine() { // No hook of the lock's will run.
			s.journal.Report(t.tell(forever, turn.Left))
		}
	case turn.ContinuePrograms:
		resume(t.programs())
	case turn.LeavePaused:
		if holder := s.Turns.line().holder; holder != nil {
			holder.leftPaused = append(holder.leftPaused, t.programs()...)
		} else {
			resume(t.programs())
		}
	case turn.ContinueOthers:
		resume(t.leftPaused)
	case turn.Store:
		t.store()
	case turn.LogBegan:
		t.logBegan()
		s.Prompts.turnBegan(t)
	case turn.LogPaused:
		s.journal.Logf(control.EventTurnPaused, t.agent, "was paused in turn %d", t.record.Number())
	case turn.LogResumed:
		s.journal.Logf(control.EventTurnResumed, t.agent, "goes on with turn %d", t.record.Number())
	case turn.Forget:
		delete(s.Turns.open, t.ticket)
		t.record.Forget()
		s.journal.Logf(control.EventTurnCancelled, t.agent, "left the line: %s", t.Reason())
		s.Prompts.turnEnded(t)
	case turn.Finish:
		if a := s.Agents.byName(t.agent); a != nil {
			a.unseen = t.Outcome() != control.OutcomeRevoked
		}
		delete(s.Turns.open, t.ticket)
		t.record.Finish(t.startedAt(), t.Outcome(), t.Reason())
		s.Prompts.turnEnded(t)
	}
}

// work does one slow step that package turn has ordered. It may let go of the mutex.
func (t *liveTurn) work(ctx context.Context, work turn.Work) error {
	s := t.s
	switch {
	case t.draft != nil:
		return t.draft.carryOut(ctx, t, work)
	case t.landing != nil && t.landing.carryOut(ctx, work):
		return nil
	}
	switch work {
	case turn.Prepare:
		return t.prepare(ctx)
	case turn.Begin:
		return t.record.Begin(t.startedAt())
	case turn.OpenGates:
		// The keeper of a command that is about to start need not be waited for, since it gets its two orders in order.
		s.gates.await(ctx, func(p *program) bool { return p.gate.wantOpen && (p.turn != t || t.Begun()) })
	case turn.CloseGates:
		s.gates.await(ctx, func(p *program) bool { return p.Agent == t.agent })
	case turn.ShutPaused:
		s.gates.await(ctx, func(p *program) bool { return p.Agent == t.agent && !p.stuck() })
	case turn.StopPrograms:
		stopping := t.programs()
		for _, p := range stopping {
			p.link.Pause()
		}
		s.await(ctx, func() bool {
			return !slices.ContainsFunc(stopping, func(p *program) bool { return !p.status.Paused && !p.Over })
		})
	case turn.AwaitCommands:
		s.await(ctx, func() bool { return len(t.commands()) == 0 })
	case turn.RecordPause:
		s.aside(t.record.Pause)
	case turn.RecordResume:
		s.aside(t.record.Resume)
	case turn.RecordEnd:
		t.recordEnd()
	}
	return nil
}

// prepare runs the first half of the middleware, waits until nobody else can write, and accounts for earlier changes.
func (t *liveTurn) prepare(ctx context.Context) (err error) {
	s := t.s
	observed := Observed(ctx, lifecycle.Request{Sandbox: s.live.handle}, func(step lifecycle.Event) {
		defer s.lock()()
		switch {
		case step.Err != nil:
			s.journal.Add(troubleEvent(t.agent, step))
		case step.Phase == lifecycle.PhaseStart || step.Phase == lifecycle.PhaseBind:
			t.binding = control.Phase(step.Phase)
			s.journal.Touch()
		}
	})
	var bound context.Context
	s.aside(func() { bound, err = s.shared.middleware.AcquireForCall(observed) })
	if err != nil {
		return err
	}
	t.unbind = func() { s.shared.middleware.ReleaseForCall(bound) }

	// After a crash a gate may be open still. That of a paused turn is the operator's to live with.
	paused := s.Turns.line().paused
	s.gates.await(ctx, func(p *program) bool { return paused == nil || p.Agent != paused.agent })
	s.await(ctx, func() bool { return s.live == nil || s.live.runaways == 0 })
	othersWrote := t.ticket.Info().WaitedForFolder
	return s.unlocked(func() error { return t.record.Prepare(ctx, othersWrote) })
}

// recordEnd takes the turn's last checkpoint, which can also be the next turn's first, and runs the second half of the middleware.
func (t *liveTurn) recordEnd() {
	var fresh bool
	t.s.aside(func() { fresh = t.record.End() })
	if line := t.s.Turns.line(); fresh && line.paused == nil && len(line.queue) > 0 {
		line.queue[0].record.FollowAtOnce()
	}
	t.releaseMiddleware()
}

func (t *liveTurn) releaseMiddleware() {
	if t.unbind != nil {
		t.s.aside(t.unbind)
	}
}

// joinRequests moves into an open-ended turn the commands that its agent has waiting in line. The agent would otherwise wait for itself.
func (t *liveTurn) joinRequests() {
	if !t.kind.OpenEnded() {
		return
	}
	for _, p := range t.s.Programs.all {
		own := p.turn
		waits := own != nil && own.agent == t.agent && !own.Ending() && own.inLine()
		if p.ownRequest && waits {
			p.turn, p.TurnID = t, t.record.ID()
			p.store()
			own.end(control.OutcomeOK, "it runs in "+t.name()+" instead")
		}
	}
}

func (t *liveTurn) logBegan() {
	message := fmt.Sprintf("began turn %d", t.record.Number())
	if t.kind == turn.Landing {
		message = fmt.Sprintf("began to land in turn %d", t.record.Number())
	}
	if waited := t.startedAt().Sub(t.queuedAt); waited >= time.Second/10 {
		message += fmt.Sprintf(", waited %v", phrase.Round(waited))
	}
	if about := cmp.Or(t.command, t.prompt); about != "" {
		message += ": " + about
	}
	t.s.journal.Logf(control.EventTurnGranted, t.agent, "%s", message)
}

// name is "turn 3", or for a turn in a draft, which has no number, "its draft".
func (t *liveTurn) name() string {
	if t.draft != nil {
		return "its draft"
	}
	return fmt.Sprint("turn ", t.record.Number())
}

// place is where the turn stands in its line. t may be nil.
func (t *liveTurn) place() control.Place {
	switch {
	case t == nil:
		return control.Place{}
	case t.draft != nil:
		return t.draft.line().place(t)
	}
	return t.s.Turns.line().place(t)
}

func (t *liveTurn) store() { t.record.Store(t.Paused(), t.Outcome()) }

func (t *liveTurn) startedAt() time.Time { return t.ticket.Info().StartedAt }

// inLine reports whether the lock has never come to the turn.
func (t *liveTurn) inLine() bool { return t.ticket.Info().Number == 0 }

// decided reports whether somebody who waits to work in the turn has an answer.
func (t *liveTurn) decided() bool { return t.Running() || t.Ending() }

// over reports whether the lock has passed on.
func (t *liveTurn) over() bool {
	select {
	case <-t.ticket.Done():
		return true
	default:
		return false
	}
}

// phase is how far the turn has come. Before it has begun, that is the middleware's step, which the turn's state does not know.
func (t *liveTurn) phase() control.Phase {
	if t.Begun() {
		return t.Phase()
	}
	return cmp.Or(t.binding, t.Phase())
}

// commands returns the programs that run, or wait to run, in the turn.
func (t *liveTurn) commands() []*program {
	return t.s.Programs.running(func(p *program) bool { return p.turn == t })
}

// programs returns the trees of processes that act under the turn: its command, and in an open-ended
// turn whatever the agent has running.
func (t *liveTurn) programs() []*program {
	return t.s.Programs.running(func(p *program) bool {
		// A command with an outer program is in that one's tree already.
		command := p.Keeper == t.keeper || (p.turn == t && p.Outer == "")
		return command || (t.kind.OpenEnded() && p.Agent == t.agent && p.turn == nil)
	})
}

func resume(programs []*program) {
	for _, p := range programs {
		p.link.Resume()
	}
}
