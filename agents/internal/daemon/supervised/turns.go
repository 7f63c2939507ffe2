package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// Give queues a turn with no command. An agent that has or awaits one gets no second.
func (ts *Turns) Give(ctx context.Context, name string) (control.Place, error) {
	s := ts.s
	defer s.lock()()
	if err := s.checkRunning(); err != nil {
		return control.Place{}, err
	}
	a, err := s.Agents.writer(name, "be given the turn")
	if err != nil {
		return control.Place{}, err
	}
	if a.draft != nil {
		return control.Place{}, wire.Refused.Withf(
			"%s has a draft, which it can write at any time: `baton land %s %[1]s` brings its work to the checkout", name, s.Name)
	}
	t := ts.ownedBy(name)
	if t == nil {
		if t, err = ts.join(ctx, a, request{kind: turn.Held}); err != nil {
			return control.Place{}, err
		}
	}
	return ts.line().place(t), nil
}

// Take gives the operator the next turn. The operator has at most one at a time.
func (ts *Turns) Take(ctx context.Context, opts control.TakeOptions, send func(control.Place) error) (err error) {
	defer ts.s.lock()()
	if err := ts.s.checkRunning(); err != nil {
		return err
	}
	t := ts.ownedBy(control.Operator)
	if t != nil && opts.Now && t.inLine() {
		t.end(control.OutcomeRevoked, "taking over instead")
		t = nil
	}
	own := t == nil
	if own {
		t, err = ts.joinAsOperator(request{kind: turn.Held}, workspace.TakeOptions{Now: opts.Now})
	}
	if err != nil || opts.NoWait {
		return err
	}
	if opts.Now {
		send = func(control.Place) error { return nil }
	}
	err = ts.follow(ctx, t, send, func() bool { return t.Begun() })
	switch {
	case err != nil && own:
		t.end(control.OutcomeInterrupted, "it stopped waiting")
	case err == nil && t.Ending() && t.Outcome() != control.OutcomeOK:
		return wire.Refused.With("the turn was not taken: " + t.Reason())
	}
	return err
}

// Withdraw removes an agent's or the operator's places in line, and returns how many there were.
func (ts *Turns) Withdraw(name string) (int, error) {
	defer ts.s.lock()()
	if name != control.Operator && ts.s.Agents.byName(name) == nil {
		return 0, ts.s.Agents.unknown(name)
	}
	return len(ts.revoke("the operator cancelled its wait", func(t *liveTurn) bool { return t.agent == name && t.inLine() })), nil
}

// Release ends the current turn, and returns it. Nothing but ending a command keeps that from
// writing, so while one runs it takes force.
func (ts *Turns) Release(ctx context.Context, caller Caller, opts control.ReleaseOptions) (*control.Turn, error) {
	s := ts.s
	defer s.lock()()
	t := ts.line().holder
	if t == nil || (opts.Number != 0 && opts.Number != t.record.Number()) {
		return nil, nil
	}
	if err := caller.require(s, t.agent, "release the turn of "+t.agent); err != nil {
		return nil, err
	}
	view := t.describe()
	var running string
	if commands := t.commands(); len(commands) > 0 {
		running = commands[0].Command
	} else if t.kind == turn.Errand {
		running = t.command
	} else if t.kind == turn.Landing {
		running = "its landing"
	}
	// A turn that ends before its agent is done must not be recorded as ok.
	unfinished := t.kind.EndedByAgent() || slices.ContainsFunc(t.programs(), func(p *program) bool { return p.hooks.atWork() })
	switch {
	case t.Ending():
	case running != "" && !opts.Force:
		return nil, wire.Refused.Withf(
			"%s is still running %s in turn %d, which ends when that does: to end both now, run `baton release %s --force`",
			t.agent, running, view.Number, s.Name)
	case running != "":
		t.end(control.OutcomeRevoked, "the turn was released by force")
	case unfinished && caller.agent != t.agent:
		t.end(control.OutcomeRevoked, "released before it had finished")
	default:
		t.end(control.OutcomeOK, "released")
	}
	return view, s.gates.awaitRelease(ctx, t, opts.Force)
}

