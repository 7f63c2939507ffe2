package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

var defaultPaneSize = control.Size{Cols: 120, Rows: 40}

// A tab is a named pane of a box, and its latest program.
type tab struct {
	ledger.Pane
	screen *pane.Pane
	// env is what its programs have had, to mask in a report. It is never stored.
	env     []string
	program *program // nil if that ended under an earlier supervisor
}

func (b *box) tab(name string) *tab {
	for _, t := range b.panes {
		if t.Name == name {
			return t
		}
	}
	return nil
}

func (e *Engine) findPaneLocked(sandbox, name string) (*box, *tab, error) {
	b, err := e.findLocked(sandbox)
	if err != nil {
		return nil, nil, err
	}
	if t := b.tab(name); t != nil {
		return b, t, nil
	}
	if err := checkName("a pane", name); err != nil {
		return nil, nil, err
	}
	var names []string
	for _, t := range b.panes {
		names = append(names, t.Name)
	}
	return nil, nil, wire.NotFound.With(fmt.Sprintf("%s has no pane named %s: %s", b.Name, name, known(names, "open it with `baton pane open "+b.Name+" "+name+"`")))
}

// OpenPane opens an operator's pane, or one for a turn.
func (e *Engine) OpenPane(ctx context.Context, sandbox, name string, opts control.OpenPaneOptions) (opened control.Pane, err error) {
	b, err := e.find(sandbox)
	if err != nil {
		return control.Pane{}, err
	}
	stored := ledger.Pane{Name: name, Agent: opts.Agent, AsTurn: opts.Agent != "", Timeout: opts.Timeout, Task: opts.Task}
	e.mu.Lock()
	if a := b.agent(opts.Agent); a != nil && !a.Detached {
		if stored.AsTurn = !opts.MayRead || a.Mode == workspace.ReadWrite; opts.Task != "" {
			stored.Profile = a.Profile
		}
	}
	e.mu.Unlock()
	if opts.Task != "" && stored.Profile == "" {
		return control.Pane{}, wire.Refused.With(fmt.Sprintf("a task needs an agent with a profile, and %.60q is none: attach it with --profile", opts.Agent))
	}
	return e.openPane(ctx, b, stored, b.adapt(opts.Launch), false)
}

// storedAgent is the zero Agent for the operator.
func (b *box) storedAgent(name string) ledger.Agent {
	if a := b.agent(name); a != nil {
		return a.Agent
	}
	return ledger.Agent{}
}

func describePaneCommand(stored ledger.Pane) string {
	words := []string(stored.Args)
	if stored.Profile != "" && (len(words) == 0 || strings.HasPrefix(words[0], "-")) {
		words = append([]string{stored.Profile}, words...)
	}
	if stored.Task != "" {
		return describe(words) + ": " + excerpt(stored.Task)
	}
	if isTypedLine(words) {
		return excerpt(words[2])
	}
	return describe(words)
}

// isTypedLine knows how the workbench hands a line to the user's shell.
func isTypedLine(words []string) bool {
	return len(words) == 3 && words[1] == "-c" && (words[0] == imageShell || filepath.IsAbs(words[0]) && strings.HasSuffix(words[0], "sh"))
}

// openPane returns once the program has started, or is in line for its turn.
func (e *Engine) openPane(ctx context.Context, b *box, stored ledger.Pane, launch control.Launch, resume bool) (control.Pane, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	checked, err := e.checkOpenLocked(ctx, b, b.storedAgent(stored.Agent), stored, launch)
	if err == nil && checked.agent != nil {
		stored.Base = checked.agent.Profile.Base
		err = e.writeLaunch(b, *checked.agent, &checked.spec, resume)
	}
	if err != nil {
		return control.Pane{}, err
	}
	child, err := keeper.Launch(e.opts.Executable, e.opts.Paths, keeper.Options{Gated: checked.spec.Gate != ""})
	if err != nil {
		return control.Pane{}, err
	}
	stored.Args, stored.History, stored.State = launch.Args, launch.History, control.PaneRunning
	p := newProgram(ledger.Program{
		Keeper: child.ID, KeeperPID: child.PID(), Agent: stored.Agent, Pane: stored.Name, Command: describePaneCommand(stored),
		Gated: checked.spec.Gate != "", ReadOnly: checked.readOnly,
	})
	p.link, p.reap, p.tab = child.Link, child.Reap, b.tab(stored.Name)
	reused := p.tab != nil
	if !reused {
		p.tab = &tab{screen: pane.New(cmp.Or(launch.Size, defaultPaneSize), launch.History)}
	}
	t, size := p.tab, p.tab.screen.Size()
	stored.Label, e.colors = t.Label, cmp.Or(launch.Colors, e.colors)
	t.screen.SetColors(e.colors)
	t.env = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.env, checked.spec.Env))))
	checked.spec.Cols, checked.spec.Rows = size.Cols, size.Rows
	if err = e.ledger.SavePane(b.Name, stored); err == nil {
		err = e.admitLocked(ctx, b, p, checked.spec, checked.writer)
	}
	if err != nil {
		child.Close()
		go child.Reap()
		return control.Pane{}, err
	}
	if t.Pane, t.program = stored, p; reused {
		t.screen.Reuse()
	} else {
		b.panes = append(b.panes, t)
	}
	e.logLocked(b, control.EventPaneOpened, t.Agent, "opened pane "+t.Name+": "+p.Command)

	waiting := b.lockState().place(p.lease)
	if waiting.Position > 0 {
		t.screen.Note(fmt.Sprintf("[%s waits for the turn, which %s holds]", t.Agent, waiting.Holder))
	} else if !e.awaitLocked(b, ctx.Done(), func() bool { return p.status.PID != 0 || p.Over }) {
		return control.Pane{}, context.Cause(ctx)
	}
	if p.status.Cause == keeper.CauseNoStart {
		return control.Pane{}, errors.New(p.status.Detail)
	}
	return describePane(t), nil
}

