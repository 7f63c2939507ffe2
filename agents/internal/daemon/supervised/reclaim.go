package supervised

import (
	"cmp"
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

// A LostPane ran under a sandbox's name and on its folder when the ledger was lost. All of this was read from its processes.
type LostPane struct {
	ledger.Program
	Args []string
	// AsTurn means that it was a turn's command.
	AsTurn bool
}

// Reclaim makes a lost pane one of a new sandbox's, or logs why it cannot.
func (ps *Panes) Reclaim(ctx context.Context, lost LostPane) {
	s := ps.s
	s.gates.probe()
	err := s.change(func() error {
		if s.live == nil || ps.byName(lost.Pane) != nil {
			return nil
		}
		return ps.reclaim(ctx, lost)
	})
	if err != nil {
		s.journal.Logf(control.EventFailure, lost.Agent, "pane %s is still running, but could not be brought back: %v", lost.Pane, err)
	}
}

func (ps *Panes) reclaim(ctx context.Context, lost LostPane) error {
	s := ps.s
	if err := s.Agents.reclaim(ctx, lost); err != nil {
		return err
	}
	p, handle := newProgram(s, lost.Program), s.live.handle
	stored := ledger.Pane{Name: lost.Pane, Agent: lost.Agent, AsTurn: lost.AsTurn, Args: lost.Args, State: control.PaneRunning}
	err := s.unlocked(func() (err error) {
		settings, _ := config.Load(s.shared.provisioner.Paths.ConfigFile) // Every command reports a broken one.
		stored.History = settings.History
		if p.link, err = s.shared.host.Reach(lost.Keeper, lost.KeeperPID); err != nil {
			return err
		}
		return p.hold(ctx, handle)
	})
	if err == nil {
		err = cmp.Or(s.checkRunning(), ps.checkFree(opening{Pane: stored}))
	}
	if err == nil {
		err = s.shared.ledger.SavePane(s.Name, stored)
	}
	if err == nil {
		err = s.shared.ledger.AddProgram(s.Name, p.Program)
	}
	if err != nil {
		p.abandon()
		return err
	}
	ps.load([]ledger.Pane{stored}, nil)
	p.adopt()
	s.gates.sync()
	p.carryOn()
	s.journal.Logf(control.EventPaneOpened, lost.Agent, "brought back pane %s, which the lost ledger knew", lost.Pane)
	return nil
}

// reclaim attaches a lost pane's agent read-only, since its mode was lost with the ledger.
func (as *Agents) reclaim(ctx context.Context, lost LostPane) error {
	s := as.s
	if lost.Agent == "" || as.byName(lost.Agent) != nil {
		return nil
	}
	if err := phrase.CheckName("an agent", lost.Agent); err != nil {
		return err
	}
	a := newAgent(ledger.Agent{Name: lost.Agent, Mode: workspace.ReadOnly, NoGate: !lost.Gated})
	if err := s.shared.ledger.SaveAgent(s.Name, a.Agent); err != nil {
		return err
	}
	as.all = append(as.all, a)
	s.journal.Logf(control.EventAgentAttached, a.Name,
		"was attached read_only, since its mode is lost: let it write with `baton attach %s %s --mode read_write`", s.Name, a.Name)
	return s.live.workspace.Attach(ctx, a.handle, a.Mode)
}
