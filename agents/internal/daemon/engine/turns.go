package engine

import (
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Give queues a turn with no command. An agent that has or awaits one gets no second.
func (e *Engine) Give(ctx context.Context, sandbox, name string) (control.Place, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findRunningLocked(sandbox)
	if err != nil {
		return control.Place{}, err
	}
	a, err := e.writerLocked(b, name, "be given the turn")
	if err != nil {
		return control.Place{}, err
	}
	if l := b.openEndedLease(name); l != nil {
		return b.lockState().place(l), nil
	}
	l, err := e.enqueueLocked(b, turnOf(name, ledger.TurnHeld), func() (*workspace.Turn, error) { return a.handle.Enqueue(ctx) })
	if err != nil {
		return control.Place{}, err
	}
	return b.lockState().place(l), nil
}

func turnOf(agent string, kind ledger.TurnKind) ledger.Turn {
	return ledger.Turn{Kind: kind, TurnRecord: control.TurnRecord{Agent: agent}}
}

// Take gives the operator the next turn. The operator has at most one at a time.
func (e *Engine) Take(ctx context.Context, sandbox string, opts control.TakeOptions, send func(control.Place) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findRunningLocked(sandbox)
	if err != nil {
		return err
	}
	var l *lease
	for _, candidate := range b.lockState().all() {
		if candidate.Agent == control.Operator && candidate.Kind == ledger.TurnHeld && candidate.Outcome == "" {
			l = candidate
		}
	}
	if l != nil && opts.Now && l.turn.Info().Number == 0 {
		e.endLeaseLocked(b, l, control.OutcomeRevoked, "taking over instead")
		l = nil
	}
	own := l == nil
	if own {
		l, err = e.enqueueLocked(b, turnOf(control.Operator, ledger.TurnHeld), func() (*workspace.Turn, error) {
			return b.live.workspace.Take(ctx, workspace.TakeOptions{Now: opts.Now})
		})
	}
	if err != nil || opts.NoWait {
		return err
	}
	if opts.Now {
		send = func(control.Place) error { return nil }
	}
	if err = e.followLocked(ctx, b, l, send, l.begun); err != nil && own {
		e.endLeaseLocked(b, l, control.OutcomeInterrupted, "it stopped waiting")
	}
	if err == nil && l.Outcome != "" && l.Outcome != control.OutcomeOK {
		return wire.Refused.With("the turn was not taken: " + l.reason)
	}
	return err
}

// followLocked sends l's place at once and whenever it changes, until done holds.
// It lets go of the mutex while it sends or waits. l may be nil.
func (e *Engine) followLocked(ctx context.Context, b *box, l *lease, send func(control.Place) error, done func() bool) error {
	current := func() control.Place {
		if place := b.lockState().place(l); place.Position > 0 {
			return place
		}
		return control.Place{}
	}
	for {
		place := current()
		e.mu.Unlock()
		err := send(place)
		e.mu.Lock()
		if err != nil {
			return err
		}
		if !e.awaitLocked(b, ctx.Done(), func() bool { return done() || current() != place }) && !done() {
			return context.Cause(ctx)
		}
		if done() {
			return nil
		}
	}
}

// Release ends the current turn. Nothing but ending a command keeps it from
// writing, so while one runs that takes force.
func (e *Engine) Release(ctx context.Context, caller Caller, sandbox string, opts control.ReleaseOptions) (*control.Turn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findLocked(sandbox)
	if err != nil {
		return nil, err
	}
	l := b.lockState().holder
	if l == nil || (opts.Number != 0 && opts.Number != b.history.numberOf(l)) {
		return nil, nil
	}
	if err := e.requireLocked(caller, b, l.Agent, "release the turn of "+l.Agent); err != nil {
		return nil, err
	}
	turn := b.describeTurn(l)
	outcome, reason := e.outcomeOfRelease(b, l, caller)
	running := l.Command
	if programs := b.programsIn(l); len(programs) > 0 {
		running = programs[0].Command
	} else if l.Kind != ledger.TurnErrand {
		running = ""
	}
	if running != "" && l.Outcome == "" {
		if !opts.Force {
			return nil, wire.Refused.With(fmt.Sprintf(
				"%s is still running %s in turn %d, which ends when that does: to end both now, run `baton release %s --force`",
				l.Agent, running, turn.Number, b.Name))
		}
		outcome, reason = control.OutcomeRevoked, "the turn was released by force"
	}
	e.endLeaseLocked(b, l, outcome, reason)
	return turn, e.awaitReleaseLocked(ctx, b, l, opts.Force)
}

// Withdraw removes an agent's or the operator's places in line.
func (e *Engine) Withdraw(sandbox, name string) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findLocked(sandbox)
	if err != nil {
		return 0, err
	}
	if name != control.Operator && b.agent(name) == nil {
		return 0, b.unknownAgent(name)
	}
	return len(e.endLeasesLocked(b, "the operator cancelled its wait", func(l *lease) bool {
		return l.Agent == name && l.turn.Info().Number == 0
	})), nil
}
