package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// maxAgents stops a script that has run away, long before the machine would.
const maxAgents = 200

// Agents is a sandbox's agents, detached ones too, in order of first attachment.
type Agents struct {
	s   *Sandbox
	all []*agent
}

type agent struct {
	ledger.Agent
	// handle belongs to the sandbox's present workspace.
	handle *workspace.Agent
	// unseen means that it has finished something since the operator last looked.
	unseen bool
	mail   mailbox
	// draft is nil for an agent that works in the checkout. moving means that it is just getting or losing a draft.
	draft  *draft
	moving bool
}

func newAgent(stored ledger.Agent) *agent {
	return &agent{Agent: stored, handle: workspace.NewAgent(stored.Name)}
}

// onlyReads reports whether the agent can write nothing, not even a draft, and so has no turns.
func (a *agent) onlyReads() bool { return !a.Detached && a.Mode == workspace.ReadOnly && !a.Draft }

func (a *agent) stillMoving() error {
	return wire.Refused.Withf("the draft of %s is being made or removed: try again in a moment", a.Name)
}

// load sets the agents of a sandbox that is not live yet.
func (as *Agents) load(stored []ledger.Agent) {
	as.all = nil
	for _, row := range stored {
		a := newAgent(row)
		if a.Draft {
			a.draft = newDraft(as.s, a)
		}
		as.all = append(as.all, a)
	}
}

// storeAll records the agents that a sandbox was made with.
func (as *Agents) storeAll() {
	for _, a := range as.all {
		as.s.journal.Report(as.s.shared.ledger.AddAgent(as.s.Name, a.Agent))
	}
}

// attachTo gives each agent a handle on a new workspace.
func (as *Agents) attachTo(ctx context.Context, ws *workspace.Workspace) error {
	for _, a := range as.all {
		if a.draft == nil || a.draft.handle == nil { // A restoration has opened the draft with its handle.
			a.handle = workspace.NewAgent(a.Name)
		}
		if a.Detached {
			continue
		}
		if err := ws.Attach(ctx, a.handle, a.Mode); err != nil {
			return err
		}
	}
	return nil
}

