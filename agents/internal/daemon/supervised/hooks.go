package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// hookPatience is how long after a launch or an Enter a hook should have been heard.
	hookPatience = 10 * time.Second
	// endPatience keeps an end hook within the second that some agents allow it.
	endPatience = 500 * time.Millisecond
)

// hooks follows the prompts of the agent in one program, by what its hooks say and what it shows of itself.
type hooks struct {
	p *program
	// heard means that one of its hooks has reached this supervisor.
	heard bool
	// last is the latest signal that says what the agent is doing, and lastAt its time.
	last   control.Signal
	lastAt time.Time
	// notice is the line that its pane shows below the program's own.
	notice string
	// prompt is the latest that it has started, which may be over.
	prompt *livePrompt
	// doubt is nil unless a prompt was typed at it in vain.
	doubt *doubt
	// charged is the part of the program's usage that has been added to prompts so far.
	charged *control.Usage

	idle *idleWatch
	// finishing is a turn whose end has been signalled, and takes effect once the agent is idle.
	finishing *liveTurn
	end       control.Signal
	// typedAhead counts the prompts that were typed while another was running. Claude Code signals the start of each
	// as it is typed, but may hold it until the other has ended, and then runs it with no further signal.
	typedAhead int
	// lingers means that the signalled end takes effect only if no such prompt follows it.
	lingers bool
	// undoShown means that the CLI's own undo has shown since the last prompt, and notice explains it. It may have changed a draft.
	undoShown bool
	// cutOff means that its turn was ended while it was at work, and it has not asked for another.
	cutOff    bool
	escapedAt time.Time
	// refusalWatch looks for a refused write on its screen, and refusalShown means that notice explains one.
	refusalWatch *time.Timer
	refusalShown bool
}

// Signal takes in one event from the hooks of the agent that the caller runs under.
func (c Caller) Signal(ctx context.Context, signal control.Signal) (_ control.Standing, err error) {
	p := c.program
	if p == nil {
		return control.Standing{}, wire.Refused.With(
			"only a program in an agent's pane can signal that agent's turns: start it with `baton attach`")
	}
	s, h := p.s, &p.hooks
	defer s.lock()()
	s.Prompts.charge(p, signal.Usage)
	if signal.Kind == control.SignalUsage { // It says nothing of what the agent is doing.
		return control.Standing{Sandbox: s.Name}, nil
	}
	if signal.Kind == control.SignalPermission && p.pane != nil {
		signal.Text = environ.Mask(signal.Text, p.pane.env)
	}
	c.noteOwnProcesses()
	h.goOnAfterEnd(signal)
	if signal.Kind == control.SignalStart && h.seenIdle() { // The prompt before was interrupted a moment ago, and this one is new.
		s.Prompts.wentIdle(p)
	}
	h.note(signal)

	switch signal.Kind {
	case control.SignalStart:
		err = h.startPrompt(ctx, signal)
	case control.SignalTool:
		err = h.start(ctx, signal, nil)
	case control.SignalPermission: // The turn may have ended since the hook before this tool.
		h.cancelQuestion()
	case control.SignalEnd:
		s.Prompts.finished(p, signal)
		h.finish(ctx, signal)
	case control.SignalTrouble:
		s.journal.Logf(control.EventHooks, p.Agent, "%s", phrase.Excerpt(signal.Text))
	case control.SignalSession:
		if signal.Text == profile.Undone {
			h.explainUndo()
		}
	case control.SignalWorking:
	default:
		err = wire.Invalid.Withf("there is no signal %.60q", signal.Kind)
	}
	h.watchIdle()

	a, line := h.agent(), s.Turns.line()
	standing := control.Standing{Sandbox: s.Name, Agent: s.Agents.describe(a, line), AllowShell: a.AllowShell}
	if c.inside(line.holder) && line.holder.Begun() {
		standing.Turn = line.holder.record.Number()
	}
	if signal.Kind == control.SignalStart && err == nil {
		standing.Briefing = a.draft.brief()
	}
	return standing, err
}

func (h *hooks) agent() *agent { return h.p.s.Agents.byName(h.p.Agent) }

// assumeEnd stands in for an end signal that will never come.
func (h *hooks) assumeEnd() { h.last, h.lastAt = control.Signal{Kind: control.SignalEnd}, time.Now() }

