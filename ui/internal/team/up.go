package team

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/ui/internal/plain"
)

// LacksConsent reports whether the team has programs that its sandbox would refuse.
func (t *Team) LacksConsent() bool {
	runs := len(t.file.Services)+len(t.file.Steps) > 0 || slices.ContainsFunc(t.file.Agents, func(agent config.TeamAgent) bool {
		return t.hasPane(agent) || agent.Check != ""
	})
	return runs && !t.can.Isolated && !t.found.HostCommands
}

// hasPane reports whether an agent has a program of its own. One that only runs steps, or connects by itself, has none.
func (t *Team) hasPane(agent config.TeamAgent) bool {
	profile := t.profiles[agent.Name]
	return len(agent.Command) > 0 || profile.Base != "" || len(t.opts.Settings.Profiles[profile.Name].Command) > 0
}

// Attach makes or resumes the sandbox, and attaches every agent as the file says.
// It starts no program. The supervisor lets only the operator attach, so success
// shows that the caller is no agent.
func (t *Team) Attach(ctx context.Context, allowHostCommands bool) error {
	if err := t.makeSandbox(ctx, allowHostCommands); err != nil {
		return t.at(t.file.Sandbox.Line, err)
	}
	for _, agent := range t.file.Agents {
		was := agentIn(t.found.Agents, agent.Name)
		opts := control.AttachOptions{
			Mode: Mode(agent), Profile: t.profiles[agent.Name].Name, Gate: &agent.Gate, AllowShell: new(agent.AllowShell && agent.ReadOnly),
		}
		if agent.Draft || was.Draft != nil { // Without these, an older supervisor still serves the team.
			opts.Draft, opts.Land, opts.Check, opts.Env = &agent.Draft, Land(agent), &agent.Check, &t.opts.Env
		}
		if agent.Draft {
			opts.CheckTimeout = cmp.Or(agent.CheckTimeout, control.DefaultCheckTimeout)
		}
		attached, err := t.opts.Client.Attach(ctx, t.file.Sandbox.Name, agent.Name, opts)
		if err != nil {
			return t.at(agent.Line, err)
		}
		// Only a change to its settings is news, and not one to what it is doing.
		was.State, was.Attention, was.Draft = attached.State, attached.Attention, attached.Draft
		if was != attached {
			t.opts.Say("Attached %s, %s (%s).", agent.Name, plain.Attachment(attached), attached.Enforcement)
		}
	}
	return nil
}

// agentIn returns the zero value if there is no agent of that name.
func agentIn(agents []control.Agent, name string) control.Agent {
	if i := slices.IndexFunc(agents, func(a control.Agent) bool { return a.Name == name }); i >= 0 {
		return agents[i]
	}
	return control.Agent{}
}

func (t *Team) makeSandbox(ctx context.Context, allowHostCommands bool) error {
	want, client := t.file.Sandbox, t.opts.Client
	if t.found.Name == "" {
		if _, err := client.New(ctx, want.Name, control.NewOptions{
			Root: want.Dir, Copy: want.Copy, Provider: want.Provider, TTL: cmp.Or(want.TTL, t.opts.Settings.TTL),
			UnsafeAllowHostCommands: allowHostCommands, Network: sandbox.Network(want.Network),
			Container: control.ContainerOptions{Image: want.Image, MemoryBytes: want.MemoryBytes, CPUs: want.CPUs},
			Env:       t.opts.Env, OnStatus: t.sayOncePerSubject(),
			OnWarning: func(text string) { t.opts.Say("Take care: %s.", text) },
		}); err != nil {
			return err
		}
		t.opts.Say("Made %s %s.", want.Name, place(want))
	} else if t.found.State != control.SandboxRunning {
		if err := client.Start(ctx, want.Name); err != nil {
			return err
		}
		t.opts.Say("Resumed %s.", want.Name)
	}
	if allowHostCommands && !t.can.Isolated && !t.found.HostCommands {
		if t.found.Name != "" {
			if err := client.UnsafeAllowHostCommands(ctx, want.Name); err != nil {
				return err
			}
		}
		t.opts.Say("Its commands run on this host, not isolated.")
	}
	return nil
}

// sayOncePerSubject passes on how a start is going. It leaves out the figures of a pull, which follow a colon.
func (t *Team) sayOncePerSubject() func(string) {
	var last string
	return func(status string) {
		if subject, _, _ := strings.Cut(status, ": "); subject != last {
			last = subject
			t.opts.Say("%s", plain.Line(status))
		}
	}
}

func place(want config.TeamSandbox) string {
	if want.Copy {
		return "as a copy of " + plain.Path(want.Dir)
	}
	return "on " + plain.Path(want.Dir)
}

// StartServices opens the service panes that are not running.
func (t *Team) StartServices(ctx context.Context) error {
	for _, service := range t.file.Services {
		if t.running(service.Name) {
			continue
		}
		opts := control.OpenPaneOptions{Launch: t.launch(service.Command)}
		if _, err := t.opts.Client.OpenPane(ctx, t.file.Sandbox.Name, service.Name, opts); err != nil {
			return t.at(service.Line, fmt.Errorf("service %s: %w", service.Name, err))
		}
		t.opts.Say("Started the service %s.", service.Name)
	}
	return nil
}

// StartAgents opens the agents' own panes that are not running.
func (t *Team) StartAgents(ctx context.Context) error {
	for _, agent := range t.file.Agents {
		if !t.hasPane(agent) || t.running(agent.Name) {
			continue
		}
		opts := control.AttachOptions{Profile: t.profiles[agent.Name].Name, Launch: new(t.launch(agent.Command))}
		if _, err := t.opts.Client.Attach(ctx, t.file.Sandbox.Name, agent.Name, opts); err != nil {
			return t.at(agent.Line, fmt.Errorf("agent %s: %w", agent.Name, err))
		}
		t.opts.Say("Started %s in its pane.", agent.Name)
	}
	return nil
}

func (t *Team) running(pane string) bool {
	return slices.ContainsFunc(t.found.Panes, func(p control.Pane) bool { return p.Name == pane && p.State == control.PaneRunning })
}

func (t *Team) launch(words []string) control.Launch {
	return control.Launch{Args: words, Env: t.opts.Env, History: t.opts.Settings.History}
}
