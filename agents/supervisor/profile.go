package supervisor

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/config"
)

// FindProfile describes a profile as a supervisor would, and needs none. The error is
// a mistake in the name or the settings. A program that the PATH in env lacks is
// only the profile's Problem.
func FindProfile(settings config.Settings, name string, env []string) (control.Profile, error) {
	return profile.Describe(settings, name, env)
}
