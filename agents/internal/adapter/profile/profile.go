// Package profile knows how each agent is launched, and how it signals turns.
//
// Its code runs in three kinds of process. The supervisor finds a [Profile], and reads an agent's state with [Observe]
// and [ReadInput]. [Main] runs in the agent's pane: it prepares an agent CLI and becomes it, or is itself the agent, as
// for builtin and acp. [Hook] is run by the CLI at each of its events, and signals the supervisor.
//
// All that is special to one agent is in its definition, in the file of its name.
package profile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// TaskWord is replaced by the task in a Headless command.
const TaskWord = "{task}"

// A Profile is a base and the user's settings for it.
type Profile struct {
	Name string
	Base Base
	// Command is a program and its first arguments. It is empty for baton's own agent. Headless is as in [config.Profile].
	Command, Headless wire.Words
	// Env is added to the caller's, and is never stored.
	Env []string `json:"-"`
	Endpoint
}

// Names lists the built-in profiles, and then the user's.
func Names(own map[string]config.Profile) (names []string) {
	for _, def := range builtIn {
		names = append(names, string(def.name))
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Find returns a profile by name, with the user's own settings applied. With an error, it returns what is known.
func Find(name string, own map[string]config.Profile) (Profile, error) {
	settings, isOwn := own[name]
	def := definitionOf(baseOf(name, settings))
	p := Profile{Base: def.name, Command: strings.Fields(def.program)}
	switch {
	case p.Base != "":
	case !isOwn && strings.EqualFold(name, string(acpBase.name)):
		return p, errors.New(`acp is only a base: add a profile to config.toml, with base = "acp" and your agent's command`)
	case !isOwn:
		return p, fmt.Errorf("there is no profile %.60q: use %s, or add your own to config.toml", name, strings.Join(Names(own), ", "))
	case settings.Base != "":
		return p, fmt.Errorf("profile %.60q has the base %.60q: use %s or %s", name, settings.Base, strings.Join(Names(nil), ", "), acpBase.name)
	}
	p.Name, p.Headless, p.Endpoint = name, settings.Headless, endpointOf(settings)
	if len(settings.Command) > 0 {
		p.Command = settings.Command
	}
	p.Command, p.Env = slices.Concat(p.Command, settings.Args), envEntries(settings.Env)

	switch {
	case def.usesEndpoint && p.lacks() != "":
		return p, fmt.Errorf("profile %q has no endpoint: set %s under [profiles.%[1]s] in config.toml", name, p.lacks())
	case def == &acpBase && len(settings.Command) == 0:
		return p, fmt.Errorf(`profile %q has no command: set one under [profiles.%[1]s] in config.toml, such as ["gemini", "--acp"]`, name)
	case p.Base == "" && len(settings.Command)+len(p.Headless) == 0:
		return p, fmt.Errorf("profile %q has nothing to run: set base, command or headless under [profiles.%[1]s] in config.toml", name)
	case len(p.Headless) > 0 && (p.Base != "" || !slices.Contains(p.Headless, TaskWord)):
		return p, fmt.Errorf("profile %q: headless is for a profile with no base, and needs the word %q", name, TaskWord)
	}
	return p, nil
}

// baseOf returns a profile's base, for which its name may stand. A user's plain command must keep working when a later
// release gives its name to a built-in profile, so such a name stands for the base only if the profile has no command.
func baseOf(name string, settings config.Profile) Base {
	base := Base(strings.ToLower(cmp.Or(settings.Base, name)))
	inFirstRelease := slices.Contains([]Base{claude.name, codex.name, gemini.name, opencode.name, builtin.name}, base)
	if settings.Base != "" || inFirstRelease {
		return base
	}
	hasCommand := len(settings.Command)+len(settings.Headless) > 0
	if hasCommand || base == acpBase.name {
		return ""
	}
	return base
}

// WithCommand returns the profile with more arguments, if words begin with a flag,
// and otherwise with another program.
func (p Profile) WithCommand(words []string) Profile {
	switch {
	case len(words) == 0:
	case strings.HasPrefix(words[0], "-"):
		p.Command = slices.Concat(p.Command, words)
	default:
		p.Command = words
	}
	return p
}

// PlainCommand returns what a profile with no base runs: for a task, or else in a pane.
func (p Profile) PlainCommand(task string) ([]string, error) {
	args, setting := slices.Clone(p.Command), "command"
	if task != "" {
		args, setting = slices.Clone(p.Headless), "headless"
		for i, word := range args {
			if word == TaskWord {
				args[i] = task
			}
		}
	}
	if len(args) == 0 {
		return nil, fmt.Errorf("profile %q cannot run that way: set %s under [profiles.%[1]s] in config.toml", p.Name, setting)
	}
	return args, nil
}

// Launch is one start of an agent. The supervisor writes it to a file for [Main].
type Launch struct {
	Profile        Profile
	Sandbox, Agent string
	Mode           workspace.Mode
	// AllowShell gives a read-only agent its shell. The gate is then closed for good.
	AllowShell bool
	// Draft means that the agent works in one, where even a read-only agent has all its tools.
	Draft bool
	// Checkout is the workspace's own folder, if the draft is at another path.
	Checkout string
	// Session is the conversation to resume, if any.
	Session string
	// Unprompted means that this conversation has had no prompt, so it is no fault if the CLI has not saved it.
	Unprompted bool
	// Task is a prompt on which the agent runs headless. A writer then holds the turn throughout.
	Task string
	// Dir is a private folder of this agent's, outside the workspace, that lasts
	// until the sandbox is removed. Several launches may use it at once.
	Dir string
	// Isolated means that it has pids and a /dev/shm of its own.
	Isolated bool
}

// Describe finds a profile by its name, in upper or lower case. The error is a mistake in
// the name or the settings. A program that the PATH in env lacks is only the result's Problem.
func Describe(settings config.Settings, name string, env []string) (control.Profile, error) {
	names := Names(settings.Profiles)
	alike := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if alike >= 0 && !slices.Contains(names, name) {
		name = names[alike]
	}
	p, err := Find(name, settings.Profiles)
	view := control.Profile{Name: name, Base: string(p.Base), Title: definitionOf(Base(name)).title}
	if err != nil {
		return view, err
	}
	if definitionOf(p.Base).usesEndpoint {
		if _, err := p.open("unused"); err != nil {
			return view, fmt.Errorf("the url of profile %q: %w", name, err)
		}
	}
	command := p.Command
	if len(command) == 0 {
		command = p.Headless
	}
	if view.Path, err = p.Locate(command, env, "/"); err != nil {
		view.Problem = err.Error()
	}
	return view, nil
}

// Locate finds the program of command as a keeper in dir would. The path is empty for an agent that has no program.
func (p Profile) Locate(command, env []string, dir string) (path string, err error) {
	def := definitionOf(p.Base)
	if def.usesEndpoint {
		return "", nil
	}
	if len(command) == 0 {
		return "", fmt.Errorf("profile %q cannot run that way: a pane needs its command, and a task its headless, in config.toml", p.Name)
	}
	path, err = sandbox.HostCommand{Args: command, Env: slices.Concat(env, p.Env), Dir: dir}.LookPath()
	if errors.Is(err, exec.ErrNotFound) && def.install != "" && command[0] == def.program {
		return "", fmt.Errorf("%s is not installed, or not in PATH: get it with `%s`", command[0], def.install)
	}
	return path, err
}
