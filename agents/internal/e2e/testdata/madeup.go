package backend

import (
	"cmp"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

// madeUpDriver runs commands on this host, and tells them the region that its settings name.
var madeUpDriver = driver{
	complete: func(s *Setup, wanted config.Provider, _ []string) error {
		s.Own = cmp.Or(wanted.Own["region"], "north")
		return nil
	},
	open: func(s Site) (sandbox.Provider, error) {
		return local.New(local.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			UnsafeAllowHostCommands: s.HostCommands, NoInheritEnv: true, Env: []string{"REGION=" + s.Own},
		})
	},
	place: func(s Setup) string { return "region " + s.Own },
}
