package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// hookPatience is how long after an Enter a hook should have been heard.
	hookPatience = 10 * time.Second
	// hookReturn is how long a hook that was waiting gets to find a new supervisor.
	hookReturn = 5 * time.Second
	// endPatience keeps an end hook within the second that some agents allow it.
	endPatience = 500 * time.Millisecond
)

// hookState is what a program's hooks have said.
type hookState struct {
	heard bool
	// last is the latest signal that says what it is doing, and lastAt its time.
	last   control.Signal
	lastAt time.Time
	notice string
	idle   *idleWatch
	// finishing is a lease whose end has come, and takes effect once the agent is idle.
	finishing *lease
	end       control.Signal
	// cutOff means that its turn was ended while it was at work, and it has not asked for another.
	cutOff bool
	// refusalWatch looks for a refused write on its screen, and refusalShown means that notice explains one.
	refusalWatch *time.Timer
	refusalShown bool
}

// Signal takes in one event from the hooks of the agent that the caller runs under.
func (e *Engine) Signal(ctx context.Context, caller Caller, signal control.Signal) (control.Standing, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, p := caller.box, caller.program
	if p == nil {
		return control.Standing{}, wire.Refused.With("only a program in an agent's pane can signal that agent's turns: start it with `baton attach`")
	}
	caller.speaks()
	e.resumeLocked(b, p, signal)
	e.noteSignalLocked(b, p, signal)

	var err error
	switch signal.Kind {
	case control.SignalStart, control.SignalTool:
		p.hooks.cutOff = false
		err = e.startLocked(ctx, caller, signal)
	case control.SignalPermission: // The turn may have ended since the hook before this tool.
		e.cancelQuestionLocked(b, p)
	case control.SignalEnd:
		e.endLocked(ctx, b, p, signal)
	case control.SignalTrouble:
		e.logLocked(b, control.EventHooks, p.Agent, excerpt(signal.Text))
	case control.SignalSession, control.SignalWorking:
	default:
		err = wire.Invalid.With(fmt.Sprintf("there is no signal %.60q", signal.Kind))
	}
	e.watchIdleLocked(b, p)

	a, state := b.agent(p.Agent), b.lockState()
	standing := control.Standing{Sandbox: b.Name, Agent: e.describeAgent(b, a, state), AllowShell: a.AllowShell}
	if caller.inside(state.holder) {
		standing.Turn = state.holder.Number
	}
	return standing, err
}

// resumeLocked is for an agent that goes on after its end. A new prompt goes to the
// back of the line, and anything else is more of the same turn.
func (e *Engine) resumeLocked(b *box, p *program, signal control.Signal) {
	switch l := p.hooks.finishing; {
	case l != nil && signal.Kind == control.SignalStart:
		e.finishPromptLocked(b, l, p.hooks.end)
		fallthrough
	case signal.Kind == control.SignalTool:
		p.hooks.finishing = nil
	}
}

func (e *Engine) noteSignalLocked(b *box, p *program, signal control.Signal) {
	p.hooks.stopIdleWatch()
	if !p.hooks.heard && signal.Kind != control.SignalTrouble {
		p.hooks.heard = true
		e.noticeLocked(b, p, "")
	}
	if signal.Kind != control.SignalSession && signal.Kind != control.SignalTrouble {
		if a := b.agent(p.Agent); a.Mode == workspace.ReadOnly && signal.Kind == control.SignalEnd && midTurn(p.hooks.last) {
			a.unseen = true
		}
		signal.Text = excerpt(signal.Text)
		p.hooks.last, p.hooks.lastAt = signal, time.Now()
		e.touchLocked(b)
	}
	if a := b.agent(p.Agent); signal.Session != "" && signal.Session != a.Session && p.Pane == p.Agent && p.lease == nil {
		a.Session = signal.Session
		e.report(b, e.ledger.SetSession(b.Name, a.Name, a.Session))
	}
}

