package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/vt"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// plan is a launch that has passed its checks.
type plan struct {
	spec     keeper.Spec
	writer   *agent
	readOnly bool
	// agent is set for a profile.
	agent *profile.Launch
}

// adapt replaces the user's shell, which an image need not have.
func (b *box) adapt(launch control.Launch) control.Launch {
	if launch.Shell && b.Provider.Remote() && len(launch.Args) > 0 {
		launch.Args = append([]string{imageShell}, launch.Args[1:]...)
	}
	return launch
}

func (e *Engine) checkOpenLocked(ctx context.Context, b *box, as ledger.Agent, stored ledger.Pane, launch control.Launch) (checked plan, err error) {
	if err := checkName("a pane", stored.Name); err != nil {
		return plan{}, err
	}
	if size := cmp.Or(launch.Size, defaultPaneSize); size.Cols < 2 || size.Rows < 1 || max(size.Cols, size.Rows) > vt.MaxSize {
		return plan{}, wire.Invalid.With(fmt.Sprintf("a pane cannot be %dx%d: use 2x1 to %[3]dx%[3]d", size.Cols, size.Rows, vt.MaxSize))
	}
	if t := b.tab(stored.Name); t != nil && t.State == control.PaneRunning {
		return plan{}, wire.Refused.With(fmt.Sprintf("pane %s is already running %s: choose another name, or end it with `baton pane close %s %[1]s`", t.Name, describePaneCommand(t.Pane), b.Name))
	}
	if err := checkRoom(len(b.panes), maxPanes, "panes", "close one with `baton pane close "+b.Name+" PANE`"); err != nil && b.tab(stored.Name) == nil {
		return plan{}, err
	}
	return e.planLocked(ctx, b, as, stored, launch)
}

// planLocked takes the agent as it will be, so that an attachment can be checked first.
func (e *Engine) planLocked(ctx context.Context, b *box, as ledger.Agent, stored ledger.Pane, launch control.Launch) (checked plan, err error) {
	if _, err := e.findRunningLocked(b.Name); err != nil {
		return plan{}, err
	}
	stored.Args = launch.Args
	who := ledger.Program{Agent: stored.Agent, Pane: stored.Name, Command: describePaneCommand(stored)}
	if stored.AsTurn {
		if checked.writer, err = e.writerLocked(b, stored.Agent, who.Command); err != nil {
			return plan{}, err
		}
	}
	who.Gated = stored.Agent != "" && !as.NoGate && e.noGateIn(b) == nil
	cmd := order{Command: sandbox.Command{Args: launch.Args, Env: environ.ForPane(launch.Env), Timeout: stored.Timeout}, as: as}
	if stored.Profile != "" {
		if checked.agent, err = e.planAgent(b, as, stored, &cmd); err != nil {
			return plan{}, err
		}
	}
	checked.spec, err = e.commandLocked(ctx, b, &who, cmd)
	checked.readOnly = who.ReadOnly
	return checked, err
}
