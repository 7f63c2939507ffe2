package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// wakeEvery is how often a sandbox with turns continues its keepers.
const wakeEvery = time.Second

// Programs is whatever runs under keepers in a sandbox, oldest first.
type Programs struct {
	s   *Sandbox
	all []*program
}

func (ps *Programs) byKeeper(id string) *program {
	for _, p := range ps.all {
		if p.Keeper == id {
			return p
		}
	}
	return nil
}

// running returns the programs that match and are not over.
func (ps *Programs) running(match func(*program) bool) (found []*program) {
	for _, p := range ps.all {
		if !p.Over && match(p) {
			found = append(found, p)
		}
	}
	return found
}

// newRequest returns the request to run a command as an agent, which is zero for the operator.
func (ps *Programs) newRequest(ctx context.Context, as ledger.Agent, command sandbox.Command) (launch.Request, error) {
	s, origin := ps.s, OriginOf(ctx)
	if err := s.checkRunning(); err != nil {
		return launch.Request{}, err
	}
	request := launch.Request{
		Sandbox: s.stored, Handle: s.live.handle, Agent: as, Command: command, Umask: origin.Umask, FromGuest: origin.Guest != nil,
	}
	if a := s.Agents.byName(as.Name); a != nil && a.moving {
		return request, a.stillMoving()
	}
	if d := s.Drafts.of(as.Name); d != nil && as.Draft {
		request.Draft, request.Port = d.handle, as.Port
		return request, d.checkOpen()
	}
	return request, s.explain(s.live.problem)
}

// plan asks the launcher how to run a request. command describes it, for the journal.
func (ps *Programs) plan(ctx context.Context, request launch.Request, command string) (plan launch.Plan, err error) {
	s := ps.s
	s.aside(func() { plan, err = s.launcher.Plan(ctx, request) })
	if s.live == nil { // It has stopped meanwhile, and planning may have opened a guest's socket after that.
		s.launcher.CloseSockets()
	}
	if errors.Is(err, sandbox.ErrHostCommands) {
		err = refuse(s.journal, request.Agent.Name, command, "host commands are off", wire.Refused.Withf(
			"%s serves files only, because its commands would run on this host with no isolation: "+
				"to accept that, run `baton allow %[1]s --unsafe-allow-host-commands`", s.Name))
	}
	return plan, s.explain(err)
}

// A launching is what differs between the ways to start a program.
type launching struct {
	// command describes the program.
	command string
	// check returns the request, if the program may start as things stand.
	check func() (launch.Request, error)
	// keeper returns the keeper for a plan. It runs without the mutex.
	keeper func(*launch.Plan) (launch.Keeper, error)
}

// prepare returns a program whose keeper is ready, and which the caller must admit or abandon without letting go of the mutex.
//
// The provider and the keeper may be slow, so the sandbox goes on meanwhile. prepare therefore
// checks again at the end, and begins anew if the plan was made for what is no longer so.
func (ps *Programs) prepare(ctx context.Context, how launching) (*program, launch.Plan, error) {
	s := ps.s
	for {
		request, err := how.check()
		if err != nil {
			return nil, launch.Plan{}, err
		}
		live := s.live
		plan, err := ps.plan(ctx, request, how.command)
		if err != nil && (s.live != live || s.checkRunning() != nil) {
			continue // The failure may come from a stop, which check reports better.
		} else if err != nil {
			return nil, plan, err
		}
		p := newProgram(s, ledger.Program{
			Agent: request.Agent.Name, Pane: request.Pane, Command: how.command, Gated: request.Gated, ReadOnly: plan.ReadOnly,
		})
		err = s.unlocked(func() (err error) {
			if err = s.shared.checkRoomForProgram(); err == nil {
				err = p.hold(ctx, request.Handle)
			}
			if err == nil {
				p.link, err = how.keeper(&plan)
			}
			return err
		})
		now, refusal := how.check()
		now.Agent.Session = request.Agent.Session // A new session is no reason to plan again.
		current := refusal == nil && s.live == live && now.Agent == request.Agent && now.Draft == request.Draft
		if current && err == nil {
			p.Keeper, p.KeeperPID, p.env = p.link.ID(), p.link.PID(), append([]string{}, request.Env...)
			s.Drafts.noteProgram(p, request)
			return p, plan, nil
		}
		p.abandon()
		if current || refusal != nil {
			return nil, plan, cmp.Or(refusal, s.explain(err))
		}
	}
}

// admit takes charge of a prepared program: it stores it, and starts it now, or as a new turn of writer if that is not nil.
func (ps *Programs) admit(ctx context.Context, p *program, spec keeper.Spec, writer *agent) error {
	s := ps.s
	err := s.shared.checkRoomForProgram()
	if err == nil && writer != nil {
		p.turn, err = s.Turns.join(ctx, writer, request{kind: turn.Command, keeper: p.Keeper, command: p.Command})
	}
	if p.turn != nil {
		p.TurnID = p.turn.record.ID()
	}
	if err == nil {
		err = s.shared.ledger.AddProgram(s.Name, p.Program)
		if err != nil && writer != nil {
			p.turn.end(control.OutcomeFailed, err.Error())
		}
	}
	if err != nil {
		p.abandon()
		return err
	}
	ps.all = append(ps.all, p)
	p.link.Prepare(spec)
	p.follow()
	s.gates.sync()
	if writer == nil && (p.turn == nil || p.turn.Begun()) {
		p.link.Start()
	}
	s.journal.Touch()
	return nil
}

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
	tell := func(place control.Place) error {
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder, Drafting: drafting})
	}
	if err := s.Turns.follow(ctx, p.turn, tell, p.settled); err != nil && (!drafting || !p.settlesSoon()) {
		return err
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

// endAll ends every process of the sandbox, survivors included, and every turn that was not given or taken.
// It returns a channel for each, which is closed when that has ended.
func (ps *Programs) endAll(reason string) []<-chan struct{} {
	endings := ps.s.Turns.revoke(reason, func(t *liveTurn) bool { return t.kind != turn.Held })
	for _, p := range ps.all {
		p.stopped = !p.Over
		p.end(reason)
		endings = append(endings, p.gone)
	}
	return endings
}

// keepAwake continues the keepers for as long as there are turns. One that somebody has stopped
// neither closes its gate nor reports an exit, and no event tells of that.
func (ps *Programs) keepAwake(ctx context.Context) {
	s := ps.s
	for s.await(ctx, func() bool { return len(s.Turns.open) > 0 }) && s.sleep(ctx, wakeEvery) {
		for _, p := range ps.all {
			if !p.underPausedKeeper() {
				p.link.Wake()
			}
		}
	}
}

// RemakeSockets has the keepers and the guests' listeners make their sockets anew, where those are missing.
func (ps *Programs) RemakeSockets() {
	defer ps.s.lock()()
	for _, p := range ps.all {
		p.listen()
		if !p.empty() {
			p.link.RemakeSocket()
		}
	}
}
