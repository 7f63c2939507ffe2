package team

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/ui/internal/plain"
)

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
