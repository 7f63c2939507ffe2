// Package team sets up and runs what a team file describes, through the
// supervisor's client.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// Options is what a team needs besides its file.
type Options struct {
	Client   *control.Client
	Settings config.Settings
	// FindProfile is supervisor.FindProfile.
	FindProfile func(settings config.Settings, name string, env []string) (control.Profile, error)
	// Env is the environment of every program.
	Env []string
	// Say is told of each change and of each step's progress, from any goroutine.
	Say func(format string, args ...any)
}

// A Team is a team file that this machine can run.
type Team struct {
	file config.Team
	opts Options
	// can is what the sandbox's provider states. If it is Remote, the programs are an image's and not this host's.
	can config.ProviderCapabilities
	// profiles has each agent's profile, by the agent's name.
	profiles map[string]control.Profile
	// found is the sandbox as it was at first. It has no name if there was none.
	found control.Sandbox
}

// Check finds out whether a team can run here. It changes nothing and runs nothing.
func Check(ctx context.Context, file config.Team, opts Options) (*Team, error) {
	t, missing, err := CheckFile(file, opts)
	if err := cmp.Or(err, cmp.Or(missing...)); err != nil {
		return nil, err
	}
	abilities, err := opts.Client.Abilities(ctx, opts.Env)
	if err != nil {
		return nil, err
	}
	for _, agent := range file.Agents {
		if agent.ReadOnly && agent.AllowShell && !t.can.Isolated && abilities.Enforcement != control.Kernel {
			const noGate = "agent %s: allow_shell needs the gate, which this machine lacks (%s): drop allow_shell"
			return nil, t.at(agent.Line, fmt.Errorf(noGate, agent.Name, abilities.Reason))
		}
	}
	return t, t.at(file.Sandbox.Line, t.checkSandbox(ctx))
}

func (t *Team) at(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", t.file.Path, line, err)
}

// checkSandbox keeps a file from taking over another project's sandbox, and with
// it the consent that was given there.
func (t *Team) checkSandbox(ctx context.Context) (err error) {
	want := t.file.Sandbox
	if t.found, err = t.opts.Client.Show(ctx, want.Name); errors.Is(err, control.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	folder, place := t.found.Root, "on"
	if t.found.Kind == control.SandboxCopy {
		folder, place = t.found.Source, "as a copy of"
	}
	if folder != want.Dir || want.Copy != (t.found.Kind == control.SandboxCopy) || want.Provider != t.found.Provider {
		return taken(want.Name, fmt.Sprintf("the provider %s, %s %s", t.found.Provider, place, folder))
	}
	has := *cmp.Or(t.found.Isolation, &control.Isolation{Network: sandbox.NetworkFull})
	wanted := has
	wanted.Network, wanted.Image = cmp.Or(sandbox.Network(want.Network), has.Network), cmp.Or(want.Image, has.Image)
	wanted.MemoryBytes, wanted.CPUs = cmp.Or(want.MemoryBytes, has.MemoryBytes), cmp.Or(want.CPUs, has.CPUs)
	if wanted != has {
		return taken(want.Name, plain.Isolation(has))
	}
	return nil
}

func taken(name, with string) error {
	const fix = "set another name under [sandbox], or forget it with `baton rm %[1]s`"
	return fmt.Errorf("the sandbox %s already exists, with %s: "+fix, name, with)
}

// Mode is the mode that an agent is attached in.
func Mode(agent config.TeamAgent) workspace.Mode {
	if agent.ReadOnly {
		return workspace.ReadOnly
	}
	return workspace.ReadWrite
}
