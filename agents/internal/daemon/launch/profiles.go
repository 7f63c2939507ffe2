package launch

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// FindProfile returns the named profile. It reads the settings each time, so that an edit needs no restart.
func (h *Host) FindProfile(name string) (profile.Profile, error) {
	settings, err := config.Load(h.paths.ConfigFile)
	if err != nil {
		return profile.Profile{}, err
	}
	return profile.Find(name, settings.Profiles)
}

// Abilities says what agents this host can run, and how it holds them to their modes. It runs none of their programs.
func (h *Host) Abilities(env []string) (control.Abilities, error) {
	settings, err := config.Load(h.paths.ConfigFile)
	if err != nil {
		return control.Abilities{}, err
	}
	abilities := control.Abilities{Enforcement: control.Kernel}
	if err := h.NoGate(); err != nil {
		abilities.Enforcement, abilities.Reason = control.Cooperative, err.Error()
	}
	for _, name := range profile.Names(settings.Profiles) {
		view, err := profile.Describe(settings, name, env)
		if err != nil {
			view.Problem = err.Error()
		}
		abilities.Profiles = append(abilities.Profiles, view)
	}
	return abilities, nil
}

// applyProfile rewrites an order so that it starts its profile. If baton's own binary is to do that, it returns
// what to tell that binary. [Launcher.Start] writes this to a file, and adds the file's name to the arguments.
func (l *Launcher) applyProfile(o *order) (*profile.Launch, error) {
	p, err := l.host.FindProfile(o.Profile)
	if err != nil {
		return nil, err
	}
	p = p.WithCommand(o.Args)
	for _, entry := range append(slices.Clip(p.Env), p.KeyEnv) {
		name, _, _ := strings.Cut(entry, "=")
		o.letIn = append(o.letIn, name)
	}
	o.Env = slices.Concat(o.Env, p.Env)
	can := o.Sandbox.Can()
	if can.Remote {
		o.Args, err = plainCommand(p, *o)
		return nil, err
	}

	command := p.Command
	if p.Base == "" && o.Task != "" {
		command = p.Headless
	}
	if _, err := p.Locate(command, o.Env, o.Sandbox.Root); err != nil {
		return nil, err
	}
	launch := &profile.Launch{
		Profile: p, Sandbox: l.sandbox, Agent: o.Agent.Name, Mode: o.Agent.Mode, AllowShell: o.Agent.AllowShell,
		Task: o.Task, Dir: l.AgentDir(o.Agent.Name), Isolated: can.Guests,
	}
	launch.Draft = o.Draft != nil
	if launch.Draft && o.Draft.Place().Cooperative != nil && !can.Guests {
		launch.Checkout = o.Sandbox.Root
	}
	if !launch.Draft {
		profile.MakeWay(p, o.Sandbox.Root)
	}
	if o.Resume && o.Task == "" {
		launch.Session, launch.Unprompted = o.Agent.Session, o.Unprompted
	}
	// Its hooks will run the binary that it is started from.
	o.Args = []string{l.binary(), wire.AgentArg}
	if can.Guests {
		o.Args[0], o.needs, launch.Dir = guestBaton, command, wire.GuestAgentDir
	}
	return launch, nil
}

// plainCommand returns a profile's command for a container. It refuses a profile with hooks, since a container has no baton to run them.
func plainCommand(p profile.Profile, o order) ([]string, error) {
	if p.Base != "" {
		return nil, wire.Refused.Withf("the profile %s needs baton inside the sandbox, and a %s container has none: "+
			"run the agent there with `-- CMD` and `baton give`, connect it with `baton mcp`, or use the provider %s",
			p.Name, o.Sandbox.Provider, backend.ForGuests())
	}
	return p.PlainCommand(o.Task)
}

// writeLaunch writes a launch to a file, since a task can be longer than an argument may be. It returns the path as the agent sees it.
func (l *Launcher) writeLaunch(launch profile.Launch) (file string, _ error) {
	data, err := json.Marshal(launch)
	if err != nil {
		return "", err
	}
	name, dir := "launch-"+rand.Text(), l.AgentDir(launch.Agent)
	if err := l.makeDir(dir); err != nil {
		return "", err
	}
	return filepath.Join(launch.Dir, name), os.WriteFile(filepath.Join(dir, name), data, 0o600)
}
