package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// A turn in a draft goes through the stages of any other. It catches up where that takes a checkpoint,
// has its programs mount the draft afresh where that opens gates, and leaves no entry in the history.

// carryOut does a piece of work for a turn in the draft.
func (d *draft) carryOut(ctx context.Context, t *liveTurn, work turn.Work) error {
	switch work {
	case turn.Prepare:
		return d.prepare(ctx, t)
	case turn.Begin:
		return t.record.BeginInDraft(t.startedAt())
	case turn.AwaitCommands:
		d.s.await(ctx, func() bool { return len(t.commands()) == 0 })
	case turn.RecordEnd:
		t.readErr = d.look(forever)
	}
	return nil
}

// apply carries out an effect that differs for a turn in the draft. It reports false if the usual handling must follow.
func (d *draft) apply(t *liveTurn, effect turn.Effect) bool {
	switch effect {
	case turn.Revoke: // Finished work must land even if the supervisor dies now.
		t.store()
		return false
	case turn.LogBegan:
		d.logBegan()
	case turn.Finish:
		delete(d.s.Turns.open, t.ticket)
		d.turnEnded(t)
	default:
		return false
	}
	return true
}

// prepare withdraws a landing that waits, sits out one that has begun, and catches up.
func (d *draft) prepare(ctx context.Context, t *liveTurn) error {
	free := d.s.await(ctx, func() bool {
		d.landing.withdraw("a new prompt came first, and its work lands with that")
		return d.landing == nil && !d.occupied
	})
	if !free {
		return context.Cause(ctx)
	}
	t.foundWork = d.Unlanded()
	if err := d.catchUp(ctx); err != nil {
		return fmt.Errorf("its draft could not catch up: %w", err)
	}
	d.label(t)
	return nil
}

// label names the work after a turn that begins, unless that only answers what was sent back.
func (d *draft) label(t *liveTurn) {
	t.caughtUp = true
	d.Due, d.NeedsUser = false, false
	d.Reason, d.untoldCheck = "", ""
	defer d.store()
	prompts := d.s.Prompts.inTurn(t)
	if d.rerunning || slices.ContainsFunc(prompts, func(pr *livePrompt) bool { return pr.ID == d.SentBack }) {
		return
	}
	d.dropSentBack()
	if d.CheckFailed {
		failure := workspace.CheckError{Line: d.agent.Check, Result: "failed", Output: d.CheckOutput}
		d.untoldCheck = failure.Prompt()
	}
	d.Command, d.Prompt, d.Since = t.command, t.prompt, t.queuedAt
	d.Tries, d.SentBack = 0, 0
	if d.Prompt == "" && len(prompts) > 0 {
		d.Command, d.Prompt = "", phrase.Excerpt(prompts[0].Text)
	}
}

// catchUp brings the draft up to date, and keeps the news for the model. Nothing else may be changing the draft.
func (d *draft) catchUp(ctx context.Context) (err error) {
	defer d.s.journal.Tasks.Begin("Catching up the draft of " + d.agent.Name)()
	var news workspace.News
	handle, opts := d.handle, workspace.CatchUpOptions{Reset: d.agent.Mode == workspace.ReadOnly}
	d.s.aside(func() {
		if news, err = handle.CatchUp(ctx, opts); err == nil {
			d.s.nameOtherSides(news.Conflicts, history.ForAgent)
		}
	})
	if err != nil {
		return err
	}
	d.news.Changed = slices.Compact(slices.Sorted(slices.Values(append(d.news.Changed, news.Changed...))))
	d.news.Conflicts = news.Conflicts
	d.addNews(news.Notes...)
	d.refreshViews(ctx)
	return nil
}

// freshen catches up for a program that is about to start with no turn, unless the draft is in use.
func (d *draft) freshen(ctx context.Context) error {
	if d == nil || d.handle == nil || d.busy() || d.occupied || len(d.programs()) > 0 || d.Unlanded() {
		return nil
	}
	return d.occupy(func() error { return d.catchUp(ctx) })
}

// nameOtherSides says whose turn each conflict is with. It runs without the mutex.
func (s *Sandbox) nameOtherSides(conflicts []workspace.DraftConflict, reader history.Reader) {
	for i, conflict := range conflicts[:min(len(conflicts), maxDraftPaths)] {
		conflicts[i].With = cmp.Or(s.recorder.Drafts.LastChanger(conflict.Path, reader), conflict.With)
	}
}