func (as *Agents) byName(name string) *agent {
	for _, a := range as.all {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// stored returns what the ledger has of the named agent. For the operator, or an unknown name, that is the zero Agent.
func (as *Agents) stored(name string) ledger.Agent {
	if a := as.byName(name); a != nil {
		return a.Agent
	}
	return ledger.Agent{}
}

func (as *Agents) attached() []*agent {
	return slices.DeleteFunc(slices.Clone(as.all), func(a *agent) bool { return a.Detached })
}

func (as *Agents) unknown(name string) error {
	if err := phrase.CheckName("an agent", name); err != nil {
		return err
	}
	var names []string
	for _, a := range as.attached() {
		names = append(names, a.Name)
	}
	advice := fmt.Sprintf("attach it with `baton attach %s %s`", as.s.Name, name)
	return wire.NotFound.Withf("%s has no agent named %s: %s", as.s.Name, name, phrase.Known(names, advice))
}

func (as *Agents) errDetached(name string) error {
	return wire.Refused.Withf("%s is detached: attach it again with `baton attach %s %[1]s`", name, as.s.Name)
}

// writer returns an agent that may take a turn, and logs a refusal of action otherwise.
func (as *Agents) writer(name, action string) (*agent, error) {
	s, a := as.s, as.byName(name)
	switch {
	case a == nil && phrase.CheckName("an agent", name) != nil:
		return nil, as.unknown(name)
	case a == nil:
		return nil, refuse(s.journal, name, action, "not attached", as.unknown(name))
	case a.Detached:
		return nil, refuse(s.journal, name, action, "detached", as.errDetached(name))
	case a.moving:
		return nil, a.stillMoving()
	case a.draft != nil:
		return a, a.draft.checkOpen()
	case a.Mode == workspace.ReadOnly:
		return nil, refuse(s.journal, name, action, "read-only", wire.Refused.Withf(
			"%s is read-only and cannot take a turn: the operator can change that with `baton attach %s %[1]s --mode read_write`", name, s.Name))
	}
	return a, nil
}

// ForFork returns the attached agents as a fork of the sandbox begins with them.
func (as *Agents) ForFork() (twins []ledger.Agent) {
	defer as.s.lock()()
	for _, a := range as.attached() {
		twin := a.Agent
		twin.Session, twin.Port = "", 0
		twins = append(twins, twin)
	}
	return twins
}

// Attach attaches an agent or changes its mode, and then opens its pane.
func (as *Agents) Attach(ctx context.Context, name string, opts control.AttachOptions) (attached control.Agent, _ error) {
	s := as.s
	if err := as.checkAttachment(name, opts); err != nil {
		return attached, err
	}
	s.gates.probe()
	err := s.change(func() error {
		a := cmp.Or(as.byName(name), newAgent(ledger.Agent{Name: name, Detached: true}))
		to := withDraftOptions(attachment(a.Agent, opts), opts)
		if err := cmp.Or(s.Drafts.checkSettings(to, opts), s.gates.checkShell(to)); err != nil {
			return err
		}
		if a.Detached { // An agent that is attached already has its place.
			fix := "detach one with `baton detach " + s.Name + " AGENT`"
			if err := phrase.CheckRoom(len(as.attached()), maxAgents, "agents", fix); err != nil {
				return err
			}
		}
		var err error
		switch {
		case opts.Launch != nil:
			err = as.setAndLaunch(ctx, a, to, opts)
		case to.Draft != a.Draft:
			var env []string
			if opts.Env != nil {
				env = *opts.Env
			}
			err = s.Drafts.move(ctx, a, to, env)
		default:
			err = as.set(ctx, a, to)
		}
		attached = as.describe(a, s.Turns.line())
		return err
	})
	return attached, err
}

// checkAttachment refuses a wrong name, mode or profile. It runs without the mutex.
func (as *Agents) checkAttachment(name string, opts control.AttachOptions) error {
	if err := phrase.CheckName("an agent", name); err != nil {
		return err
	}
	if name == control.Operator {
		return wire.Invalid.With(`"operator" stands for you: give the agent another name`)
	}
	if opts.Mode != "" && opts.Mode != workspace.ReadWrite && opts.Mode != workspace.ReadOnly {
		return wire.Invalid.Withf("there is no mode %q: use %s or %s", opts.Mode, workspace.ReadWrite, workspace.ReadOnly)
	}
	if err := checkDraftOptions(opts); err != nil || opts.Profile == "" {
		return err
	}
	_, err := as.s.shared.host.FindProfile(opts.Profile)
	return err
}

// attachment returns an agent as opts leave it.
func attachment(a ledger.Agent, opts control.AttachOptions) ledger.Agent {
	a.Detached = false
	a.Mode = cmp.Or(opts.Mode, a.Mode, workspace.ReadWrite)
	a.Profile = cmp.Or(opts.Profile, a.Profile)
	if opts.Gate != nil {
		a.NoGate = !*opts.Gate
	}
	if opts.AllowShell != nil {
		a.AllowShell = *opts.AllowShell
	}
	return a
}

// setAndLaunch gives an agent new settings, and opens its pane. It tries the launch out first, so that a refusal changes nothing.
func (as *Agents) setAndLaunch(ctx context.Context, a *agent, to ledger.Agent, opts control.AttachOptions) error {
	panes := &as.s.Panes
	open := opening{Pane: ledger.Pane{Name: a.Name, Agent: a.Name}, launch: panes.adapt(*opts.Launch)}
	if opts.Profile != "" || len(open.launch.Args) == 0 {
		open.Profile = to.Profile
	}
	if err := panes.checkFree(open); err != nil {
		return err
	}
	if err := panes.rehearse(ctx, open, to); err != nil {
		return err
	}
	if err := as.set(ctx, a, to); err != nil {
		return err
	}
	_, err := panes.open(ctx, open)
	return err
}

// Detach detaches an agent.
func (as *Agents) Detach(ctx context.Context, name string) error {
	return as.s.change(func() error {
		a := as.byName(name)
		if a == nil {
			return as.unknown(name)
		}
		to := a.Agent
		to.Detached = true
		return as.set(ctx, a, to)
	})
}

// set gives an agent new settings, and returns once one that may no longer write has stopped.
func (as *Agents) set(ctx context.Context, a *agent, to ledger.Agent) error {
	return as.s.Drafts.arrange(ctx, a, to, func(to ledger.Agent) error { return as.store(ctx, a, to) })
}

// store is set for an agent whose draft has been arranged: it saves the settings, logs them, and puts them in force.
func (as *Agents) store(ctx context.Context, a *agent, to ledger.Agent) error {
	to.Session = a.Session
	if a.Agent == to {
		return nil
	}
	if err := as.save(a, to); err != nil {
		return err
	}
	return as.putInForce(ctx, a, to)
}

// putInForce gives an agent the settings that have been saved, and logs them.
func (as *Agents) putInForce(ctx context.Context, a *agent, to ledger.Agent) error {
	s := as.s
	kind, news := control.EventAgentAttached, "is now "+string(to.Mode)
	switch {
	case to.Detached:
		kind, news = control.EventAgentDetached, "was detached"
	case a.Detached:
		news = "was attached " + string(to.Mode)
	}
	if to.Draft && !to.Detached {
		news += ", with a draft"
	}
	if as.byName(a.Name) == nil {
		as.all = append(as.all, a)
	}
	if enforcement, reason := s.gates.enforcement(to); !to.Detached && enforcement != control.Kernel {
		news += ", cooperative: " + reason
	}
	a.Agent = to
	s.journal.Logf(kind, a.Name, "%s", news)
	if a.Detached {
		s.Prompts.detached(a.Name)
	}
	if s.live == nil {
		return nil
	}
	return as.enforce(context.WithoutCancel(ctx), a, a.Name+" "+news)
}

// save writes an agent's coming settings to the ledger.
func (as *Agents) save(a *agent, to ledger.Agent) error {
	store := as.s.shared.ledger
	if a.Detached { // Only a new agent needs room. Taking rights away must work on a full disk too.
		if err := store.Ready(); err != nil {
			return err
		}
	}
	return store.SaveAgent(as.s.Name, to)
}

// enforce tells the workspace of an agent's settings, and ends the turns that it may no longer have.
func (as *Agents) enforce(ctx context.Context, a *agent, reason string) (err error) {
	s := as.s
	var ending []*liveTurn
	if a.Detached || a.onlyReads() {
		ending = slices.DeleteFunc(s.Turns.every(), func(t *liveTurn) bool { return t.agent != a.Name })
		s.Turns.revoke(reason, func(t *liveTurn) bool { return t.agent == a.Name })
	}
	// The workspace would wait for those turns to end, but their hooks need the mutex. A cancelled
	// context has it make the change and return at once, and awaitRelease does the waiting.
	impatient, cancel := context.WithCancel(ctx)
	cancel()
	if a.Detached {
		err = s.live.workspace.Detach(impatient, a.handle)
	} else {
		err = s.live.workspace.Attach(impatient, a.handle, a.Mode)
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	for _, t := range ending {
		err = cmp.Or(err, s.gates.awaitRelease(ctx, t, false))
	}
	return err
}

// Seen notes that the operator has looked at an agent's work.
func (as *Agents) Seen(name string) error {
	defer as.s.lock()()
	a := as.byName(name)
	if a == nil {
		return as.unknown(name)
	}
	if a.unseen {
		a.unseen = false
		as.s.journal.Touch()
	}
	return nil
}