func (e *Engine) paneExitedLocked(b *box, t *tab, reason string) {
	status := t.program.status
	t.State, t.ExitCode = control.PaneExited, &status.ExitCode
	t.Stopped = t.program.stopped && status.Cause == keeper.CauseOrdered
	if status.Cause == "" && status.Detail == "" {
		reason = fmt.Sprintf("exit %d", status.ExitCode)
	} else if status.PID == 0 && status.Cause != keeper.CauseNoStart {
		t.ExitCode = nil // It never had its turn.
	}
	e.noticeLocked(b, t.program, "")
	t.screen.Drain()
	t.screen.Note("[" + reason + "]")
	e.report(b, e.ledger.EndPane(b.Name, t.Pane))
	if !t.AsTurn { // The end of the turn says it.
		e.logLocked(b, control.EventPaneExited, t.Agent, "pane "+t.Name+" ended: "+reason)
	}
}

func (e *Engine) paneLostLocked(b *box, t *tab, reason string) {
	t.State = control.PaneLost
	t.screen.Drain()
	t.screen.Note("[lost: " + reason + "]")
	e.report(b, e.ledger.EndPane(b.Name, t.Pane))
	e.logLocked(b, control.EventPaneLost, t.Agent, "pane "+t.Name+" was lost: "+reason)
}

// emptyPane ends every process that a pane has had, and needs b.ops.
func (e *Engine) emptyPane(ctx context.Context, b *box, t *tab, reason string) error {
	e.mu.Lock()
	var ending []<-chan struct{}
	for _, p := range b.programs {
		if p.tab == t {
			p.end(reason)
			ending = append(ending, p.gone)
			if p.lease != nil && p.lease.Keeper == p.Keeper {
				ending = append(ending, p.lease.turn.Done())
			}
		}
	}
	e.mu.Unlock()
	return awaitEnded(context.WithoutCancel(ctx), ending...)
}

// ClosePane ends a pane's processes and removes it.
func (e *Engine) ClosePane(ctx context.Context, sandbox, name string) error {
	return e.change(sandbox, func(b *box) error {
		t, err := e.findPane(sandbox, name)
		if err != nil {
			return err
		}
		if err := e.emptyPane(ctx, b, t, "the pane was closed"); err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if t.State == control.PaneRunning {
			return nil // Somebody has opened it anew.
		}
		if err := e.ledger.DeletePane(sandbox, name); err != nil {
			return err
		}
		t.screen.Close()
		b.panes = slices.DeleteFunc(b.panes, func(other *tab) bool { return other == t })
		e.logLocked(b, control.EventPaneClosed, "", "closed pane "+name)
		return nil
	})
}

// RestartPane ends a pane's processes and runs its program again.
func (e *Engine) RestartPane(ctx context.Context, sandbox, name string, env []string) (restarted control.Pane, err error) {
	err = e.change(sandbox, func(b *box) error {
		t, err := e.findPane(sandbox, name)
		if err != nil {
			return err
		}
		e.mu.Lock()
		stored, launch := t.Pane, control.Launch{Args: t.Args, Env: env, History: t.History}
		_, err = e.planLocked(ctx, b, b.storedAgent(stored.Agent), stored, launch) // Before anything is ended.
		e.mu.Unlock()
		if err != nil {
			return err
		}
		if err := e.emptyPane(ctx, b, t, "the pane was restarted"); err != nil {
			return err
		}
		stored.ExitCode, stored.Stopped = nil, false
		restarted, err = e.openPane(context.WithoutCancel(ctx), b, stored, launch, true)
		return err
	})
	return restarted, err
}
