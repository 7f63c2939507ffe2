package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
)

// Show describes a sandbox.
func (e *Engine) Show(ctx context.Context, name string) (control.Sandbox, error) {
	if isExternal(name) {
		found, err := e.findExternal(ctx, name)
		return e.describeExternal(found), err
	}
	e.mu.Lock()
	b := e.lookUpLocked(name)
	e.mu.Unlock()
	if b == nil {
		var err error
		if b, err = e.find(name); err != nil {
			return control.Sandbox{}, err
		}
	}
	return e.view(ctx, b), nil
}

// List describes every sandbox.
func (e *Engine) List(ctx context.Context) []control.Sandbox {
	e.mu.Lock()
	e.retryAllLocked()
	boxes := slices.Clone(e.boxes)
	e.mu.Unlock()
	views := make([]control.Sandbox, len(boxes))
	for i, b := range boxes {
		views[i] = e.view(ctx, b)
	}
	for _, found := range e.externals(ctx) {
		views = append(views, e.describeExternal(found))
	}
	return views
}

// Watch sends every sandbox, and from then on those that change.
func (e *Engine) Watch(ctx context.Context, send func(control.Update) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	externals := e.watchExternals(ctx)
	for sent := map[*box]int{}; ; {
		var update control.Update
		var stale []*box
		current := map[*box]int{}
		e.mu.Lock()
		changed := e.changed.next()
		for _, b := range e.boxes {
			update.Names, current[b] = append(update.Names, b.Name), b.version
			if version, known := sent[b]; !known || version != b.version {
				stale = append(stale, b)
			}
		}
		e.mu.Unlock()
		for _, b := range stale {
			update.Changed = append(update.Changed, e.view(ctx, b))
		}
		for _, found := range externals.current() {
			update.Names, update.Changed = append(update.Names, found.name()), append(update.Changed, e.describeExternal(found))
		}
		if ctx.Err() != nil { // The providers were not asked, so the update would call their sandboxes unavailable.
			return context.Cause(ctx)
		}
		if err := send(update); err != nil {
			return err
		}
		if err := pace(ctx, changed); err != nil {
			return err
		}
		sent = current
	}
}

// view asks the provider without the mutex, since a folder can be slow to answer.
func (e *Engine) view(ctx context.Context, b *box) control.Sandbox {
	e.mu.Lock()
	view, stored := e.describeBox(b), b.Sandbox
	var sb sandbox.Sandbox
	var problem error
	if b.live != nil {
		sb, problem = b.live.sandbox, b.live.problem
	}
	e.mu.Unlock()
	if view.State != control.SandboxRunning || sb == nil {
		return view
	}

	info, err := sb.Info(ctx)
	if errors.Is(err, sandbox.ErrNotFound) { // Timers stand still while a laptop sleeps.
		go e.expire(context.WithoutCancel(ctx), b)
		view.State = control.SandboxExpired
		return view
	}
	if !info.ExpiresAt.IsZero() {
		view.ExpiresAt = &info.ExpiresAt
	}
	if err = cmp.Or(err, problem); err == nil {
		err = e.probeFolder(ctx, stored.Root)
	}
	if err != nil {
		view.State, view.Problem = control.SandboxUnavailable, causeOf(err)
	}
	return view
}

func (e *Engine) describeBox(b *box) control.Sandbox {
	state := b.lockState()
	view := control.Sandbox{
		Name: b.Name, State: b.State, Provider: string(b.Provider), Isolation: describeIsolation(b.Setup), Kind: b.Kind, Root: b.Root, Source: b.Source, HostCommands: b.HostCommands, CreatedAt: b.CreatedAt,
		Agents: []control.Agent{}, Queue: []string{}, Waiting: []control.Waiter{}, Panes: []control.Pane{}, Survivors: []control.Survivor{},
		Alerts:   append([]control.Finding{}, b.alerts...),
		Revision: b.version, Turn: b.describeTurn(state.holder), Paused: b.describeTurn(state.suspended),
	}
	if b.unrestored != nil {
		view.State, view.Problem = control.SandboxUnavailable, b.refusal().Error()
	}
	for _, a := range b.agents {
		if !a.Detached {
			view.Agents = append(view.Agents, e.describeAgent(b, a, state))
		}
	}
	for _, l := range state.queue {
		view.Queue = append(view.Queue, l.Agent)
		view.Waiting = append(view.Waiting, control.Waiter{Agent: l.Agent, Since: l.QueuedAt, Command: l.Command, Prompt: l.Prompt})
	}
	for _, p := range b.programs {
		if len(p.status.Survivors) > 0 {
			view.Survivors = append(view.Survivors, control.Survivor{Agent: p.Agent, Command: p.Command, PIDs: p.status.Survivors, CanWrite: !b.behindGate(p) || p.gate.wantOpen || p.stuck()})
		}
	}
	for _, t := range b.panes {
		view.Panes = append(view.Panes, describePane(t))
	}
	return view
}

func (e *Engine) describeAgent(b *box, a *agent, state lockState) control.Agent {
	view := control.Agent{Name: a.Name, Mode: a.Mode, State: control.AgentIdle, Profile: a.Profile}
	view.Enforcement, view.Reason = e.enforcement(b, a.Agent)
	switch own := func(l *lease) bool { return l != nil && l.Agent == a.Name }; {
	case own(state.holder):
		view.State = control.AgentHolding
	case own(state.suspended):
		view.State = control.AgentPaused
	case slices.ContainsFunc(state.queue, own):
		view.State = control.AgentWaiting
	}
	view.Attention = b.attention(a, view.State)
	return view
}

func (b *box) describeTurn(l *lease) *control.Turn {
	if l == nil {
		return nil
	}
	info := l.turn.Info()
	return &control.Turn{
		Number: b.history.numberOf(l), Holder: l.Agent, Since: info.StartedAt, QueuedAt: l.QueuedAt, Phase: l.phase,
		Command: l.Command, Prompt: l.Prompt, OpenWriters: b.openWriters(l.Agent),
	}
}

func describePane(t *tab) control.Pane {
	view := control.Pane{
		Name: t.Name, State: t.State, ExitCode: t.ExitCode, Stopped: t.Stopped, Agent: t.Agent, AsTurn: t.AsTurn,
		Command: describePaneCommand(t.Pane), Label: t.Label, Recording: t.screen.Recording(),
	}
	if p := t.program; p != nil {
		view.PID, view.Notice, view.WriteRefused = p.status.PID, p.hooks.notice, p.hooks.refusalShown
		view.Waiting = !p.Over && p.lease != nil && !p.lease.begun()
	}
	return view
}