// Errand does the supervisor's own work as a turn of the operator's. If the operator holds the
// turn already, the work is part of that one.
func (ts *Turns) Errand(ctx context.Context, what string, send func(control.Place) error, work func(context.Context) error) (err error) {
	s := ts.s
	defer s.lock()()
	if err := s.checkRunning(); err != nil {
		return err
	}
	t := ts.line().holder
	own := t == nil || t != ts.ownedBy(control.Operator)
	if own {
		if t, err = ts.joinAsOperator(request{kind: turn.Errand, command: what}, workspace.TakeOptions{}); err != nil {
			return err
		}
	}
	if err = ts.follow(ctx, t, send, func() bool { return t.Begun() }); err == nil {
		err = s.unlocked(func() error {
			return t.ticket.Mutate(ctx, func(ctx context.Context, _ sandbox.Sandbox) error { return work(ctx) })
		})
	}
	if errors.Is(err, workspace.ErrTurnEnded) {
		err = wire.Refused.Withf("the turn in %s ended first: %s", s.Name, t.Reason())
	}
	switch {
	case !own:
		return err
	case ctx.Err() != nil:
		t.end(control.OutcomeInterrupted, "it was cancelled")
	case err != nil:
		t.end(control.OutcomeFailed, err.Error())
	default:
		t.end(control.OutcomeOK, "ok")
	}
	s.aside(func() { <-t.ticket.Done() })
	return err
}

// Borrow is [Programs.Run] for a guest, which cannot have a keeper of its own and runs the command
// itself. News with no position is the grant. The turn lasts until an end signal that has
// asked.Keeper as its id, or until this request does.
func (ts *Turns) Borrow(ctx context.Context, caller Caller, name string, asked wire.Run, send func(wire.RunNews) error) error {
	s := ts.s
	defer s.lock()()
	t, joined, err := ts.turnToBorrow(ctx, caller, name, asked)
	if err != nil {
		return err
	}
	if !joined {
		t.promptID = asked.Keeper
		defer t.end(control.OutcomeInterrupted, "the process that asked for it died")
	}
	tell := func(place control.Place) error {
		if place.Position == 0 {
			return nil
		}
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder})
	}
	if err := ts.follow(ctx, t, tell, t.decided); err != nil {
		return err
	}
	if t.Ending() {
		return wire.Refused.With("the turn did not come: " + t.Reason())
	}
	if err := s.unlocked(func() error { return send(wire.RunNews{Joined: joined}) }); err != nil || joined {
		return err
	}
	s.await(ctx, t.over)
	return nil
}

// turnToBorrow returns a turn for a guest's command. joined means that the caller acts in that turn already.
func (ts *Turns) turnToBorrow(ctx context.Context, caller Caller, name string, asked wire.Run) (t *liveTurn, joined bool, _ error) {
	s, command, p := ts.s, phrase.Command(asked.Args...), caller.program
	if err := s.checkRunning(); err != nil {
		return nil, false, err
	}
	if p == nil || (p.s == s && p.Over) {
		return nil, false, wire.Refused.With("only a running program of an agent's can take that agent's turn")
	}
	if err := caller.require(s, name, fmt.Sprintf("run %s as %.60q", command, cmp.Or(name, control.Operator))); err != nil {
		return nil, false, err
	}
	a, err := s.Agents.writer(name, command)
	if err != nil {
		return nil, false, err
	}
	line := ts.lineOf(name)
	// The program may have asked an earlier supervisor for this turn.
	unclaimed := line.find(func(t *liveTurn) bool { return t.isPromptOf(p) && t.command == command && t.promptID == "" })
	switch {
	case asked.Resume && unclaimed != nil:
		return unclaimed, false, nil
	case ts.around(caller) != nil:
		return ts.around(caller), true, nil
	}
	t, err = ts.join(ctx, a, request{kind: turn.Prompt, keeper: p.Keeper, command: command})
	return t, false, err
}

// isPromptOf reports whether the turn is one that a program's own start asked for. t may be nil.
func (t *liveTurn) isPromptOf(p *program) bool {
	return t != nil && t.kind == turn.Prompt && t.keeper == p.Keeper
}
