package registry

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Options configures a [Registry]. Package local says what each means.
type Options struct {
	// Provider is its name, for messages and for the default StateDir.
	Provider                    string
	RootDir, RootsDir, StateDir string
	AllowReadOnlyMount          bool
	DefaultTTL                  time.Duration
	Now                         func() time.Time
	GenerateID                  func() string
	// Isolated keeps the state out of RootDir, where commands could change it.
	Isolated bool
	// Mirrored means that a made root holds the provider's own record of the files.
	Mirrored bool
	// Shelf is a folder in StateDir to use instead.
	Shelf string
}

func (o Options) withDefaults() (Options, error) {
	if o.DefaultTTL < 0 {
		return o, fmt.Errorf("DefaultTTL is %v: it must be positive", o.DefaultTTL)
	}
	o.DefaultTTL = cmp.Or(o.DefaultTTL, 5*time.Minute)
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.GenerateID == nil {
		o.GenerateID = func() string { return strings.ToLower(rand.Text()[:12]) }
	}

	var err error
	for _, dir := range []*string{&o.RootDir, &o.RootsDir, &o.StateDir} {
		if *dir == "" {
			continue
		}
		if *dir, err = filepath.Abs(*dir); err != nil {
			return o, err
		}
	}
	switch {
	case o.StateDir != "":
	case o.RootDir != "" && !o.Isolated:
		o.StateDir = filepath.Join(o.RootDir, hostfs.PrivateDir, "sandboxes", o.Provider)
	default:
		var paths config.Paths
		paths, err = config.FindPaths()
		o.StateDir = filepath.Join(paths.StateDir, "sandboxes", o.Provider)
	}
	o.StateDir = filepath.Join(o.StateDir, o.Shelf)
	if err == nil && o.Isolated && o.RootDir != "" && hostfs.Contains(o.RootDir, o.StateDir) {
		err = fmt.Errorf("%s holds baton's own state, %s, which commands could then change: name a narrower folder", o.RootDir, o.StateDir)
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

// CheckSpec refuses what no provider can honour.
func CheckSpec(spec sandbox.Spec) error {
	switch limits := spec.Resources; {
	case spec.Network != "" && spec.Network != sandbox.NetworkFull && spec.Network != sandbox.NetworkNone:
		return fmt.Errorf("network policy %q: %w: use %s or %s", spec.Network, sandbox.ErrUnsupported, sandbox.NetworkFull, sandbox.NetworkNone)
	case limits.MemoryBytes < 0 || !(limits.CPUs >= 0) || math.IsInf(limits.CPUs, 0):
		return fmt.Errorf("the limits are %d bytes and %v CPUs: use positive numbers", limits.MemoryBytes, limits.CPUs)
	}
	return nil
}
