package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
)

// A turn can end before its agent is done. Then the record must not say ok, and the agent must
// not be left with a question for permission: no CLI runs a hook between the answer and the
// command, so that would run with no turn.
const (
	// A CLI can drop a key that comes while it redraws, so Esc is repeated while the question shows.
	cancelTries    = 5
	cancelInterval = time.Second
)

// shortOutcomes are those that an agent can give for its own turn, besides ok.
var shortOutcomes = []control.Outcome{control.OutcomeFailed, control.OutcomeInterrupted, control.OutcomeTimeout}

// atWork reports whether a program is in the middle of a prompt. What a CLI shows counts
// for more than its hooks, which may send no end.
func (e *Engine) atWork(b *box, p *program) bool {
	activity := e.activity(b, p)
	return activity.Working() || (activity == profile.Unknown && midTurn(p.hooks.last))
}

// outcomeOfRelease says how a turn is recorded that the caller releases.
func (e *Engine) outcomeOfRelease(b *box, l *lease, caller Caller) (_ control.Outcome, reason string) {
	// The agent ends a turn that it took. One that it was given has no end but this.
	unfinished := l.Kind == ledger.TurnPrompt || l.Kind == ledger.TurnTools ||
		slices.ContainsFunc(b.programsOf(l), func(p *program) bool { return e.atWork(b, p) })
	if unfinished && caller.agent != l.Agent {
		return control.OutcomeRevoked, "released before it had finished"
	}
	return control.OutcomeOK, "released"
}

// outcomeOfExit corrects the outcome of a turn that ends with its program. Exit 0 does not
// mean that the work is done: a CLI that is quit in the middle of a prompt exits 0 too.
func (p *program) outcomeOfExit(l *lease, outcome control.Outcome, reason string) (control.Outcome, string) {
	switch {
	case outcome != control.OutcomeOK:
	case p.killed:
		outcome, reason = control.OutcomeInterrupted, "the operator stopped its program"
	case p.hooks.finishing == l:
		outcome = cmp.Or(p.hooks.end.Outcome, outcome)
	case l.Kind == ledger.TurnPrompt || (l.openEnded() && midTurn(p.hooks.last)):
		outcome = control.OutcomeInterrupted
	}
	return outcome, reason
}

// endWhileDownLocked ends a turn whose agent signalled its end, with that outcome, while no supervisor could hear.
func (e *Engine) endWhileDownLocked(b *box, l *lease, outcome control.Outcome) {
	if slices.Contains(shortOutcomes, outcome) {
		e.endLeaseLocked(b, l, outcome, string(outcome)+" while no supervisor was running")
		return
	}
	e.endLeaseLocked(b, l, control.OutcomeOK, finishedWhileDown)
}

// takeEndNote removes the note with which an agent in bubblewrap signals such an end.
func (e *Engine) takeEndNote(b *box, agent string) (outcome control.Outcome, noted bool) {
	for _, candidate := range append([]control.Outcome{control.OutcomeOK}, shortOutcomes...) {
		if os.Remove(filepath.Join(e.agentsDir(b), agent, wire.EndNoteFor(string(candidate)))) == nil {
			outcome, noted = candidate, true
		}
	}
	return outcome, noted
}

// cutOffLocked comes before the end of a lease, and cancels the questions that were asked in it.
func (e *Engine) cutOffLocked(b *box, l *lease) {
	if !l.openEnded() || !l.begun() {
		return
	}
	for _, p := range b.programsOf(l) {
		switch {
		case !p.shown() || !p.tab.Base.IsCLI() || p.tab.Task != "":
		case e.atWork(b, p):
			p.hooks.cutOff = true
			e.cancelQuestionLocked(b, p)
		case p.adopted && !p.hooks.heard && !p.status.Yielded && l.Keeper == p.Keeper && !profile.Observable(p.tab.Base):
			// Only the last supervisor knew whether it asks. If it does not, one Esc does nothing.
			e.pressEscapeLocked(b, p, 1)
		}
	}
}

// cancelQuestionLocked presses Esc in a CLI that was cut off from its turn, if it asks for permission.
func (e *Engine) cancelQuestionLocked(b *box, p *program) {
	// The hook comes a moment before the question shows, and is all that tells for some CLIs.
	asks := p.hooks.last.Kind == control.SignalPermission || e.activity(b, p) == profile.Asking
	if !p.hooks.cutOff || !asks {
		return
	}
	p.hooks.last, p.hooks.lastAt = control.Signal{Kind: control.SignalEnd}, time.Now()
	e.noticeLocked(b, p, "its turn was ended, so its question was cancelled: prompt it again")
	e.logLocked(b, control.EventFix, p.Agent, "had its question for permission cancelled, since its turn was ended")
	e.pressEscapeLocked(b, p, cancelTries)
}

func (e *Engine) pressEscapeLocked(b *box, p *program, tries int) {
	screen := p.tab.screen
	// It fails only for a program that has ended, or reads no answer either.
	go func() { _ = screen.Send(context.Background(), control.SendOptions{Text: []byte("\x1b"), Force: true}) }()
	time.AfterFunc(cancelInterval, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if tries > 1 && p.hooks.cutOff && !p.Over && !p.status.Paused && e.activity(b, p) == profile.Asking {
			e.pressEscapeLocked(b, p, tries-1)
		}
	})
}

// noteKill comes before a remedy's signal to a process of p's, since a program that cleans up may exit 0.
func (e *Engine) noteKill(p *program, fix control.Fix) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// An agent's own program outlives an interrupt, and goes on to other turns.
	fatal := fix.Kind == control.FixEnd || fix.Kind == control.FixEndTree || (fix.Kind == control.FixInterrupt && p.lease != nil)
	if fatal && fix.PID == p.status.PID {
		p.killed = true
	}
}
