package supervised

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// NeedsGate reports whether the keeper of an agent's command must have a gate of its own.
func (ps *Programs) NeedsGate(caller Caller, agent string) bool {
	defer ps.s.lock()()
	if d := ps.s.Drafts.of(agent); d != nil && d.handle != nil { // What a program in the draft starts is in it already.
		return !d.cooperative() && ps.s.Drafts.surrounding(caller) == nil
	}
	return ps.s.gates.needed(ps.s.Agents.stored(agent), caller.program)
}

// Run runs the command of a client's keeper: as a turn of the named agent, or with
// no name as the operator. It returns when the command is over and its turn is
// released, but the command does not depend on this call.
func (ps *Programs) Run(ctx context.Context, caller Caller, agent string, asked wire.Run, send func(wire.RunNews) error) (err error) {
	s := ps.s
	defer s.lock()()
	p, d := ps.byKeeper(asked.Keeper), s.Drafts.of(agent)
	if d != nil && asked.Resume && caller.require(s, agent, "follow another's command") == nil {
		d.inheritEnv(asked.Env)
	}
	if p == nil && asked.Resume {
		if d != nil {
			return d.awaitLanding(ctx, nil, asked, send)
		}
		return nil
	}
	if p == nil {
		if p, err = ps.beginRun(ctx, caller, agent, asked); err != nil {
			return err
		}
	}
	own := p.ownTurn()
	drafting := own != nil && own.draft != nil
	if drafting {
		own.callerWaits = true
	}
	if err := s.Turns.follow(ctx, p.turn, placesTo(send), p.settled); err != nil && (!drafting || !p.settlesSoon()) {
		return err
	}
	if d != nil && p.turn == nil { // Its keeper has outlived both its turn and the last supervisor.
		return d.awaitLanding(ctx, nil, asked, send)
	}
	if drafting && own.Outcome() == control.OutcomeOK && own.caughtUp {
		return own.draft.awaitLanding(ctx, own, asked, send)
	}
	// The turn has ended badly although the command has not. Its exit 0 would say that the work has landed.
	if outcome, _ := outcomeOf(p.status); drafting && p.status.Done && outcome == control.OutcomeOK {
		return wire.Refused.Withf("nothing has landed: %s. The work is kept: land it with `baton land %s %s`", own.Reason(), s.Name, p.Agent)
	}
	writers := s.gates.openWriters(p.Agent)
	if len(writers) == 0 {
		return nil
	}
	warning := "the turn lasts while " + phrase.Writer(writers[0])
	if !writers[0].Agent {
		warning += "; it is ended if somebody waits"
	}
	return s.unlocked(func() error { return send(wire.RunNews{Warning: warning}) })
}

// placesTo tells a run's client each place in line.
func placesTo(send func(wire.RunNews) error) func(control.Place) error {
	return func(place control.Place) error {
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder})
	}
}

// beginRun checks and admits the command of a client's keeper. It runs as the named agent, or with no name as the operator.
func (ps *Programs) beginRun(ctx context.Context, caller Caller, name string, asked wire.Run) (*program, error) {
	s, command := ps.s, phrase.Command(asked.Args...)
	action := "run " + command + " outside the lock"
	if name != "" {
		action = fmt.Sprintf("run %s as %.60q", command, name)
	}
	if asked.In != "" {
		if name != "" {
			return nil, errAgentAndIn
		}
		action = fmt.Sprintf("run %s in the draft of %.60q", command, asked.In)
		if err := caller.RequireOperator(action); err != nil {
			return nil, err
		}
		if err := s.Drafts.prepareVisit(ctx, asked.In); err != nil {
			return nil, err
		}
	}
	var writer *agent
	p, plan, err := ps.prepare(ctx, launching{
		command: command,
		check: func() (request launch.Request, err error) {
			if err = s.checkRunning(); err == nil {
				err = caller.require(s, name, action)
			}
			if err == nil && name != "" {
				writer, err = s.Agents.writer(name, command)
			}
			if err != nil {
				return request, err
			}
			request, err = ps.newRequest(ctx, s.Agents.stored(name), sandbox.Command{Args: asked.Args, Env: asked.Env, Timeout: asked.Timeout})
			request.Gated = s.gates.needed(request.Agent, caller.program)
			request.Terminal, request.Awaited = asked.Terminal, true
			if err == nil {
				err = s.Drafts.visit(&request, asked.In)
			}
			return request, cmp.Or(err, s.Drafts.checkReach(caller, request))
		},
		keeper: func(*launch.Plan) (launch.Keeper, error) { return s.shared.host.Dial(asked.Keeper, asked.KeeperPID) },
	})
	if err != nil {
		return nil, err
	}
	p.typedIn = caller.pane(s)
	if caller.program != nil {
		p.Outer, p.ownRequest = caller.program.Keeper, true
		caller.noteOwnProcesses()
	}
	if around := s.Turns.around(caller); writer != nil && around != nil {
		p.turn, writer = around, nil
	}
	if err := ps.admit(ctx, p, plan.Spec, writer); err != nil {
		return nil, err
	}
	if asked.In != "" {
		s.journal.Logf(control.EventCommandRun, "", "ran in the draft of %s: %s", asked.In, command)
	} else if name == "" {
		s.journal.Logf(control.EventCommandRun, "", "ran outside the lock: %s", command)
	}
	return p, nil
}
