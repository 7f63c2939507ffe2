package backend

import (
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

var localDriver = driver{
	open: func(s Site) (sandbox.Provider, error) {
		return local.New(local.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			UnsafeAllowHostCommands: s.HostCommands, NoInheritEnv: true,
		})
	},
}

// Host is the setup whose commands are plain processes of this host. It also serves any host folder as files.
func Host() Setup { return Setup{Provider: "local"} }
