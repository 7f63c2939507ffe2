package supervised

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// A landingOrder is what a landing was asked for with.
type landingOrder struct {
	// author is the turn in the draft that has just ended, and nil if there is none.
	author *liveTurn
	// asked is nil unless the operator has asked for it.
	asked *wire.Land
	// replaces means that the operator's request has taken the place of an automatic landing that was in line.
	replaces bool
}

// A landing brings a draft's work to the workspace, in a turn of its agent's. It belongs to no connection.
type landing struct {
	d *draft
	landingOrder
	since time.Time
	// foundWork means that the draft held unlanded work when it was asked for.
	foundWork bool
	// turn is nil until it has joined the line.
	turn *liveTurn
	// running means that the library is at work on it, and checking that its check is.
	running, checking bool
	// asSeen means that it lands exactly what the look at the end of the agent's turn found. A check could add to that.
	asSeen bool
	// again means that it has only made way for the operator, and goes back in line.
	again bool

	landed  workspace.Landing
	failure error
	// verdict is set when it is over, unless it was withdrawn.
	verdict *verdict
}

// land begins a landing. There must be none under way.
func (d *draft) land(order landingOrder) *landing {
	l := &landing{d: d, landingOrder: order, since: time.Now(), foundWork: d.Unlanded()}
	d.landing, d.Reason, d.NeedsUser = l, "", false
	if order.asked == nil && len(d.Conflicts) > 0 { // No turn would help.
		l.failure = &workspace.ConflictError{Conflicts: d.work.Conflicts}
		go d.s.locked(l.finish)()
		return l
	}
	l.enqueue()
	return l
}

// landIfDue lands finished work that nothing else is going to: after a crash, or when it no longer needs a review.
func (d *draft) landIfDue() {
	wanted := d.Due && d.agent.Land == control.LandAuto && !d.agent.Detached
	if wanted && d.handle != nil && !d.busy() && !d.occupied {
		d.land(landingOrder{})
	}
}

func (l *landing) enqueue() {
	d, s := l.d, l.d.s
	asked := request{kind: turn.Landing, agent: d.Agent, command: d.Command, prompt: d.Prompt, draftedAt: cmp.Or(d.Since, l.since)}
	if asked.command+asked.prompt == "" {
		asked.command = "land its draft"
	}
	l.failure = s.checkRunning()
	if l.failure == nil {
		l.turn, l.failure = s.Turns.enqueue(asked, func() (*workspace.Turn, error) { return d.handle.EnqueueLanding(forever) })
	}
	if l.failure != nil {
		go s.locked(l.finish)()
		return
	}
	l.turn.landing = l
}

// inLine reports whether it waits for another's turn to end. l may be nil.
func (l *landing) inLine() bool {
	return l != nil && l.turn != nil && l.turn.inLine() && !l.turn.Ending()
}

// underWay reports whether the landing is past its wait in line, and has no verdict yet. l may be nil.
func (l *landing) underWay() bool { return l != nil && !l.inLine() }

// followsFrom reports whether the end of t began the landing, and not a request of the operator's. l may be nil.
func (l *landing) followsFrom(t *liveTurn) bool { return l != nil && l.author == t && l.asked == nil }

// withdraw takes a landing out of the line, so that a later one can bring its work. l may be nil.
func (l *landing) withdraw(reason string) {
	if l.inLine() {
		l.d.landing = nil
		l.turn.end(control.OutcomeRevoked, reason)
	}
}

// giveUp takes a landing out of the line, and leaves its work to the operator or to the next prompt. l may be nil.
func (l *landing) giveUp(outcome control.Outcome, reason string) {
	if l.inLine() {
		l.turn.end(outcome, reason)
	}
}

// carryOut does a piece of work that differs for a landing's turn. It reports false for any that is done as usual.
func (l *landing) carryOut(ctx context.Context, work turn.Work) bool {
	s, t := l.d.s, l.turn
	switch work {
	case turn.Begin:
		t.record.Reserve()
	case turn.StopPrograms: // What was checked would no longer be what lands.
		l.again = !t.Ending()
		t.end(control.OutcomeInterrupted, "the operator took over, so it lands afterwards")
	case turn.AwaitCommands:
		s.await(ctx, func() bool { return !l.running && len(t.commands()) == 0 })
	case turn.RecordEnd:
		t.record.EndLanding(l.landed.Step, l.landed.Changes)
		t.releaseMiddleware()
	case turn.RecordPause, turn.RecordResume:
	default:
		return false
	}
	return true
}