// startLocked returns once the agent may write, or is read-only and need not.
func (e *Engine) startLocked(ctx context.Context, caller Caller, signal control.Signal) error {
	b, p := caller.box, caller.program
	if _, err := e.findRunningLocked(b.Name); err != nil {
		return err
	}
	if a := b.agent(p.Agent); !a.Detached && a.Mode == workspace.ReadOnly {
		return nil
	}
	a, err := e.writerLocked(b, p.Agent, "start a turn")
	if err != nil {
		return err
	}
	l := b.openEndedLease(a.Name)
	switch {
	case p.lease != nil && p.lease.Outcome == "":
		l = p.lease
	case p.lease != nil || p.Over:
		return wire.Refused.With("the turn that this program ran in has ended")
	case l == nil:
		stored := turnOf(a.Name, ledger.TurnPrompt)
		if stored.Keeper = p.Keeper; signal.Kind == control.SignalStart {
			stored.Prompt = excerpt(signal.Text)
		}
		if l, err = e.enqueueLocked(b, stored, func() (*workspace.Turn, error) { return a.handle.Enqueue(ctx) }); err != nil {
			return err
		}
	}
	// A prompt in the middle of a turn goes on with it, under its own id.
	if signal.Kind == control.SignalStart || l.turnID == "" {
		l.turnID = signal.TurnID
	}
	return e.awaitTurnLocked(ctx, b, p, l)
}

func (e *Engine) awaitTurnLocked(ctx context.Context, b *box, p *program, l *lease) error {
	l.hooks++
	e.watchIdleLocked(b, p)
	ready := e.awaitLocked(b, ctx.Done(), func() bool {
		if place := b.lockState().place(l); place.Position > 0 {
			e.noticeLocked(b, p, fmt.Sprintf("waiting for %s, who has the turn (number %d in line)", place.Holder, place.Position))
		}
		return l.Outcome != "" || (l.begun() && l.writable)
	})
	if l.hooks--; l.hooks == 0 {
		e.noticeLocked(b, p, "")
	}
	if !ready {
		if l.hooks == 0 && l.Kind == ledger.TurnPrompt && !l.Suspended {
			e.endLeaseLocked(b, l, control.OutcomeInterrupted, "its prompt was cancelled")
		}
		return context.Cause(ctx)
	}
	if l.Outcome != "" {
		return wire.Refused.With("the turn did not come: " + l.reason)
	}
	return nil
}

// awaitHookLocked is for a place in line that an earlier supervisor gave to a hook.
func (e *Engine) awaitHookLocked(b *box, l *lease) {
	time.AfterFunc(hookReturn, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if p := b.program(l.Keeper); p != nil && !p.hooks.heard && l.turnID == "" {
			e.endLeaseLocked(b, l, control.OutcomeInterrupted, "its prompt was refused while no supervisor was running")
		}
	})
}

// promptLease returns the turn that a program's own start was granted, if it goes on.
func (b *box) promptLease(p *program) *lease {
	if l := b.openEndedLease(p.Agent); l != nil && l.Kind == ledger.TurnPrompt && l.Keeper == p.Keeper && l.begun() && l.hooks == 0 {
		return l
	}
	return nil
}

func (e *Engine) endLocked(ctx context.Context, b *box, p *program, signal control.Signal) {
	l := b.promptLease(p)
	if l == nil || (signal.TurnID != "" && l.turnID != "" && signal.TurnID != l.turnID) {
		return
	}
	if e.activity(b, p).Working() {
		p.hooks.finishing, p.hooks.end = l, signal
		return
	}
	e.finishPromptLocked(b, l, signal)
	// The agent is held back until its gate has closed, so that its "done" is true.
	ctx, cancel := context.WithTimeout(ctx, endPatience)
	defer cancel()
	e.awaitLocked(b, ctx.Done(), func() bool { return (!l.writable && p.obeyed()) || p.stuck() })
}

func (e *Engine) noticeLocked(b *box, p *program, notice string) {
	if p.shown() && p.hooks.notice != notice {
		p.hooks.notice, p.hooks.refusalShown = notice, false
		p.tab.screen.SetNotice(notice)
		e.touchLocked(b)
	}
}

// expectHooks follows the first Enter in a profile's pane.
func (e *Engine) expectHooks(b *box, p *program) {
	time.AfterFunc(hookPatience, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		a := b.agent(p.Agent)
		if p.hooks.heard || p.Over || p.adopted || e.closing || a.Mode != workspace.ReadWrite {
			return
		}
		effect := "cannot write"
		if !p.Gated {
			effect = "writes outside the lock"
		}
		e.noticeLocked(b, p, "no hook has fired: if it has a prompt, it has no turn and "+effect)
		e.logLocked(b, control.EventHooks, p.Agent, fmt.Sprintf(
			"no hook has fired. If it has a prompt, it has no turn and %s: check that its settings allow hooks, or use `baton give %s %s`", effect, b.Name, p.Agent))
	})
}
