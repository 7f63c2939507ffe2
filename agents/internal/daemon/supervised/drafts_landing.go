package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// A landingOrder is what a landing was asked for with.
type landingOrder struct {
	// author is the turn in the draft that has just ended, and nil if there is none.
	author *liveTurn
	// asked is nil unless the operator has asked for it.
	asked *wire.Land
	// replaces means that it has taken the place of one that was in line by itself.
	replaces bool
}

// A landing brings a draft's work to the workspace, in a turn of its agent's. It belongs to no connection.
type landing struct {
	d *draft
	landingOrder
	since time.Time
	// turn is nil until it has joined the line.
	turn *liveTurn
	// running means that the library is at work on it, and checking that its check is.
	running, checking bool
	// asSeen means that it brings just what the look at the end of the work found, with no check that could leave more.
	asSeen bool
	// again means that it has only made way for the operator, and goes back in line.
	again bool

	landed  workspace.Landing
	failure error
	// verdict is set when it is over, unless it was withdrawn.
	verdict *verdict
}

// A verdict is what became of a draft's finished work.
type verdict struct {
	outcome control.Outcome
	reason  string
	// err is nil unless a landing has failed.
	err error
	// advice asks the agent to put that failure right, if it can.
	advice string
	result control.Landed
}

// land begins a landing. There must be none under way.
func (d *draft) land(order landingOrder) *landing {
	l := &landing{d: d, landingOrder: order, since: time.Now()}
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
	if d.Due && d.agent.Land == control.LandAuto && !d.agent.Detached && d.handle != nil && !d.busy() && !d.occupied {
		d.land(landingOrder{})
	}
}

