package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

// reclaimLocked gives a new box the panes that ran under its name and on its folder when the
// ledger was lost.
func (e *Engine) reclaimLocked(ctx context.Context, b *box) {
	e.orphans = slices.DeleteFunc(e.orphansLocked(), func(o *orphan) bool {
		if !o.belongsTo(b) || b.tab(o.Pane) != nil {
			return false
		}
		err := e.reclaimPaneLocked(ctx, b, o)
		if err != nil {
			e.logLocked(b, control.EventFailure, o.Agent,
				fmt.Sprintf("pane %s is still running, but could not be brought back: %v", o.Pane, err))
		}
		return err == nil
	})
}

func (o *orphan) belongsTo(b *box) bool {
	// A turn's command with no gate would go on writing without its turn.
	if !o.lost || o.sandbox != b.Name || checkName("a pane", o.Pane) != nil || (o.asTurn() && !o.Gated) {
		return false
	}
	if b.Provider != backend.Bwrap {
		return b.Provider == backend.Local && o.dir == b.Root
	}
	ours, _ := os.Stat(b.Root)
	theirs, _ := os.Stat(fmt.Sprintf("/proc/%d/root/%s", o.pid, o.dir))
	return o.dir != b.Root && os.SameFile(ours, theirs)
}

// asTurn goes by the rule that an agent's own pane has its name.
func (o *orphan) asTurn() bool { return o.Agent != "" && o.Pane != o.Agent }

func (e *Engine) reclaimPaneLocked(ctx context.Context, b *box, o *orphan) error {
	if err := e.reclaimAgentLocked(ctx, b, o); err != nil {
		return err
	}
	p := newProgram(o.Program)
	var err error
	if p.link, err = keeper.Reach(keeper.Socket(e.opts.Paths, o.Keeper), o.KeeperPID); err != nil {
		return err
	}
	settings, _ := config.Load(e.opts.Paths.ConfigFile) // Every command reports a broken one.
	stored := ledger.Pane{
		Name: o.Pane, Agent: o.Agent, AsTurn: o.asTurn(), Args: proc.Args(o.pid), History: settings.History, State: control.PaneRunning,
	}
	if err = errors.Join(e.holdLocked(ctx, b, p), e.ledger.SavePane(b.Name, stored)); err == nil {
		err = e.ledger.AddProgram(b.Name, p.Program)
	}
	if err != nil {
		p.letGo()
		return err
	}
	b.panes = append(b.panes, &tab{Pane: stored, screen: pane.New(defaultPaneSize, stored.History)})
	e.adoptLocked(b, p)
	e.syncGatesLocked(b)
	e.carryOnLocked(b, p)
	e.logLocked(b, control.EventPaneOpened, o.Agent, "brought back pane "+o.Pane+", which the lost ledger knew")
	return nil
}

// reclaimAgentLocked attaches the agent read-only, since its mode was lost with the ledger.
func (e *Engine) reclaimAgentLocked(ctx context.Context, b *box, o *orphan) error {
	if o.Agent == "" || b.agent(o.Agent) != nil {
		return nil
	}
	if err := checkName("an agent", o.Agent); err != nil {
		return err
	}
	a := &agent{Agent: ledger.Agent{Name: o.Agent, Mode: workspace.ReadOnly, NoGate: !o.Gated}, handle: workspace.NewAgent(o.Agent)}
	if err := e.ledger.SaveAgent(b.Name, a.Agent); err != nil {
		return err
	}
	b.agents = append(b.agents, a)
	e.logLocked(b, control.EventAgentAttached, a.Name, fmt.Sprintf(
		"was attached read_only, since its mode is lost: let it write with `baton attach %s %s --mode read_write`", b.Name, a.Name))
	return b.live.workspace.Attach(ctx, a.handle, a.Mode)
}
