package engine

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// agentsDir holds what the profiles of a sandbox's agents write for themselves.
func (e *Engine) agentsDir(b *box) string {
	return filepath.Join(e.opts.Paths.StateDir, "agents", b.Name)
}

// findProfile reads the settings each time, so that an edit needs no restart.
func (e *Engine) findProfile(name string) (profile.Profile, error) {
	settings, err := config.Load(e.opts.Paths.ConfigFile)
	if err != nil {
		return profile.Profile{}, err
	}
	return profile.Find(name, settings.Profiles)
}

// locate finds a profile's program as its keeper would. The built-in agent has none.
func locate(p profile.Profile, command, env []string, dir string) (path string, err error) {
	if p.Base == profile.Builtin {
		return "", nil
	}
	if len(command) == 0 {
		return "", fmt.Errorf("profile %q cannot run that way: a pane needs its command, and a task its headless, in config.toml", p.Name)
	}
	path, err = sandbox.HostCommand{Args: command, Env: slices.Concat(env, p.Env), Dir: dir}.LookPath()
	if errors.Is(err, exec.ErrNotFound) && p.Install != "" && command[0] == string(p.Base) {
		return "", fmt.Errorf("%s is not installed, or not in PATH: get it with `%s`", command[0], p.Install)
	}
	return path, err
}

// Abilities runs none of the programs that it finds.
func (e *Engine) Abilities(env []string) (control.Abilities, error) {
	settings, err := config.Load(e.opts.Paths.ConfigFile)
	if err != nil {
		return control.Abilities{}, err
	}
	abilities := control.Abilities{Enforcement: control.Kernel}
	if err := e.noGate(); err != nil {
		abilities.Enforcement, abilities.Reason = control.Cooperative, err.Error()
	}
	for _, name := range profile.Names(settings.Profiles) {
		view, err := DescribeProfile(settings, name, env)
		if err != nil {
			view.Problem = err.Error()
		}
		abilities.Profiles = append(abilities.Profiles, view)
	}
	return abilities, nil
}

// checkShell keeps a read-only agent's shell behind a closed gate.
func (e *Engine) checkShell(b *box, a ledger.Agent) error {
	if enforcement, reason := e.enforcement(b, a); a.AllowShell && a.Mode == workspace.ReadOnly && enforcement != control.Kernel {
		return wire.Refused.With(fmt.Sprintf("with a shell, read-only %s could write, since %s: use --allow-shell=false", a.Name, reason))
	}
	return nil
}

// planAgent makes cmd start the profile, once writeLaunch has named the file.
func (e *Engine) planAgent(b *box, as ledger.Agent, stored ledger.Pane, cmd *order) (*profile.Launch, error) {
	p, err := e.findProfile(stored.Profile)
	if err != nil {
		return nil, err
	}
	p = p.WithCommand(stored.Args)
	command := p.Command
	if p.Base == "" && stored.Task != "" {
		command = p.Headless
	}
	for _, entry := range append(slices.Clip(p.Env), p.KeyEnv) {
		name, _, _ := strings.Cut(entry, "=")
		cmd.letIn = append(cmd.letIn, name)
	}
	cmd.Env = slices.Concat(cmd.Env, p.Env)
	if b.Provider.Remote() {
		cmd.Args, err = plainCommand(b, p, stored.Task)
		return nil, err
	}
	if _, err := locate(p, command, cmd.Env, b.Root); err != nil {
		return nil, err
	}
	launch := &profile.Launch{
		Profile: p, Sandbox: b.Name, Agent: as.Name, Mode: as.Mode, AllowShell: as.AllowShell,
		Session: as.Session, Task: stored.Task, Dir: filepath.Join(e.agentsDir(b), as.Name), Isolated: b.Provider.Isolated(),
	}
	// Its hooks will run the binary that it is started from.
	cmd.Args = []string{e.binaryLocked(b), wire.AgentArg}
	if launch.Isolated {
		cmd.Args[0], cmd.needs, launch.Dir = guestBaton, command, wire.GuestAgentDir
	}
	return launch, e.checkShell(b, as)
}

// plainCommand is for a container, which has no baton in it to run a profile's hooks.
func plainCommand(b *box, p profile.Profile, task string) ([]string, error) {
	if p.Base != "" {
		return nil, wire.Refused.With(fmt.Sprintf(
			"the profile %s needs baton inside the sandbox, and a %s container has none: run the agent there with `-- CMD` and `baton give`, connect it with `baton mcp`, or use the provider bwrap",
			p.Name, b.Provider))
	}
	return p.PlainCommand(task)
}

// writeLaunch uses a file, since a task can be longer than an argument may be.
func (e *Engine) writeLaunch(b *box, launch profile.Launch, spec *keeper.Spec, resume bool) error {
	if !resume || launch.Task != "" {
		launch.Session = ""
	}
	data, err := json.Marshal(launch)
	if err != nil {
		return err
	}
	name, dir := "launch-"+rand.Text(), filepath.Join(e.agentsDir(b), launch.Agent)
	spec.Args = append(spec.Args, filepath.Join(launch.Dir, name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), data, 0o600)
}