func (l *landing) enqueue() {
	d, s := l.d, l.d.s
	asked := request{kind: turn.Landing, agent: d.Agent, command: d.Command, prompt: d.Prompt, draftedAt: cmp.Or(d.Since, l.since)}
	if asked.command+asked.prompt == "" {
		asked.command = "land its draft"
	}
	if l.failure = s.checkRunning(); l.failure == nil {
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

// carryOut does the work in which a landing's turn differs from others, and reports whether work is such.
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

// apply is carryOut for effects.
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
	opts := workspace.LandOptions{Tag: landingTag(t.record.ID()), Check: l.approve, AsSeen: l.author != nil && l.d.agent.Check == ""}
	if asked := l.asked; asked != nil {
		opts.Paths, opts.KeepDraft, opts.KeepCheckout, opts.AnyBranch = asked.Paths, asked.KeepDraft, asked.KeepCheckout, true
	}
	l.running, l.asSeen = true, opts.AsSeen
	go func() {
		ctx, cancel := t.ticket.Bind(forever)
		defer cancel()
		landed, err := handle.Land(ctx, opts)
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

// turnEnded follows the end of the landing's turn.
func (l *landing) turnEnded() {
	s, t := l.d.s, l.turn
	outcome, reason := t.Outcome(), t.Reason()
	if !l.landed.Empty() { // An order to end that came during the writing was too late.
		outcome, reason = control.OutcomeOK, "landed"
	}
	if t.record.Numbered() {
		t.record.Finish(t.startedAt(), outcome, reason)
	} else {
		t.record.Forget()
	}
	if t.inLine() {
		s.journal.Logf(control.EventTurnCancelled, t.agent, "left the line: %s", reason)
	}
	switch {
	case l.d.landing != l:
	case l.again:
		l.again, l.turn = false, nil
		l.enqueue()
	default:
		go s.locked(l.finish)()
	}
}

// finish gives the verdict on a landing that is over.
func (l *landing) finish() {
	d, s := l.d, l.d.s
	if s.shared.Closing.Load() { // The next supervisor takes it from here.
		d.landing = nil
		s.journal.Touch()
		return
	}
	conflict, isConflict := errors.AsType[*workspace.ConflictError](l.failure)
	failed, isCheck := errors.AsType[*workspace.CheckError](l.failure)
	if l.asSeen && !l.landed.Empty() && len(l.landed.Notes) == 0 { // Nothing is left, so nobody need wait for another scan.
		d.looks++
		d.see(workspace.Work{Private: d.work.Private}, d.looks)
	} else {
		d.lookOrLog()
	}
	if l.turn != nil && !l.turn.inLine() {
		d.refreshViews(forever)
	}
	if isConflict {
		s.aside(func() { s.nameOtherSides(conflict.Conflicts) })
	}

	v := verdict{outcome: control.OutcomeFailed, result: l.result()}
	d.landing, d.Due, l.verdict = nil, false, &v
	switch t := l.turn; {
	case !l.landed.Empty(), l.failure == nil && t.Outcome() == control.OutcomeOK:
		v.outcome = control.OutcomeOK
		l.succeed()
	case isConflict:
		v.result.Conflicts, v.reason, v.err = conflict.Conflicts, conflictReason(conflict), d.explain(conflict)
		d.CheckFailed, d.CheckOutput = false, ""
		l.fail(v, conflict.Prompt())
		return
	case isCheck:
		v.result.CheckOutput, v.reason, v.err = failed.Output, fmt.Sprintf("the check `%s` %s", failed.Line, failed.Result), d.explain(failed)
		d.CheckFailed, d.CheckOutput = true, failed.Output
		l.fail(v, failed.Prompt())
		return
	case errors.Is(l.failure, workspace.ErrOtherBranch): // The agent has done as it was asked. Its work waits, as for a review.
		d.Reason = d.explain(l.failure).Error()
		v.outcome, v.result.Notes = control.OutcomeOK, append(v.result.Notes, d.Reason)
		s.journal.Logf(control.EventDraft, d.Agent, "%s", d.Reason)
	case t != nil && t.Outcome() != control.OutcomeFailed:
		v.outcome, v.reason = t.Outcome(), t.Reason()
		v.err = wire.Refused.Withf("nothing has landed: %s. The work is kept: land it with `baton land %s %s`", v.reason, s.Name, d.Agent)
		if v.outcome == control.OutcomeTimeout {
			v.err = wire.Timeout.With(v.err.Error())
		}
		// The sandbox's next start lands what only its stop has held back.
		d.Reason, d.Due = v.reason, l.asked == nil && s.checkRunning() != nil
	default:
		if l.failure == nil {
			l.failure = errors.New(t.Reason())
		}
		v.err = d.explain(l.failure)
		v.reason = v.err.Error()
		if l.asked == nil { // The operator is told directly, and may only have mistyped a path.
			l.fail(v, "")
			return
		}
		if d.Due = (l.replaces || d.agent.Land == control.LandReview) && d.Unlanded(); l.replaces && d.Due {
			d.landIfDue()
			return
		}
	}
	d.conclude(v)
}

func (l *landing) result() control.Landed {
	result := control.Landed{
		Changes:   append([]checkpoint.Change{}, l.landed.Changes...),
		Conflicts: []workspace.DraftConflict{}, Notes: append([]string{}, l.landed.Notes...),
	}
	if l.turn != nil && l.turn.record.Numbered() {
		result.Turn = l.turn.record.Number()
	}
	if commits := l.landed.Commits; commits > 0 {
		result.Notes = append(result.Notes, phrase.Count(commits, "commit")+" landed too.")
	}
	return result
}

func (l *landing) succeed() {
	d := l.d
	d.dropSentBack()
	// What a partial landing leaves is still to be reviewed.
	d.Due = d.agent.Land == control.LandReview && d.Unlanded()
	d.Tries, d.CheckFailed, d.CheckOutput = 0, false, ""
	for _, note := range l.landed.Notes {
		d.s.journal.Logf(control.EventDraft, d.Agent, "%s", note)
	}
}

func conflictReason(conflict *workspace.ConflictError) string {
	var paths []string
	for _, c := range conflict.Conflicts {
		paths = append(paths, c.Path)
	}
	reason := "it conflicts in " + phrase.List(paths)
	if with := conflict.Conflicts[0].With; with != "" {
		reason += ", with " + with
	}
	return reason
}

// conclude gives a verdict to whoever waits for the draft's work.
func (d *draft) conclude(v verdict) {
	d.verdict = v
	d.verdicts++
	for _, pr := range d.prompts {
		if v.outcome == control.OutcomeOK {
			pr.Turn = v.result.Turn
		}
		if pr.State != control.PromptOver {
			d.s.Prompts.end(pr, v.outcome, v.reason)
		}
	}
	d.prompts = nil
	d.agent.unseen = v.outcome != control.OutcomeRevoked
	d.forgetIfClean()
	d.store()
}

// Land lands an agent's work, or part of it, and returns once that is over.
func (ds *Drafts) Land(ctx context.Context, name string, asked wire.Land, send func(control.Place) error) (control.Landed, error) {
	s := ds.s
	defer s.lock()()
	d, err := ds.find(name)
	for _, paths := range []*wire.Words{&asked.Paths, &asked.KeepDraft, &asked.KeepCheckout} {
		if err == nil {
			*paths, err = s.recorder.Inside(*paths)
		}
	}
	if err == nil && d.agent.Mode == workspace.ReadOnly {
		err = wire.Refused.Withf("%s is read-only, so its draft never lands: see what it holds with `baton diff %s --draft %[1]s`", name, s.Name)
	}
	if err == nil {
		err = d.awaitIdle(ctx, "land")
	}
	if err != nil {
		return control.Landed{}, err
	}
	order := landingOrder{asked: &asked, replaces: d.landing != nil && d.landing.asked == nil}
	d.landing.withdraw("the operator lands it instead")
	l := d.land(order)
	if err := d.follow(ctx, send, func() bool { return d.landing != l }); err != nil {
		l.giveUp(control.OutcomeInterrupted, "the operator stopped waiting")
		return control.Landed{}, err
	}
	if l.verdict == nil {
		return control.Landed{}, wire.Refused.Withf("nothing has landed: %s", l.turn.Reason())
	}
	return l.verdict.result, l.verdict.err
}

// follow sends the place of the draft's landing whenever it changes, until done holds.
func (d *draft) follow(ctx context.Context, send func(control.Place) error, done func() bool) error {
	current := func() *liveTurn {
		if d.landing == nil {
			return nil
		}
		return d.landing.turn
	}
	for !done() {
		t := current()
		if err := d.s.Turns.follow(ctx, t, send, func() bool { return done() || current() != t }); err != nil {
			return err
		}
	}
	return nil
}

// awaitVerdict waits for what becomes of the work of a turn that has ended. patience, unless zero, bounds a landing's time in line.
func (d *draft) awaitVerdict(ctx context.Context, since int, patience time.Duration, send func(control.Place) error) (verdict, error) {
	s, given := d.s, func() bool { return d.verdicts > since }
	if patience > 0 {
		timer := s.after(patience, func() {
			if l := d.landing; l.inLine() && !given() {
				l.giveUp(control.OutcomeTimeout, fmt.Sprintf("%s still held the turn after %v", l.turn.place().Holder, patience))
			}
		})
		defer timer.Stop()
	}
	err := d.follow(ctx, send, given)
	return d.verdict, err
}

// awaitLanding follows the work of a client's command until it has landed. t is the command's turn, and nil if that ended
// under an earlier supervisor.
func (d *draft) awaitLanding(ctx context.Context, t *liveTurn, asked wire.Run, send func(wire.RunNews) error) error {
	s, since := d.s, d.verdicts
	if t != nil {
		since = t.verdictsBefore
	} else {
		s.await(ctx, func() bool { return !d.occupied })
	}
	if t == nil && !d.busy() {
		if d.Unlanded() && !d.Due {
			return wire.Refused.Withf("nothing has landed, since the supervisor ended meanwhile: run `baton land %s %s`", s.Name, d.Agent)
		}
		return nil
	}
	v, err := d.awaitVerdict(ctx, since, asked.MaxWait, func(place control.Place) error {
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder, Drafting: true})
	})
	if err != nil {
		if !s.shared.Closing.Load() && d.landing != nil && d.landing.author == t {
			d.landing.giveUp(control.OutcomeInterrupted, "its caller stopped waiting")
		}
		return err
	}
	if v.outcome != control.OutcomeOK && v.err == nil {
		return wire.Refused.Withf("nothing has landed: its work went on with a later prompt, which did not finish (%s)", v.reason)
	}
	notes := v.result.Notes
	if t != nil {
		notes = slices.Concat(t.notes, notes)
	}
	if v.err == nil && d.Due && d.agent.Land == control.LandReview {
		notes = append(slices.Clip(notes), fmt.Sprintf("its work waits for your review, and `baton land %s %s` lands it", s.Name, d.Agent))
	}
	for _, note := range notes {
		if err := s.unlocked(func() error { return send(wire.RunNews{Warning: note, Drafting: true}) }); err != nil {
			return err
		}
	}
	return v.err
}
