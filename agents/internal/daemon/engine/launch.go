package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// admitLocked takes charge of a keeper: it records it, and starts its program
// now, or as a new turn of writer if that is set.
func (e *Engine) admitLocked(ctx context.Context, b *box, p *program, spec keeper.Spec, writer *agent) (err error) {
	if err := e.checkRoomForProgramLocked(); err != nil {
		return err
	}
	if p.unhold, err = b.live.sandbox.Hold(ctx); err != nil {
		return b.explain(err)
	}
	if writer != nil {
		stored := turnOf(writer.Name, ledger.TurnCommand)
		stored.Keeper, stored.Command = p.Keeper, p.Command
		p.lease, err = e.enqueueLocked(b, stored, func() (*workspace.Turn, error) { return writer.handle.Enqueue(ctx) })
	}
	if p.lease != nil {
		p.TurnID = p.lease.ID
	}
	if err == nil {
		if err = e.ledger.AddProgram(b.Name, p.Program); err != nil && writer != nil {
			e.endLeaseLocked(b, p.lease, control.OutcomeFailed, err.Error())
		}
	}
	if err != nil {
		p.unhold()
		return err
	}
	b.programs = append(b.programs, p)
	p.link.Prepare(spec)
	go e.follow(b, p)
	e.syncGatesLocked(b)
	if writer == nil && (p.lease == nil || p.lease.begun()) {
		p.link.Start()
	}
	e.touchLocked(b)
	return nil
}

// Run runs the command of a client's keeper: as a turn of the named agent, or with
// no name as the operator. It returns when the command is over and its turn is
// released, but the command does not depend on this call.
func (e *Engine) Run(ctx context.Context, caller Caller, sandbox, agentName string, asked wire.Run, send func(wire.RunNews) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findLocked(sandbox)
	if err != nil {
		return err
	}
	p := b.program(asked.Keeper)
	if p == nil && asked.Resume {
		return nil
	}
	if p == nil {
		if p, err = e.beginRunLocked(ctx, caller, sandbox, agentName, asked); err != nil {
			return err
		}
	}
	tell := func(place control.Place) error {
		return send(wire.RunNews{Position: place.Position, Holder: place.Holder})
	}
	if err := e.followLocked(ctx, b, p.lease, tell, func() bool { return b.settled(p) }); err != nil {
		return err
	}
	writers := b.openWriters(p.Agent)
	if len(writers) == 0 {
		return nil
	}
	warning := "the turn lasts while " + describeWriter(writers[0])
	if !writers[0].Agent {
		warning += "; it is ended if somebody waits"
	}
	e.mu.Unlock()
	defer e.mu.Lock()
	return send(wire.RunNews{Warning: warning})
}

func (e *Engine) beginRunLocked(ctx context.Context, caller Caller, name, agentName string, asked wire.Run) (*program, error) {
	b, err := e.findRunningLocked(name)
	if err != nil {
		return nil, err
	}
	p := newProgram(ledger.Program{Keeper: asked.Keeper, KeeperPID: asked.KeeperPID, Agent: agentName, Command: describe(asked.Args)})
	action := "run " + p.Command + " outside the lock"
	if agentName != "" {
		action = fmt.Sprintf("run %s as %.60q", p.Command, agentName)
	}
	if err := e.requireLocked(caller, b, agentName, action); err != nil {
		return nil, err
	}
	var writer *agent
	if agentName != "" {
		if writer, err = e.writerLocked(b, agentName, p.Command); err != nil {
			return nil, err
		}
	}
	if p.Gated = e.needsGateLocked(b, agentName, caller.program); caller.program != nil {
		p.Outer = caller.program.Keeper
		caller.speaks()
	}
	spec, err := e.commandLocked(ctx, b, &p.Program, order{
		Command: sandbox.Command{Args: asked.Args, Env: asked.Env, Timeout: asked.Timeout}, as: b.storedAgent(agentName), terminal: asked.Terminal,
	})
	if err != nil {
		return nil, err
	}
	p.ownRequest = caller.agent != ""
	if i := slices.IndexFunc(caller.above, func(above *program) bool { return above.shown() && b.program(above.Keeper) == above }); i >= 0 {
		p.typedIn = caller.above[i].tab
	}
	if holder := b.lockState().holder; writer != nil && caller.inside(holder) {
		p.lease, writer = holder, nil
	}

	if p.link, err = keeper.Dial(keeper.Socket(e.opts.Paths, p.Keeper)); err != nil {
		return nil, fmt.Errorf("reach the command's keeper: %w", err)
	}
	if err := e.admitLocked(ctx, b, p, spec, writer); err != nil {
		p.link.Close()
		return nil, err
	}
	if agentName == "" {
		e.logLocked(b, control.EventCommandRun, "", "ran outside the lock: "+p.Command)
	}
	return p, nil
}

// inside reports whether the caller acts within the holder's turn.
func (c Caller) inside(holder *lease) bool {
	if holder == nil || holder.Agent != c.agent || holder.Outcome != "" {
		return false
	}
	return holder.openEnded() || slices.ContainsFunc(c.above, func(p *program) bool { return p.lease == holder })
}
