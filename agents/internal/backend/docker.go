package backend

import (
	"cmp"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
)

var dockerDriver = driver{
	complete: func(s *Setup, wanted config.Provider, env []string) error {
		s.Image = cmp.Or(wanted.Image, docker.DefaultImage)
		s.Endpoint = docker.FindEndpoint(func(name string) string { return environ.Get(env, name) })
		return nil
	},
	open: func(s Site) (sandbox.Provider, error) {
		return docker.New(docker.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			Endpoint: s.Endpoint, HostEnv: s.HostEnv, Image: s.Image, Report: report,
		})
	},
	place: func(s Setup) string {
		if s.Endpoint.Context != "" {
			return s.Endpoint.Host + " (context " + s.Endpoint.Context + ")"
		}
		return s.Endpoint.Host
	},
}
