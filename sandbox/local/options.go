package local

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Options configures a [Provider]. The zero value serves files in temporary
// folders and runs nothing.
type Options struct {
	// RootDir is the host folder seen as /workspace. By default each Create makes
	// a temporary one.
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

func (o Options) withDefaults() (Options, error) {
	if o.DefaultTTL < 0 {
		return o, fmt.Errorf("DefaultTTL is %v: it must be positive", o.DefaultTTL)
	}
	if o.DefaultTTL == 0 {
		o.DefaultTTL = 5 * time.Minute
	}
	if o.DefaultCwd == "" {
		o.DefaultCwd = sandbox.WorkspaceDir
	}
	if o.Shell == "" {
		o.Shell = config.UserShell()
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.GenerateID == nil {
		o.GenerateID = func() string { return strings.ToLower(rand.Text()[:12]) }
	}

	var err error
	if o.RootDir != "" {
		if o.RootDir, err = filepath.Abs(o.RootDir); err != nil {
			return o, err
		}
	}
	if o.RootsDir != "" {
		if o.RootsDir, err = filepath.Abs(o.RootsDir); err != nil {
			return o, err
		}
	}
	switch {
	case o.StateDir != "":
		o.StateDir, err = filepath.Abs(o.StateDir)
	case o.RootDir != "":
		o.StateDir = filepath.Join(o.RootDir, hostfs.PrivateDir, "sandboxes", "local")
	default:
		var paths config.Paths
		paths, err = config.FindPaths()
		o.StateDir = filepath.Join(paths.StateDir, "sandboxes", "local")
	}
	return o, err
}

// makeStateDir keeps state that lies in the root out of git's sight, without
// touching the user's ignore files.
func (o Options) makeStateDir() error {
	if err := os.MkdirAll(o.StateDir, 0o700); err != nil {
		return err
	}
	if _, inRoot := hostfs.Under(o.RootDir, o.StateDir); o.RootDir == "" || !inRoot {
		return nil
	}
	return os.WriteFile(filepath.Join(o.StateDir, ".gitignore"), []byte("*\n"), 0o600)
}
