package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/sandbox"
)

const (
	whileDown         = "it ended while no supervisor was running"
	finishedWhileDown = "it finished while no supervisor was running"
)

// restore holds the mutex throughout, so that nothing is granted before every
// keeper has been found alive, or buried.
func (e *Engine) restore(ctx context.Context) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	stored, err := e.ledger.Sandboxes()
	if err != nil {
		return err
	}
	if len(stored) == 0 { // The whole state may have been deleted, under agents that run on.
		keeper.RecallSocketless(e.opts.Paths)
	}
	if err := checkDescriptors(len(stored), len(keeper.Sockets(e.opts.Paths))); err != nil {
		return err
	}
	screens := e.takeScreens()
	for _, s := range stored {
		e.boxes = append(e.boxes, e.restoreBoxLocked(ctx, s, screens))
	}
	lost, err := holdLostPrograms(e.opts.Paths, e.knownKeepersLocked())
	if err != nil {
		return err
	}
	e.orphans = append(e.orphans, lost...)
	keeper.Sweep(e.opts.Paths)
	return nil
}

// knownKeepersLocked returns their sockets.
func (e *Engine) knownKeepersLocked() map[string]bool {
	known := map[string]bool{}
	for _, b := range e.boxes {
		for _, p := range b.programs {
			known[keeper.Socket(e.opts.Paths, p.Keeper)] = true
		}
	}
	for _, o := range e.orphans {
		known[keeper.Socket(e.opts.Paths, o.Keeper)] = true
	}
	return known
}

// restoreBoxLocked always returns a box, so that one sandbox cannot keep the others from
// starting. If it is unrestored it is empty, and its programs are left as they are.
func (e *Engine) restoreBoxLocked(ctx context.Context, stored ledger.Sandbox, screens map[paneKey]pane.Saved) *box {
	b, began := newBox(stored), time.Now()
	rows, err := e.ledger.Programs(b.Name)
	if err = errors.Join(stored.Unreadable, err); err == nil {
		err = e.restoreLocked(ctx, b, rows, screens)
	}
	e.orphans = slices.DeleteFunc(e.orphans, func(o *orphan) bool {
		return slices.ContainsFunc(rows, func(row ledger.Program) bool { return row.Keeper == o.Keeper })
	})
	if err == nil {
		return b
	}
	e.disconnectLocked(b)
	for _, t := range b.panes {
		t.screen.Close()
	}
	for _, row := range rows {
		e.orphans = append(e.orphans, &orphan{Program: row, sandbox: b.Name})
	}
	empty := newBox(b.Sandbox)
	empty.unrestored, empty.retryAfter = err, time.Now().Add(retryShare*time.Since(began))
	return empty
}

func (e *Engine) restoreLocked(ctx context.Context, b *box, rows []ledger.Program, screens map[paneKey]pane.Saved) (err error) {
	turns, turnsErr := e.ledger.OpenTurns(b.Name)
	alerts, alertsErr := e.ledger.Alerts(b.Name)
	if err := errors.Join(turnsErr, alertsErr, e.loadHistory(b), e.loadAgents(b), e.loadPanes(b, screens)); err != nil {
		return err
	}
	var programs []*program
	defer func() {
		if err != nil {
			for _, p := range programs {
				p.letGo()
			}
		}
	}()
	for _, row := range rows {
		p, err := e.reach(row)
		if err != nil {
			return err
		}
		programs = append(programs, p)
	}
	if err := e.reconnectLocked(ctx, b); err != nil {
		return err
	}
	for _, p := range programs {
		if err := e.holdLocked(ctx, b, p); err != nil {
			return err
		}
		e.adoptLocked(b, p)
	}
	if err := e.restoreTurnsLocked(ctx, b, turns); err != nil {
		return err
	}

	e.takeEndNotesLocked(b)
	for _, p := range programs {
		if p.link == nil {
			e.forgetLocked(b, p, whileDown)
		}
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
	e.inheritAlertsLocked(b, alerts)
	e.syncGatesLocked(b)
	for _, p := range b.programs {
		e.carryOnLocked(b, p)
	}
	return nil
}

func (e *Engine) loadHistory(b *box) error {
	history, historyErr := e.ledger.History(b.Name)
	last, lastErr := e.ledger.LastTurn(b.Name)
	changed, changedErr := e.ledger.LastChange(b.Name)
	b.history.History, b.history.lastNumber = history, last
	// The supervisor before may have died while it still owed a turn its checkpoint.
	if history.Head != "" && changed.Before == history.Head {
		b.history.owed = &changed
	}
	return errors.Join(historyErr, lastErr, changedErr)
}

func (e *Engine) loadAgents(b *box) error {
	agents, err := e.ledger.Agents(b.Name)
	for _, a := range agents {
		b.agents = append(b.agents, &agent{Agent: a})
	}
	return err
}

func (e *Engine) loadPanes(b *box, screens map[paneKey]pane.Saved) error {
	panes, err := e.ledger.Panes(b.Name)
	for _, p := range panes {
		t := &tab{Pane: p}
		if saved, found := screens[paneKey{b.Name, p.Name}]; found {
			t.screen = pane.Thaw(saved, p.History)
		} else {
			t.screen = pane.New(defaultPaneSize, p.History)
		}
		b.panes = append(b.panes, t)
	}
	return err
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