// goOnAfterEnd is for an agent that has signalled its end, and is not idle yet. A new prompt goes to the
// back of the line, and a tool is more of the same turn. A subagent that has outlived the prompt keeps
// the turn from either: its tools leave the end standing, and a new prompt joins it.
func (h *hooks) goOnAfterEnd(signal control.Signal) {
	starts := signal.Kind == control.SignalStart
	if h.finishing == nil || (!starts && signal.Kind != control.SignalTool) {
		return
	}
	switch outlived := !h.finishing.Ending() && h.hasThreads(); {
	case outlived && !starts:
		return
	case starts && !outlived:
		h.finishing.endAsSignalled(h.end)
	default:
		h.p.s.Prompts.goOn(h.p)
	}
	h.finishing = nil
}

// note remembers a signal as the agent's last word, and stores the id of its conversation if that is new.
func (h *hooks) note(signal control.Signal) {
	p, a := h.p, h.agent()
	h.stopIdleWatch()
	if !h.heard && signal.Kind != control.SignalTrouble {
		h.heard = true
		h.setNotice("")
	}
	if signal.Kind != control.SignalSession && signal.Kind != control.SignalTrouble {
		if a.onlyReads() && signal.Kind == control.SignalEnd && stall.MidPrompt(h.last) { // A reader has no turn to tell by.
			a.unseen = true
		}
		signal.Text, signal.Answer = phrase.Excerpt(signal.Text), ""
		h.last, h.lastAt = signal, time.Now()
		p.s.journal.Touch()
	}
	if signal.Session != "" && signal.Session != a.Session && p.Pane == p.Agent && p.turn == nil {
		a.Session = signal.Session
		p.s.journal.Report(p.s.shared.ledger.SetSession(p.s.Name, a.Name, a.Session))
	}
}

// startPrompt is start for the beginning of a prompt, which it records.
func (h *hooks) startPrompt(ctx context.Context, signal control.Signal) error {
	h.setNotice("") // It was about the prompt before.
	prompts := &h.p.s.Prompts
	before := prompts.current(h.p)
	pr, err := prompts.started(h.p, signal)
	switch n := len(before); {
	case n == 0:
		h.typedAhead = 0
	case pr != nil && !slices.Contains(before, pr) && signal.TurnID != "" && before[n-1].ownID == signal.TurnID:
		h.typedAhead++
	}
	if err != nil && !h.agent().onlyReads() { // A full disk does not keep a reader from reading.
		return err
	}
	switch err = h.start(ctx, signal, pr); {
	case err != nil && ctx.Err() != nil:
		prompts.refused(pr, control.OutcomeInterrupted, "it was cancelled")
	case err != nil:
		prompts.refused(pr, control.OutcomeFailed, err.Error())
	}
	if err != nil && h.p.s.Turns.ownedBy(h.p.Agent) == nil {
		h.assumeEnd()
	}
	return err
}

// seenIdle reports whether the agent looked idle in the middle of its prompt, when it was last looked at.
func (h *hooks) seenIdle() bool {
	if h.p.runsTask() {
		return false
	}
	if h.idle != nil && !h.idle.since.IsZero() {
		return true
	}
	// A prompt with no turn of its own has no idle watch. Its agent's courier looks instead.
	return h.p == h.p.s.Prompts.recipient(h.p.Agent) && h.agent().mail.courier.SeesIdle()
}

// start returns once the agent may write, or as soon as it is read-only and need not. pr may be nil.
func (h *hooks) start(ctx context.Context, signal control.Signal, pr *livePrompt) error {
	s, p := h.p.s, h.p
	h.cutOff, h.undoShown = false, false
	if err := s.checkRunning(); err != nil {
		return err
	}
	if h.agent().onlyReads() {
		return nil
	}
	a, err := s.Agents.writer(p.Agent, "start a turn")
	if err != nil {
		return err
	}
	t := s.Turns.ownedBy(a.Name)
	switch {
	case p.turn != nil && !p.turn.Ending():
		t = p.turn
	case p.turn != nil || p.Over:
		return wire.Refused.With("the turn that this program ran in has ended")
	case t == nil:
		asked := request{kind: turn.Prompt, keeper: p.Keeper}
		if signal.Kind == control.SignalStart {
			asked.prompt = phrase.Excerpt(signal.Text)
		}
		if t, err = s.Turns.join(ctx, a, asked); err != nil {
			return err
		}
	}
	// A prompt in the middle of a turn goes on with it, under its own id.
	if signal.Kind == control.SignalStart || t.promptID == "" {
		t.promptID = signal.TurnID
	}
	s.Prompts.runIn(pr, t)
	return h.awaitTurn(ctx, t)
}

