// Package team sets up and runs what a team file describes, through the
// supervisor's client.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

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
	// Env is the environment of every program.
	Env []string
	// Say is told of each change and of each step's progress, from any goroutine.
	Say func(format string, args ...any)
}

// A Team is a team file that this machine can run.
type Team struct {
	file config.Team
	opts Options
	// profiles has each agent's, by the agent's name.
	profiles map[string]control.Profile
	// found is the sandbox as it was at first. It has no name if there was none.
	found control.Sandbox
}

// Check finds out whether a team can run here. It changes nothing and runs nothing.
func Check(ctx context.Context, file config.Team, opts Options) (*Team, error) {
	abilities, err := opts.Client.Abilities(ctx, opts.Env)
	if err != nil {
		return nil, err
	}
	t := &Team{file: file, opts: opts, profiles: map[string]control.Profile{}}
	for _, agent := range file.Agents {
		if err := t.checkAgent(agent, abilities); err != nil {
			return nil, t.at(agent.Line, fmt.Errorf("agent %s: %w", agent.Name, err))
		}
	}
	for _, service := range file.Services {
		if err := t.checkProgram(service.Command[0]); err != nil {
			return nil, t.at(service.Line, fmt.Errorf("service %s: %w", service.Name, err))
		}
	}
	for _, step := range file.Steps {
		if err := t.checkStep(step); err != nil {
			return nil, t.at(step.Line, fmt.Errorf("step %s: %w", step.Name, err))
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

func (t *Team) checkAgent(agent config.TeamAgent, abilities control.Abilities) error {
	if agent.ReadOnly && agent.AllowShell && t.file.Sandbox.Provider == "local" && abilities.Enforcement != control.Kernel {
		return fmt.Errorf("allow_shell needs the gate, which this machine lacks (%s): drop allow_shell", abilities.Reason)
	}
	if agent.Profile != "" {
		i := slices.IndexFunc(abilities.Profiles, func(p control.Profile) bool { return p.Name == agent.Profile })
		if i < 0 {
			i = slices.IndexFunc(abilities.Profiles, func(p control.Profile) bool { return strings.EqualFold(p.Name, agent.Profile) })
		}
		if i < 0 {
			return fmt.Errorf("there is no profile %q: use one that `baton doctor` lists, or add it to config.toml", agent.Profile)
		}
		t.profiles[agent.Name] = abilities.Profiles[i]
	}
	if len(agent.Command) > 0 && !strings.HasPrefix(agent.Command[0], "-") {
		return t.checkProgram(agent.Command[0])
	}
	if problem := t.profiles[agent.Name].Problem; problem != "" && !t.inContainer() {
		return errors.New(problem)
	}
	return nil
}

func (t *Team) checkStep(step config.TeamStep) error {
	switch profile := t.profiles[step.Agent]; {
	case len(step.Command) > 0 && strings.Contains(step.Command[0], "/"):
		return nil // An earlier step may make it.
	case len(step.Command) > 0:
		return t.checkProgram(step.Command[0])
	case profile.Base == "" && len(t.opts.Settings.Profiles[profile.Name].Headless) == 0:
		return fmt.Errorf("the profile %s cannot take a prompt: set base or headless under [profiles.%[1]s] in config.toml", profile.Name)
	}
	return nil
}

// inContainer means that the programs are an image's, and not this host's.
func (t *Team) inContainer() bool {
	return t.file.Sandbox.Provider == "docker" || t.file.Sandbox.Provider == "kube"
}

func (t *Team) checkProgram(program string) error {
	if t.inContainer() {
		return nil
	}
	path := program
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		path = filepath.Join(t.file.Sandbox.Dir, program)
	}
	switch _, err := exec.LookPath(path); {
	case err == nil || errors.Is(err, exec.ErrDot):
		return nil
	case strings.Contains(program, " "):
		return fmt.Errorf(`there is no program %q: give each word its own quotes, or write a shell line as ["sh", "-c", "…"]`, program)
	}
	return fmt.Errorf("there is no program %q that you can run: install it, or correct the command", program)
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
		return fmt.Errorf("the sandbox %s already exists, with the provider %s, %s %s: set another name under [sandbox], or forget it with `baton rm %[1]s`",
			want.Name, t.found.Provider, place, folder)
	}
	has := *cmp.Or(t.found.Isolation, &control.Isolation{Network: sandbox.NetworkFull})
	wanted := has
	wanted.Network, wanted.Image = cmp.Or(sandbox.Network(want.Network), has.Network), cmp.Or(want.Image, has.Image)
	if wanted.MemoryBytes, wanted.CPUs = cmp.Or(want.MemoryBytes, has.MemoryBytes), cmp.Or(want.CPUs, has.CPUs); wanted != has {
		return fmt.Errorf("the sandbox %s already exists, with %s: set another name under [sandbox], or forget it with `baton rm %[1]s`", want.Name, plain.Isolation(has))
	}
	return nil
}

// Mode is the mode that an agent is attached in.
func Mode(agent config.TeamAgent) workspace.Mode {
	if agent.ReadOnly {
		return workspace.ReadOnly
	}
	return workspace.ReadWrite
}
