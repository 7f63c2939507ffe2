package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/pane"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

const whileDown = "it ended while no supervisor was running"

// restore holds the mutex throughout, so that nothing is granted before every
// keeper has been found alive, or buried.
func (e *Engine) restore(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	stored, err := e.ledger.Sandboxes()
	if err != nil {
		return err
	}
	screens := e.takeScreens()
	for _, s := range stored {
		b := newBox(s)
		e.boxes = append(e.boxes, b)
		if err := e.restoreLocked(ctx, b, screens); err != nil {
			return fmt.Errorf("restore sandbox %s: %w", b.Name, err)
		}
	}
	keeper.Sweep(e.opts.Paths)
	return nil
}

func (e *Engine) restoreLocked(ctx context.Context, b *box, screens map[[2]string]pane.Saved) error {
	agents, agentsErr := e.ledger.Agents(b.Name)
	panes, panesErr := e.ledger.Panes(b.Name)
	programs, programsErr := e.ledger.Programs(b.Name)
	turns, turnsErr := e.ledger.OpenTurns(b.Name)
	history, historyErr := e.ledger.History(b.Name)
	last, lastErr := e.ledger.LastTurn(b.Name)
	ended, endedErr := e.ledger.EndedTurns(b.Name, 1, "")
	if err := errors.Join(agentsErr, panesErr, programsErr, turnsErr, historyErr, lastErr, endedErr); err != nil {
		return err
	}
	b.history.History, b.history.lastNumber = history, last
	// The supervisor before may have died while it still owed a turn its checkpoint.
	if len(ended) == 1 && ended[0].Number == last && ended[0].Before == history.Head && ended[0].After != history.Head && history.Head != "" {
		b.history.owed = &ended[0]
	}
	for _, a := range agents {
		b.agents = append(b.agents, &agent{Agent: a})
	}
	for _, p := range panes {
		t := &tab{Pane: p}
		if saved, found := screens[[2]string{b.Name, p.Name}]; found {
			t.screen = pane.Thaw(saved, p.History)
		} else {
			t.screen = pane.New(defaultPaneSize, p.History)
		}
		b.panes = append(b.panes, t)
	}
	if err := e.reconnectLocked(ctx, b); err != nil {
		return err
	}

	var dead []*program
	for _, stored := range programs {
		if p := e.adoptLocked(b, stored); p.link == nil {
			dead = append(dead, p)
		}
	}
	if err := e.restoreTurnsLocked(ctx, b, turns); err != nil {
		return err
	}
	for _, p := range dead {
		e.forgetLocked(b, p, whileDown)
	}
	for _, t := range b.panes {
		if t.program == nil && t.State == control.PaneRunning {
			e.paneLostLocked(b, t, whileDown)
		} else if t.program == nil && screens == nil {
			t.screen.Note("[this pane ended before the supervisor restarted; its output is not kept]")
		}
	}
	if b.live != nil && (b.history.owed != nil || b.history.Head == "") {
		e.catchUpAside(b.live.life, b)
	}
	e.syncGatesLocked(b)
	for _, p := range b.programs {
		e.carryOnLocked(ctx, b, p)
	}
	return nil
}

func (e *Engine) reconnectLocked(ctx context.Context, b *box) error {
	if b.State != control.SandboxRunning {
		return nil
	}
	err := e.connectLocked(ctx, b)
	if !errors.Is(err, sandbox.ErrNotFound) {
		return err
	}
	e.logExpiryLocked(b)
	if provider, err := e.provider(b.Sandbox); err == nil && b.Provider.Remote() {
		b.ops.Lock() // Or it could end the sandbox that a start has made.
		go func(id string) {
			defer b.ops.Unlock()
			_ = provider.Kill(ctx, id) // A start, or the container's own watchdog, does what this cannot.
		}(b.ProviderID)
	}
	return e.saveLocked(b, func(s *ledger.Sandbox) { s.State = control.SandboxExpired })
}

