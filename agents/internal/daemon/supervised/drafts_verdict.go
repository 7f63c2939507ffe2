package supervised

import (
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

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

// given is false until the work has ended up somehow. v may be nil.
func (v *verdict) given() bool { return v != nil && v.outcome != "" }

// nextVerdict returns the verdict that conclude fills in next. Each piece of work gets a new one, so
// that a slow waiter never reads the verdict on later work.
func (d *draft) nextVerdict() *verdict {
	if d.awaited == nil {
		d.awaited = new(verdict)
	}
	return d.awaited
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
	l.lookAgain()
	var agentsView workspace.ConflictError
	if isConflict {
		agentsView.Conflicts = slices.Clone(conflict.Conflicts)
		s.aside(func() {
			s.nameOtherSides(conflict.Conflicts, history.ForUser)
			s.nameOtherSides(agentsView.Conflicts, history.ForAgent)
		})
	}

	v := verdict{outcome: control.OutcomeFailed, result: l.result()}
	d.landing, d.Due, l.verdict = nil, false, &v
	switch t := l.turn; {
	case !l.landed.Empty(), l.failure == nil && t.Outcome() == control.OutcomeOK:
		v.outcome = control.OutcomeOK
		l.succeed()
	case isConflict:
		v.reason, v.err = conflictReason(conflict), d.explain(conflict)
		v.result.Conflicts = conflict.Conflicts
		d.CheckFailed, d.CheckOutput = false, ""
		l.fail(v, agentsView.Prompt())
		return
	case isCheck:
		v.reason, v.err = checkReason(failed), d.explain(failed)
		v.result.CheckOutput = failed.Output
		d.CheckFailed, d.CheckOutput = true, failed.Output
		l.fail(v, failed.Prompt())
		return
	case errors.Is(l.failure, workspace.ErrOtherBranch): // The agent has done as it was asked. Its work waits, as for a review.
		d.Reason = d.explain(l.failure).Error()
		v.outcome, v.result.Notes = control.OutcomeOK, append(v.result.Notes, d.Reason)
		s.journal.Logf(control.EventDraft, d.Agent, "%s", d.Reason)
	case t != nil && t.Outcome() != control.OutcomeFailed:
		l.calledOff(&v)
	default:
		l.brokeDown(&v)
		return
	}
	d.conclude(v)
}

// lookAgain brings what is known of the draft, and what its programs see, up to date with the landing.
func (l *landing) lookAgain() {
	d := l.d
	if l.asSeen && !l.landed.Empty() && len(l.landed.Notes) == 0 { // Nothing is left, so nobody need wait for another scan.
		d.looksBegun++
		d.applyLook(workspace.Work{Private: d.work.Private}, d.looksBegun)
	} else {
		d.lookOrLog()
	}
	if l.turn != nil && !l.turn.inLine() {
		d.refreshViews(forever)
	}
}

// brokeDown gives the verdict on a landing that has failed in a way which the agent cannot mend.
func (l *landing) brokeDown(v *verdict) {
	d := l.d
	if l.failure == nil {
		l.failure = errors.New(l.turn.Reason())
	}
	v.err = d.explain(l.failure)
	v.reason = v.err.Error()
	if l.asked == nil {
		l.fail(*v, "")
		return
	}
	// The operator is told directly, and may only have mistyped a path. So the landing that theirs replaced goes ahead.
	d.Due = (l.replaces || d.agent.Land == control.LandReview) && d.Unlanded()
	if l.replaces && d.Due {
		d.landIfDue()
		return
	}
	d.conclude(*v)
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
	d.Due = d.hasWorkToReview()
	d.Tries, d.CheckFailed, d.CheckOutput = 0, false, ""
	switch {
	case !l.landed.Empty() || !l.foundWork:
	case d.Unlanded():
		d.s.journal.Logf(control.EventDraft, d.Agent, "had nothing to land in the chosen files: the checkout has the same")
	default:
		d.logNothingLeft()
	}
	for _, note := range l.landed.Notes {
		d.s.journal.Logf(control.EventDraft, d.Agent, "%s", note)
	}
}

func (d *draft) hasWorkToReview() bool { return d.agent.Land == control.LandReview && d.Unlanded() }

// calledOff completes the verdict on a landing whose turn somebody has ended first.
func (l *landing) calledOff(v *verdict) {
	d, s := l.d, l.d.s
	stopped := l.asked == nil && s.checkRunning() != nil && !d.agent.Detached
	sequel, class := fmt.Sprintf("land it with `baton land %s %s`", s.Name, d.Agent), wire.Refused
	if stopped {
		sequel = fmt.Sprintf("it lands after `baton start %s`", s.Name)
	}
	v.outcome, v.reason = l.turn.Outcome(), l.turn.Reason()
	if v.outcome == control.OutcomeTimeout {
		class = wire.Timeout
	}
	v.err = class.Withf("nothing has landed: %s. The work is kept: %s", v.reason, sequel)
	d.Reason, d.Due = v.reason, stopped || d.hasWorkToReview()
}

func checkReason(failed *workspace.CheckError) string {
	return fmt.Sprintf("the check `%s` %s", failed.Line, failed.Result)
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
	*d.nextVerdict() = v
	d.awaited = nil
	for _, pr := range d.prompts {
		if v.outcome == control.OutcomeOK {
			pr.Turn = v.result.Turn
		}
		if pr.Turn == 0 {
			d.UnlandedPrompts = append(d.UnlandedPrompts, pr.ID)
		}
		if pr.State != control.PromptOver {
			d.s.Prompts.end(pr, v.outcome, v.reason)
		}
	}
	d.prompts = nil
	if !d.Unlanded() || d.agent.Mode == workspace.ReadOnly {
		d.UnlandedPrompts = nil
	}
	d.agent.unseen = v.outcome != control.OutcomeRevoked
	d.forgetIfClean()
	d.store()
}

// creditPrompts names a turn in the prompts that were over before it landed their work.
func (d *draft) creditPrompts(turn int) {
	s := d.s
	if len(d.UnlandedPrompts) == 0 {
		return
	}
	s.journal.Report(s.Prompts.table.SetTurn(d.UnlandedPrompts, turn))
	for _, p := range s.Programs.all { // A late answer or reading of usage stores a program's last prompt again.
		if last := p.hooks.prompt; last != nil && slices.Contains(d.UnlandedPrompts, last.ID) {
			last.Turn = turn
		}
	}
	d.UnlandedPrompts = nil
	d.store()
}
