package backend

import (
	"path/filepath"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
)

// A Mount lets a file or folder of this host into a sandbox whose provider has Guests.
type Mount = bwrap.Mount

var bwrapDriver = driver{
	complete: func(s *Setup, _ config.Provider, env []string) error {
		s.Program, _ = sandbox.HostCommand{Args: []string{"bwrap"}, Env: env, Dir: "/"}.LookPath() // The provider says if it is missing.
		s.Home = filepath.Clean(environ.Get(env, "HOME"))
		if !filepath.IsAbs(s.Home) || s.Home == "/" {
			s.Home = "/home/user"
		}
		return nil
	},
	open: func(s Site) (sandbox.Provider, error) {
		return bwrap.New(bwrap.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			Program: s.Program, Home: s.Home, Mounts: s.Mounts, Hide: Private(s.Paths),
		})
	},
}
