package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

type agent struct {
	ledger.Agent
	// handle belongs to the box's present workspace.
	handle *workspace.Agent
	// unseen means that it has finished something since the operator last looked.
	unseen bool
}

func (b *box) agent(name string) *agent {
	for _, a := range b.agents {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (b *box) attached() (names []string) {
	for _, a := range b.agents {
		if !a.Detached {
			names = append(names, a.Name)
		}
	}
	return names
}

func (b *box) unknownAgent(name string) error {
	if err := checkName("an agent", name); err != nil {
		return err
	}
	return wire.NotFound.With(fmt.Sprintf("%s has no agent named %s: %s", b.Name, name, known(b.attached(), "attach it with `baton attach "+b.Name+" "+name+"`")))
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
	if opts.Profile != "" {
		if _, err := e.findProfile(opts.Profile); err != nil {
			return control.Agent{}, err
		}
	}
	var attached control.Agent
	err := e.change(sandbox, func(b *box) error {
		if opts.Launch != nil {
			opts.Launch = new(b.adapt(*opts.Launch))
		}
		e.mu.Lock()
		a := cmp.Or(b.agent(name), &agent{Agent: ledger.Agent{Name: name, Detached: true}, handle: workspace.NewAgent(name)})
		to, pane := attachment(a.Agent, opts)
		// The launch is checked as well, so that a refusal changes nothing.
		err := e.checkShell(b, to)
		if err == nil && a.Detached {
			err = checkRoom(len(b.attached()), maxAgents, "agents", "detach one with `baton detach "+b.Name+" AGENT`")
		}
		if err == nil && opts.Launch != nil {
			_, err = e.checkOpenLocked(ctx, b, to, pane, *opts.Launch)
		}
		e.mu.Unlock()
		if err == nil {
			err = e.setAgent(ctx, b, a, to)
		}
		if err == nil && opts.Launch != nil {
			_, err = e.openPane(ctx, b, pane, *opts.Launch, false)
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		attached = e.describeAgent(b, a, b.lockState())
		return err
	})
	return attached, err
}

// attachment returns an agent as opts leave it, and the pane that they may open.
func attachment(a ledger.Agent, opts control.AttachOptions) (ledger.Agent, ledger.Pane) {
	a.Detached, a.Mode, a.Profile = false, cmp.Or(opts.Mode, a.Mode, workspace.ReadWrite), cmp.Or(opts.Profile, a.Profile)
	if opts.Gate != nil {
		a.NoGate = !*opts.Gate
	}
	if opts.AllowShell != nil {
		a.AllowShell = *opts.AllowShell
	}
	pane := ledger.Pane{Name: a.Name, Agent: a.Name}
	if opts.Launch != nil && (opts.Profile != "" || len(opts.Launch.Args) == 0) {
		pane.Profile = a.Profile
	}
	return a, pane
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
		to := a.Agent
		e.mu.Unlock()
		to.Detached = true
		return e.setAgent(ctx, b, a, to)
	})
}

// setAgent needs b.ops. It returns once an agent that may no longer write has stopped.
func (e *Engine) setAgent(ctx context.Context, b *box, a *agent, to ledger.Agent) error {
	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if to.Session = a.Session; a.Agent == to {
		return nil
	}
	if a.Detached { // Taking rights away must work on a full disk too.
		if err := e.ledger.Ready(); err != nil {
			return err
		}
	}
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
	if enforcement, reason := e.enforcement(b, to); !to.Detached && enforcement != control.Kernel {
		message += ", cooperative: " + reason
	}
	if b.agent(a.Name) == nil {
		b.agents = append(b.agents, a)
	}
	a.Agent = to
	e.logLocked(b, kind, a.Name, message)

	if b.live == nil {
		return nil
	}
	var ending []*lease
	if to.Detached || to.Mode == workspace.ReadOnly {
		ending = slices.DeleteFunc(b.lockState().all(), func(l *lease) bool { return l.Agent != a.Name })
		e.endLeasesLocked(b, a.Name+" "+message, func(l *lease) bool { return l.Agent == a.Name })
	}
	// The workspace must not wait for those turns, since their hooks need the mutex.
	impatient, cancel := context.WithCancel(ctx)
	cancel()
	var err error
	if to.Detached {
		err = b.live.workspace.Detach(impatient, a.handle)
	} else {
		err = b.live.workspace.Attach(impatient, a.handle, to.Mode)
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	for _, l := range ending {
		err = cmp.Or(err, e.awaitReleaseLocked(ctx, b, l, false))
	}
	return err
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