// adoptLocked leaves the link nil if the keeper is dead.
func (e *Engine) adoptLocked(b *box, stored ledger.Program) *program {
	p := newProgram(stored)
	p.adopted, p.gate.stale = true, true
	if p.tab = b.tab(p.Pane); p.tab != nil {
		p.tab.program = p
	}
	if p.Over {
		close(p.over)
	}
	socket := keeper.Socket(e.opts.Paths, p.Keeper)
	var err error
	if p.link, err = keeper.Dial(socket); err != nil {
		keeper.Bury(socket, 0, nil)
		e.chaseLocked(b, p)
		return p
	}
	if b.Provider == backend.Bwrap && b.live != nil {
		_, err := e.listenLocked(b, p.Agent)
		e.report(b, err)
	}
	b.programs = append(b.programs, p)
	return p
}

// restoreTurnsLocked brings back the leases that can go on, and records the end
// of the others.
func (e *Engine) restoreTurnsLocked(ctx context.Context, b *box, stored []ledger.Turn) error {
	var kept []ledger.Turn
	var infos []workspace.TurnInfo
	for _, turn := range stored {
		info := workspace.TurnInfo{Agent: turn.Agent, Number: turn.Number, QueuedAt: turn.QueuedAt, StartedAt: turn.StartedAt, Suspended: turn.Suspended}
		// One that was ending only waits for its gates, whatever its agent is by now.
		if turn.Agent == control.Operator || turn.Outcome != "" {
			info.Agent = ""
		}
		switch {
		case b.canGoOn(turn):
			kept, infos = append(kept, turn), append(infos, info)
		case turn.Number == 0:
			e.report(b, e.ledger.DeleteTurn(turn.ID))
		default:
			turn.EndedAt, turn.Outcome = time.Now(), control.OutcomeInterrupted
			e.recordEndLocked(b, turn, whileDown)
			if turn.Before != "" && !turn.Suspended {
				b.history.owed = &turn
			}
		}
	}
	if len(kept) == 0 {
		return nil
	}
	turns, err := b.live.workspace.Restore(ctx, infos)
	if err != nil {
		return err
	}
	for i, turn := range turns {
		l := &lease{Turn: kept[i], turn: turn, phase: control.PhaseAcquire}
		if l.Number != 0 {
			l.phase, l.writable = control.PhaseRun, !l.Suspended
			if !l.Suspended {
				b.record(l)
			}
		} else if l.Kind == ledger.TurnPrompt {
			e.awaitHookLocked(b, l)
		}
		b.leases[turn] = l
		for _, p := range b.programs {
			if p.TurnID == l.ID {
				p.lease = l
			}
		}
		if outcome := l.Outcome; outcome != "" {
			l.Outcome, l.writable = "", false
			e.endLeaseLocked(b, l, outcome, string(outcome))
		}
	}
	return nil
}

func (b *box) canGoOn(turn ledger.Turn) bool {
	if b.live == nil {
		return false
	}
	if turn.Outcome != "" {
		return true
	}
	if a := b.agent(turn.Agent); a != nil && (a.Detached || a.Mode != workspace.ReadWrite) {
		return false
	}
	return turn.Kind == ledger.TurnHeld || slices.ContainsFunc(b.programs, func(p *program) bool { return p.Keeper == turn.Keeper && !p.Over })
}

// carryOnLocked repeats the order that the last supervisor may not have got to.
func (e *Engine) carryOnLocked(ctx context.Context, b *box, p *program) {
	go e.follow(b, p)
	switch {
	case b.live == nil:
		p.end("the sandbox was " + string(b.State))
	case p.Over:
	case p.TurnID != 0 && p.lease == nil:
		p.end("its turn has ended")
	default:
		if unhold, err := b.live.sandbox.Hold(ctx); err == nil {
			p.unhold = unhold
		}
		if p.lease == nil || p.lease.Number != 0 {
			p.link.Start()
		}
		if paused := b.lockState().suspended; paused == nil || !slices.Contains(b.programsOf(paused), p) {
			p.link.Resume()
		}
	}
}
