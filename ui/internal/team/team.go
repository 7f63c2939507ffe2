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
		if agent.ReadOnly && agent.AllowShell && !agent.Draft && !t.can.Isolated && abilities.Enforcement != control.Kernel {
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

// Land is when an agent's work lands. It is empty if that has no draft.
func Land(agent config.TeamAgent) control.LandPolicy {
	switch {
	case agent.Review:
		return control.LandReview
	case agent.Draft:
		return control.LandAuto
	}
	return ""
}

// notInstalled is no mistake in the file, which may be meant for another machine.
type notInstalled struct{ error }

// CheckFile finds the mistakes that the file and the settings show, with no supervisor.
// missing has the programs that this machine lacks.
func CheckFile(file config.Team, opts Options) (_ *Team, missing []error, _ error) {
	t := &Team{file: file, opts: opts, can: config.ProviderCan(file.Sandbox.Provider), profiles: map[string]control.Profile{}}
	var mistakes []error
	note := func(line int, subject string, err error) {
		if err == nil {
			return
		}
		err = t.at(line, fmt.Errorf("%s: %w", subject, err))
		if errors.As(err, new(notInstalled)) {
			missing = append(missing, err)
		} else {
			mistakes = append(mistakes, err)
		}
	}
	note(file.Sandbox.Line, "sandbox "+file.Sandbox.Name, t.checkProvider())
	for _, agent := range file.Agents {
		note(agent.Line, "agent "+agent.Name, t.checkAgent(agent))
	}
	for _, service := range file.Services {
		note(service.Line, "service "+service.Name, t.checkProgram(service.Command[0]))
	}
	for _, step := range file.Steps {
		note(step.Line, "step "+step.Name, t.checkStep(step))
	}
	return t, missing, cmp.Or(mistakes...)
}

// checkProvider finds what the provider would refuse.
func (t *Team) checkProvider() error {
	refuse := func(key, why string) error {
		return fmt.Errorf(why+", or set provider = %q", t.can.Name, config.ProvidersTaking(key)[0])
	}
	switch want := t.file.Sandbox; {
	case want.Image != "" && !t.can.Takes("image"):
		return refuse("image", "the %s provider runs this host's programs, and takes no image: drop that")
	case want.MemoryBytes != 0 && !t.can.Takes("memory"), want.CPUs != 0 && !t.can.Takes("cpus"):
		return refuse("memory", "the %s provider sets no limits: drop memory and cpus")
	case sandbox.Network(want.Network) == sandbox.NetworkNone && !t.can.Takes("network"):
		return refuse("network", "%s commands share the host's network: drop network")
	}
	return nil
}

func (t *Team) checkAgent(agent config.TeamAgent) (err error) {
	var profile control.Profile
	if agent.Profile != "" {
		if profile, err = t.opts.FindProfile(t.opts.Settings, agent.Profile, t.opts.Env); err != nil {
			return err
		}
		t.profiles[agent.Name] = profile
	}
	switch {
	case agent.Draft && t.can.Remote:
		return fmt.Errorf("a %s sandbox cannot have drafts: drop draft, and use `baton fork` to work side by side", t.can.Name)
	case profile.Base != "" && t.can.Remote:
		withBaton := config.ProvidersThat(func(can config.ProviderCapabilities) bool { return can.Guests })
		return fmt.Errorf("the profile %s needs baton inside the sandbox, and a %s container has none: use a command, or %s",
			profile.Name, t.can.Name, withBaton[0])
	case len(agent.Command) > 0 && !strings.HasPrefix(agent.Command[0], "-"):
		return t.checkProgram(agent.Command[0])
	case len(agent.Command) > 0 && profile.Base == "" && len(t.opts.Settings.Profiles[profile.Name].Command) == 0:
		return fmt.Errorf("its command begins with a flag, and the profile %s has no command to add that to: name a program", profile.Name)
	case profile.Problem != "" && !t.can.Remote:
		return notInstalled{errors.New(profile.Problem)}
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
	case len(step.Prompt) > maxInput:
		return fmt.Errorf("its prompt is above the %s that a program can be given: put it in a file, and name that", plain.Bytes(maxInput))
	}
	return nil
}

func (t *Team) checkProgram(program string) error {
	if program == "" {
		return errors.New("its command begins with an empty word: name a program")
	}
	path := program
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		path = filepath.Join(t.file.Sandbox.Dir, program)
	}
	switch _, err := exec.LookPath(path); {
	case err == nil || errors.Is(err, exec.ErrDot) || t.can.Remote:
		return nil
	case strings.Contains(program, " "):
		return fmt.Errorf(`there is no program %q: give each word its own quotes, or write a shell line as ["sh", "-c", "…"]`, program)
	}
	return notInstalled{fmt.Errorf("there is no program %q that you can run: install it, or correct the command", program)}
}
