package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

type agent struct {
	ledger.Agent
	// handle belongs to the box's present workspace.
	handle *workspace.Agent
}

func (b *box) agent(name string) *agent {
	for _, a := range b.agents {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (b *box) unknownAgent(name string) error {
	if err := checkName("an agent", name); err != nil {
		return err
	}
	var names []string
	for _, a := range b.agents {
		if !a.Detached {
			names = append(names, a.Name)
		}
	}
	return wire.NotFound.With(fmt.Sprintf("%s has no agent named %s: %s", b.Name, name, known(names, "attach it with `baton attach "+b.Name+" "+name+"`")))
}

// Attach attaches an agent or changes its mode, and then opens its pane.
func (e *Engine) Attach(ctx context.Context, sandbox, name string, opts control.AttachOptions) (control.Agent, error) {
	if err := checkName("an agent", name); err != nil {
		return control.Agent{}, err
	}
	if name == control.Operator {
		return control.Agent{}, wire.Invalid.With(`"operator" stands for you: give the agent another name`)
	}
	if opts.Mode != "" && opts.Mode != workspace.ReadWrite && opts.Mode != workspace.ReadOnly {
		return control.Agent{}, wire.Invalid.With(fmt.Sprintf("there is no mode %q: use %s or %s", opts.Mode, workspace.ReadWrite, workspace.ReadOnly))
	}
	var attached control.Agent
	err := e.change(sandbox, func(b *box) error {
		e.mu.Lock()
		a, err := e.attachableLocked(ctx, b, name, opts.Launch)
		e.mu.Unlock()
		if err != nil {
			return err
		}
		if err := e.setAgent(ctx, b, a, ledger.Agent{Name: name, Mode: cmp.Or(opts.Mode, a.Mode, workspace.ReadWrite)}); err != nil {
			return err
		}
		if opts.Launch != nil {
			_, err = e.openPane(ctx, b, ledger.Pane{Name: name, Agent: name}, *opts.Launch)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		attached = describeAgent(a, b.lockState())
		return err
	})
	return attached, err
}

// attachableLocked checks the launch as well, so that a refusal changes nothing.
func (e *Engine) attachableLocked(ctx context.Context, b *box, name string, launch *control.Launch) (*agent, error) {
	if launch != nil {
		if _, err := e.checkOpenLocked(ctx, b, ledger.Pane{Name: name, Agent: name}, *launch); err != nil {
			return nil, err
		}
	}
	if a := b.agent(name); a != nil {
		return a, nil
	}
	return &agent{Agent: ledger.Agent{Name: name, Detached: true}, handle: workspace.NewAgent(name)}, nil
}

// Detach detaches an agent.
func (e *Engine) Detach(ctx context.Context, sandbox, name string) error {
	return e.change(sandbox, func(b *box) error {
		e.mu.Lock()
		a := b.agent(name)
		if a == nil {
			defer e.mu.Unlock()
			return b.unknownAgent(name)
		}
		e.mu.Unlock()
		return e.setAgent(ctx, b, a, ledger.Agent{Name: name, Mode: a.Mode, Detached: true})
	})
}

// setAgent needs b.ops. It returns once an agent that may no longer write has stopped.
func (e *Engine) setAgent(ctx context.Context, b *box, a *agent, to ledger.Agent) error {
	if a.Agent == to {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.ledger.SaveAgent(b.Name, to); err != nil {
		return err
	}
	kind, message := control.EventAgentAttached, "is now "+string(to.Mode)
	switch {
	case to.Detached:
		kind, message = control.EventAgentDetached, "was detached"
	case a.Detached:
		message = "was attached " + string(to.Mode)
	}
	if b.agent(a.Name) == nil {
		b.agents = append(b.agents, a)
	}
	a.Agent = to
	e.logLocked(b, kind, a.Name, message)

	// From here on the agent is refused turns, so after this wait it has none, and
	// the workspace has nothing to wait for.
	if to.Detached || to.Mode == workspace.ReadOnly {
		ending := e.endLeasesLocked(b, a.Name+" "+message, func(l *lease) bool { return l.Agent == a.Name })
		e.mu.Unlock()
		err := awaitEnded(ctx, ending...)
		e.mu.Lock()
		if err != nil {
			return err
		}
	}
	switch {
	case b.live == nil:
		return nil
	case to.Detached:
		return b.live.workspace.Detach(ctx, a.handle)
	}
	return b.live.workspace.Attach(ctx, a.handle, to.Mode)
}

// writerLocked returns an agent that may take a turn, and logs a refusal otherwise.
func (e *Engine) writerLocked(b *box, name, action string) (*agent, error) {
	switch a := b.agent(name); {
	case a == nil && checkName("an agent", name) != nil:
		return nil, b.unknownAgent(name)
	case a == nil:
		return nil, e.refuseLocked(b, name, action, "not attached", b.unknownAgent(name))
	case a.Detached:
		return nil, e.refuseLocked(b, name, action, "detached", wire.Refused.With(fmt.Sprintf(
			"%s is detached: attach it again with `baton attach %s %[1]s`", name, b.Name)))
	case a.Mode == workspace.ReadOnly:
		return nil, e.refuseLocked(b, name, action, "read-only", wire.Refused.With(fmt.Sprintf(
			"%s is read-only and cannot take a turn: the operator can change that with `baton attach %s %[1]s --mode read_write`", name, b.Name)))
	default:
		return a, nil
	}
}
