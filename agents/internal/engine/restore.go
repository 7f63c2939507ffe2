package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/pane"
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

func (e *Engine) restoreLocked(ctx context.Context, b *box, screens map[paneKey]pane.Saved) error {
	programs, programsErr := e.ledger.Programs(b.Name)
	turns, turnsErr := e.ledger.OpenTurns(b.Name)
	if err := errors.Join(programsErr, turnsErr, e.loadHistory(b), e.loadAgents(b), e.loadPanes(b, screens)); err != nil {
		return err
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
	e.takeEndNotesLocked(b)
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

func (e *Engine) loadHistory(b *box) error {
	history, historyErr := e.ledger.History(b.Name)
	last, lastErr := e.ledger.LastTurn(b.Name)
	ended, endedErr := e.ledger.EndedTurns(b.Name, 1, "")
	b.history.History, b.history.lastNumber = history, last
	// The supervisor before may have died while it still owed a turn its checkpoint.
	if len(ended) == 1 && ended[0].Number == last && ended[0].Before == history.Head && ended[0].After != history.Head && history.Head != "" {
		b.history.owed = &ended[0]
	}
	return errors.Join(historyErr, lastErr, endedErr)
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
