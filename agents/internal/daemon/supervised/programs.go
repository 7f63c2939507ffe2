package supervised

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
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
	spec.Lands = writer != nil && p.turn.draft != nil
	p.link.Prepare(spec)
	p.follow()
	s.gates.sync()
	if writer == nil && (p.turn == nil || p.turn.Begun()) {
		p.link.Start()
	}
	s.journal.Touch()
	return nil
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
