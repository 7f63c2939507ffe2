package supervised

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
)

// maxTries is how often a conflict or a failed check goes back to the agent before it needs the user.
const maxTries = 2

// fail deals with work that could not land. text asks the agent to put that right, and is empty if it cannot.
func (l *landing) fail(v verdict, text string) {
	d := l.d
	d.Reason, v.advice = v.reason, text
	if pn := l.authorsPane(); pn != nil { // Its last line, "[exit 0]", would pass for success.
		pn.screen.Note("[has not landed: " + v.reason + "]")
	}
	var sequel string
	var agentGoesOn bool
	switch {
	case l.answersCaller():
	case d.working():
		sequel, agentGoesOn = "; its next prompt has begun, and is told so", true
	case text != "" && d.Tries < maxTries && l.sendBack(text):
		sequel, agentGoesOn = "; it is sent back", true
	default:
		sequel, d.NeedsUser = "; it needs you", true
	}
	d.s.journal.Add(control.Event{
		Kind: control.EventNotLanded, Agent: d.Agent, Outcome: control.OutcomeFailed, Message: "has not landed: " + v.reason + sequel,
	})
	if agentGoesOn { // The verdict waits for its next try.
		d.store()
	} else {
		d.conclude(v)
	}
}

// answersCaller reports whether the failure is left to the client that waits for this landing, and so is not sent back to the agent.
func (l *landing) answersCaller() bool {
	if asked := l.asked; asked != nil { // Whoever picks files or sides is settling it by hand.
		return len(asked.Paths)+len(asked.KeepDraft)+len(asked.KeepCheckout) > 0 || l.d.Prompt == ""
	}
	return l.author != nil && l.author.callerWaits
}

// authorsPane returns the pane of the command or headless task whose work this is, or nil.
func (l *landing) authorsPane() *Pane {
	for _, pn := range l.d.s.Panes.all {
		if p := pn.program; l.author != nil && p != nil && p.ownTurn() == l.author {
			return pn
		}
	}
	return nil
}

// sendBack gives the agent a prompt, and reports whether it could. A headless task runs again with it.
func (l *landing) sendBack(text string) bool {
	d, s := l.d, l.d.s
	if pn := l.authorsPane(); pn != nil && pn.program.runsTask() {
		d.runAgain(pn, text)
		return true
	}
	if s.Prompts.recipient(d.Agent) == nil {
		return false
	}
	d.dropSentBack()
	queued, err := s.Prompts.queueFirst(d.Agent, text)
	if err != nil {
		s.journal.Logf(control.EventFailure, d.Agent, "could not be told why its work has not landed: %v", err)
		return false
	}
	d.Tries, d.SentBack = d.Tries+1, queued.ID
	return true
}

// runAgain starts a task anew in its pane. A headless run has no memory, so it is given the task too.
func (d *draft) runAgain(pn *Pane, text string) {
	s := d.s
	again := pn.again(d.env)
	again.followUp = fmt.Sprintf("%s\n\nThe task that you were working on:\n\n%s", text, pn.stored.Task)
	d.Tries++
	d.rerunning = true
	go s.locked(func() {
		_, err := s.Panes.open(forever, again)
		d.rerunning = false
		if err != nil && !d.busy() {
			d.NeedsUser = true
			d.conclude(verdict{outcome: control.OutcomeFailed, reason: fmt.Sprintf("%s, and it could not be run again: %v", d.Reason, err)})
		}
		s.journal.Touch()
	})()
}

// sentBackIsOpen reports whether the prompt that tells the agent of a failed landing is still queued or running.
func (d *draft) sentBackIsOpen() bool { return d.s.Prompts.byID(d.SentBack) != nil }

// dropSentBack takes back a failure that the agent has not got yet, and that no longer stands.
func (d *draft) dropSentBack() {
	if pr := d.s.Prompts.byID(d.SentBack); pr != nil && pr.State == control.PromptQueued {
		d.SentBack = 0
		d.s.Prompts.end(pr, control.OutcomeRevoked, "it was no longer needed")
	}
}

// promptEnded notices a prompt that was sent back, and has ended with no turn in the draft. d may be nil.
func (d *draft) promptEnded(pr *livePrompt) {
	if d == nil || pr.ID != d.SentBack || slices.Contains(d.prompts, pr) || d.busy() {
		return
	}
	d.SentBack, d.NeedsUser = 0, d.Unlanded()
	d.conclude(verdict{outcome: control.OutcomeFailed, reason: d.Reason})
}

// concludeIfStranded answers those who wait for earlier work, if that was left to a turn which has ended before it began.
func (d *draft) concludeIfStranded(why string) {
	somebodyWaits := d.awaited != nil || len(d.prompts) > 0
	if !somebodyWaits || d.busy() || d.occupied || d.sentBackIsOpen() {
		return
	}
	d.NeedsUser = d.Unlanded()
	d.conclude(verdict{outcome: control.OutcomeFailed, reason: cmp.Or(d.Reason, why)})
}

// holds reports whether a prompt is finished, and only waits for its work to land. d may be nil.
func (d *draft) holds(pr *livePrompt) bool { return d != nil && slices.Contains(d.prompts, pr) }

// describeWait says what a prompt that the draft holds is waiting for.
func (d *draft) describeWait() string {
	switch l := d.landing; {
	case l.inLine():
		return fmt.Sprintf("its work waits to land, since %s has the turn", l.turn.place().Holder)
	case l != nil:
		return "its work is landing"
	case d.Tries > 0:
		return "its work could not land, and was sent back"
	}
	return "its work lands with the next prompt's"
}