// awaitTurn holds a hook back until t is running, and shows the place in line meanwhile. It fails if t ends first.
func (h *hooks) awaitTurn(ctx context.Context, t *liveTurn) error {
	s := h.p.s
	t.waitingHooks++
	h.watchIdle()
	decided := s.await(ctx, func() bool {
		if place := t.place(); place.Position > 0 {
			h.setNotice(fmt.Sprintf("waiting for %s, who has the turn (number %d in line)", place.Holder, place.Position))
		}
		return t.decided()
	})
	t.waitingHooks--
	if t.waitingHooks == 0 {
		h.setNotice("")
	}
	if !decided {
		if t.waitingHooks == 0 && t.kind == turn.Prompt && !t.Paused() {
			t.end(control.OutcomeInterrupted, "its prompt was cancelled")
		}
		return context.Cause(ctx)
	}
	if t.Ending() && !h.agent().onlyReads() {
		return wire.Refused.With("the turn did not come: " + t.Reason())
	}
	return nil
}

// promptTurn returns the turn that the program's own start was granted, if that goes on.
func (h *hooks) promptTurn() *liveTurn {
	if t := h.p.s.Turns.ownedBy(h.p.Agent); t.isPromptOf(h.p) && t.Begun() && t.waitingHooks == 0 {
		return t
	}
	return nil
}

// finish takes in the end of a prompt.
func (h *hooks) finish(ctx context.Context, signal control.Signal) {
	t := h.promptTurn()
	if t == nil || (signal.TurnID != "" && t.promptID != "" && signal.TurnID != t.promptID) {
		return
	}
	activity := h.activity()
	h.lingers = h.typedAhead > 0 && signal.Outcome == "" && activity != profile.Unknown
	if h.lingers {
		h.typedAhead--
		t.promptID = "" // What was typed ahead gets an id of its own.
		h.p.s.Prompts.forgetIDs(h.p)
	}
	if h.lingers || activity.Working() {
		h.finishing, h.end = t, signal
		return
	}
	t.endAsSignalled(signal)
	// The agent is held back until its gate has closed, so that its "done" is true.
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	h.p.s.await(ctx, func() bool { return (!t.MayWrite() && h.p.obeyed()) || h.p.stuck() })
}

func (t *liveTurn) endAsSignalled(end control.Signal) { t.end(signalled(end)) }

// signalled returns what an end signal says of the way that its prompt went.
func signalled(end control.Signal) (_ control.Outcome, reason string) {
	outcome := cmp.Or(end.Outcome, control.OutcomeOK)
	return outcome, cmp.Or(phrase.Excerpt(end.Text), string(outcome))
}

func (h *hooks) setNotice(notice string) {
	if h.p.shown() && h.notice != notice {
		h.notice, h.refusalShown = notice, false
		h.p.pane.screen.SetNotice(notice)
		h.p.s.journal.Touch()
	}
}

// warnIfSilent tells the user if no hook has fired. It runs a while after the first Enter in a profile's pane.
func (h *hooks) warnIfSilent() {
	s, p := h.p.s, h.p
	if h.heard || p.Over || p.adopted || s.shared.Closing.Load() || h.agent().Mode != workspace.ReadWrite {
		return
	}
	if p.Draft != "" {
		h.setNotice("no hook has fired: its draft neither catches up nor lands by itself")
		s.journal.Logf(control.EventHooks, p.Agent,
			"no hook has fired, so its draft neither catches up nor lands by itself: check that its settings allow hooks, or use `baton land %s %s`",
			s.Name, p.Agent)
		return
	}
	effect := "cannot write"
	if !p.Gated {
		effect = "writes outside the lock"
	}
	h.setNotice("no hook has fired: if it has a prompt, it has no turn and " + effect)
	s.journal.Logf(control.EventHooks, p.Agent,
		"no hook has fired. If it has a prompt, it has no turn and %s: check that its settings allow hooks, or use `baton give %s %s`",
		effect, s.Name, p.Agent)
}
