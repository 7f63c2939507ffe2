package local

import (
	"time"
)

// Options configures a [Provider]. The zero value serves files in temporary
// folders and runs nothing.
type Options struct {
	// RootDir is the host folder seen as /workspace, by all of the provider's sandboxes. Create
	// makes it if it is missing. By default each Create makes a temporary one.
	RootDir string
	// AllowReadOnlyMount accepts a RootDir that is mounted read-only for now, as it is
	// behind an agent's gate. StateDir must then be elsewhere.
	AllowReadOnlyMount bool
	// RootsDir is where temporary roots are made. The default is the system's temporary
	// folder, which a reboot may empty.
	RootsDir string
	// DefaultCwd is for commands that name no Dir. The default is /workspace.
	DefaultCwd string
	// DefaultTTL is the idle lifetime when Create gives none. The default is five minutes.
	DefaultTTL time.Duration

	// UnsafeAllowHostCommands lets commands run. They run on this host, and can
	// reach whatever the user can.
	UnsafeAllowHostCommands bool
	// NoInheritEnv keeps this process's environment from commands.
	NoInheritEnv bool
	// Env holds NAME=value entries for every command. A command's own win.
	Env []string
	// Shell runs a Command's Script. The default is $SHELL, or else /bin/sh.
	Shell string

	// StateDir holds the registry. The default is .baton/sandboxes/local under
	// RootDir, hidden from git, or with no RootDir a folder in the user's state.
	StateDir string

	// Now replaces the clock that idle time is measured on.
	Now func() time.Time
	// GenerateID replaces random ids. An id must be usable as a file name.
	GenerateID func() string
}