// refreshViews has the keepers in the draft mount it afresh, since an overlay does not follow the folder beneath it.
func (d *draft) refreshViews(ctx context.Context) {
	programs := d.programs()
	for _, p := range programs {
		p.gate.number = p.gate.nextNumber()
		p.link.SetGate(true, p.gate.number)
		p.link.Wake()
	}
	d.s.await(ctx, func() bool {
		return !slices.ContainsFunc(d.programs(), func(p *program) bool {
			return slices.Contains(programs, p) && p.status.GateOrder != p.gate.number
		})
	})
	for _, p := range programs {
		if p.status.GateGap != "" {
			d.s.journal.Logf(control.EventFailure, d.Agent,
				"%s may miss files of the draft: restart it. baton could not %s", p.Command, p.status.GateGap)
		}
	}
}

// addNews keeps notes for the model, each once: any number of commands may run before it next asks.
func (d *draft) addNews(notes ...string) {
	for _, note := range notes {
		if note != "" && !slices.Contains(d.news.Notes, note) {
			d.news.Notes = append(d.news.Notes, note)
		}
	}
}

// brief returns what the model has not been told yet. d may be nil.
func (d *draft) brief() string {
	if d == nil {
		return ""
	}
	d.addNews(d.untoldCheck)
	briefing := d.news.Briefing()
	d.news, d.untoldCheck = workspace.News{}, ""
	return briefing
}

func (d *draft) logBegan() {
	message := "began work in its draft"
	if d.Tries > 0 {
		message = "began work on what was sent back"
	} else if about := cmp.Or(d.Command, d.Prompt); about != "" {
		message += ": " + about
	}
	d.s.journal.Logf(control.EventDraft, d.Agent, "%s", message)
}

// turnEnded takes over a turn's prompts, and lands the work if the turn has ended well.
func (d *draft) turnEnded(t *liveTurn) {
	s := d.s
	t.record.Forget()
	if !t.caughtUp {
		s.journal.Logf(control.EventTurnCancelled, d.Agent, "did not begin work in its draft: %s", t.Reason())
		s.Prompts.turnEnded(t)
		d.landIfDue()
		d.concludeIfStranded(t.Reason())
		return
	}
	t.verdict = d.nextVerdict()
	d.prompts = append(d.prompts, s.Prompts.inTurn(t)...)
	message := fmt.Sprintf("ended work in its draft after %v: %s", phrase.Round(time.Since(t.startedAt())), t.Reason())
	writer := d.agent.Mode == workspace.ReadWrite
	if d.Files > 0 && writer {
		message += "; " + phrase.Count(d.Files, "file") + " changed"
	}
	s.journal.Add(control.Event{Kind: control.EventDraft, Agent: d.Agent, Outcome: t.Outcome(), Message: message})
	if t.Outcome() != control.OutcomeOK {
		d.Due, d.Reason = false, fmt.Sprintf("it did not finish (%s), so its work lands with its next prompt", t.Reason())
		d.conclude(verdict{outcome: t.Outcome(), reason: t.Reason()})
		return
	}
	if t.readErr != nil && writer { // An earlier look would pass for "nothing to land".
		d.Due, d.NeedsUser = false, true
		d.Reason = fmt.Sprintf("its draft could not be read: %v", t.readErr)
		s.journal.Logf(control.EventFailure, d.Agent, "%s", d.Reason)
		d.conclude(verdict{outcome: control.OutcomeFailed, reason: d.Reason, err: wire.Refused.With("nothing has landed, since " + d.Reason)})
		return
	}
	d.Due = writer && d.Unlanded()
	if writer && !d.Due && (t.foundWork || d.Tries > 0) { // Tries outlasts a supervisor.
		d.logNothingLeft()
	}
	d.CheckFailed, d.CheckOutput = false, ""
	waitsForReview := d.agent.Land == control.LandReview && len(d.Conflicts) == 0
	if !d.Due || waitsForReview {
		d.conclude(verdict{outcome: control.OutcomeOK})
		return
	}
	d.store()
	d.land(landingOrder{author: t})
}

// logNothingLeft tells the user of work that is not going to land, since it no longer differs from the checkout.
func (d *draft) logNothingLeft() {
	d.s.journal.Logf(control.EventDraft, d.Agent, "has nothing left to land: its draft is now the same as the checkout")
}

// hasVerdict reports whether the work that a program did as a turn in a draft has landed, or is not going to by itself.
func (p *program) hasVerdict() bool {
	if t := p.ownTurn(); t != nil && t.draft != nil {
		return !t.caughtUp || t.verdict.given()
	}
	d := p.s.Drafts.of(p.Agent)
	return d == nil || p.TurnID == 0 || (d.landing == nil && !d.occupied) // Its turn may have ended under an earlier supervisor.
}
