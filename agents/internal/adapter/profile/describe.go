package profile

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/openai"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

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
		if _, err := openai.New(openai.Options{BaseURL: p.URL, Model: p.Model}); err != nil {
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