// apply carries out an effect that differs for a landing's turn. It reports false for any that is carried out as usual.
func (l *landing) apply(effect turn.Effect) bool {
	switch effect {
	case turn.StartCommands:
		l.start()
	case turn.Forget, turn.Finish:
		delete(l.d.s.Turns.open, l.turn.ticket)
		l.turnEnded()
	case turn.LogBegan, turn.LogPaused:
	default:
		return false
	}
	return true
}

// start has the library land the draft, in the background, and then ends the turn.
func (l *landing) start() {
	s, t, handle := l.d.s, l.turn, l.d.handle
	opts := workspace.LandOptions{Tag: landingTag(t.record.ID()), AsSeen: l.author != nil && l.d.agent.Check == ""}
	if asked := l.asked; asked != nil {
		opts.Paths, opts.KeepDraft, opts.KeepCheckout, opts.AnyBranch = asked.Paths, asked.KeepDraft, asked.KeepCheckout, true
	}
	l.running, l.asSeen = true, opts.AsSeen
	what := "Landing the draft of " + l.d.agent.Name
	go func() {
		ctx, cancel := t.ticket.Bind(forever)
		defer cancel()
		end := s.journal.Tasks.Begin(what)
		opts.Check = func(ctx context.Context, about workspace.Landing) error { // A running check has a status of its own, so it is no task.
			end()
			defer func() { end = s.journal.Tasks.Begin(what) }()
			return l.approve(ctx, about)
		}
		landed, err := handle.Land(ctx, opts)
		end()
		defer s.lock()()
		defer s.journal.Touch()
		l.running, l.failure = false, err
		failed, isCheck := errors.AsType[*workspace.CheckError](err)
		switch {
		case err == nil:
			l.landed, l.again = landed, false
			t.end(control.OutcomeOK, "landed")
		case isCheck:
			t.end(control.OutcomeFailed, "its check "+failed.Result)
		default:
			t.end(control.OutcomeFailed, err.Error())
		}
	}()
}

// landingTag is what the draft stores with a landing, so that after a crash it can be matched with its turn.
func landingTag(turnID int64) string { return strconv.FormatInt(turnID, 10) }

// approve numbers the turn, now that the draft has merged, and runs the check. It takes the mutex.
func (l *landing) approve(ctx context.Context, _ workspace.Landing) error {
	defer l.d.s.lock()()
	t := l.turn
	if err := t.record.Begin(t.startedAt()); err != nil {
		return err
	}
	t.logBegan()
	if l.d.agent.Check == "" || (l.asked != nil && l.asked.NoCheck) {
		return nil
	}
	return l.check(ctx)
}

// annotate adds to the record of the landing's turn the prompts whose work it has brought, or else why it has failed.
func (l *landing) annotate(outcome control.Outcome, reason string) {
	if failed, isCheck := errors.AsType[*workspace.CheckError](l.failure); isCheck {
		reason = checkReason(failed)
	}
	switch outcome {
	case control.OutcomeOK:
		l.d.creditPrompts(l.turn.record.Number())
	case control.OutcomeFailed:
		l.turn.record.NoteFailure(reason)
	}
}

// turnEnded records the end of the landing's turn. The landing then gets its verdict, or goes back in line.
func (l *landing) turnEnded() {
	s, t := l.d.s, l.turn
	outcome, reason := t.Outcome(), t.Reason()
	if !l.landed.Empty() { // An order to end that came during the writing was too late.
		outcome, reason = control.OutcomeOK, "landed"
	}
	if t.record.Numbered() {
		l.annotate(outcome, reason)
		t.record.Finish(t.startedAt(), outcome, reason)
	} else {
		t.record.Forget()
	}
	if t.inLine() {
		s.journal.Logf(control.EventTurnCancelled, t.agent, "left the line: %s", reason)
	}
	switch {
	case l.d.landing != l: // It was withdrawn.
	case l.again:
		l.again, l.turn = false, nil
		l.enqueue()
	default:
		go s.locked(l.finish)()
	}
}
