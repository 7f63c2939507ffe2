package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/openai"
	"github.com/baton/baton/config"
)

// DescribeProfile finds a profile by its name, in any case. The error is a mistake in
// the name or the settings. A program that the PATH in env lacks is only its Problem.
func DescribeProfile(settings config.Settings, name string, env []string) (control.Profile, error) {
	names := profile.Names(settings.Profiles)
	alike := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if alike >= 0 && !slices.Contains(names, name) {
		name = names[alike]
	}
	p, err := profile.Find(name, settings.Profiles)
	view := control.Profile{Name: name, Base: string(p.Base)}
	if err != nil {
		return view, err
	}
	if p.Base == profile.Builtin {
		if _, err := openai.New(openai.Options{BaseURL: p.URL, Model: p.Model}); err != nil {
			return view, fmt.Errorf("the url of profile %q: %w", name, err)
		}
	}
	command := p.Command
	if len(command) == 0 {
		command = p.Headless
	}
	if view.Path, err = locate(p, command, env, "/"); err != nil {
		view.Problem = err.Error()
	}
	return view, nil
}
