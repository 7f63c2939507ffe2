// Package bwrap provides sandboxes that bubblewrap isolates, on Linux and with no daemon.
//
// Each command gets namespaces of its own, in which it sees the workspace, the sandbox's
// /tmp, the system's folders read-only, and [Options.Mounts]. It sees no other process,
// and whatever it starts ends with it.
package bwrap

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/registry"
)

// Options configures a [Provider]. With the zero value each sandbox gets a temporary folder.
type Options struct {
	// RootDir is the host folder seen as /workspace, and is made if it is missing. By default
	// each Create makes one in RootsDir, or else in the system's temporary folder.
	RootDir, RootsDir string
	// StateDir holds the registry. The default is a folder in the user's state.
	StateDir string
	// DefaultTTL is the idle lifetime when Create gives none. The default is five minutes.
	DefaultTTL time.Duration

	// Program is bubblewrap. The default is bwrap in PATH.
	Program string
	// Mounts are more of this host for commands to see.
	Mounts []Mount
	// Hide are host folders that commands never see, like StateDir. They are covered where a
	// read-only folder holds them, and a writable one that holds them is refused.
	Hide []string
	// Home is where commands find their home folder, which is empty unless a Mount
	// fills it. The default is the path of the user's own.
	Home string
	// Env holds NAME=value entries for every command. Nothing is inherited.
	Env []string

	// Now replaces the clock that idle time is measured on.
	Now func() time.Time
	// GenerateID replaces random ids. An id must be usable as a file name.
	GenerateID func() string
}

// A Mount lets a host file or folder in. One that is missing is left out.
type Mount struct {
	Host string
	// At is its path inside. The default is Host.
	At       string
	Writable bool
}

// Provider makes bubblewrap sandboxes. Providers with the same StateDir see the same
// sandboxes, in any process.
type Provider struct {
	opts     Options
	registry *registry.Registry
}

var (
	_ sandbox.Provider   = (*Provider)(nil)
	_ sandbox.RootKeeper = (*Provider)(nil)
)

// New returns a provider. It runs nothing, and makes no files.
func New(opts Options) (*Provider, error) {
	live, err := registry.New(registry.Options{
		Provider: "bwrap", Isolated: true, RootDir: opts.RootDir, RootsDir: opts.RootsDir, StateDir: opts.StateDir,
		DefaultTTL: opts.DefaultTTL, Now: opts.Now, GenerateID: opts.GenerateID,
	})
	if err != nil {
		return nil, err
	}
	own, _ := os.UserHomeDir()
	opts.Program, opts.Home = cmp.Or(opts.Program, "bwrap"), cmp.Or(opts.Home, own, "/home/user")
	opts.Hide = append([]string{live.Options().StateDir}, opts.Hide...)
	return &Provider{opts: opts, registry: live}, nil
}

// Capabilities reports all but resource limits, which need a cgroup that a user may not have.
func (*Provider) Capabilities() sandbox.Capabilities {
	return sandbox.Capabilities{Isolated: true, NetworkNone: true, BindingKey: true, ReadOnly: true}
}

// Probe checks RootDir, and runs a command in an empty sandbox.
func (p *Provider) Probe(ctx context.Context) error {
	if err := p.registry.Probe(ctx); err != nil {
		return err
	}
	program, err := p.program()
	if err != nil {
		return err
	}
	args := append(namespaces(sandbox.NetworkNone), systemView().args()...)
	said, err := exec.CommandContext(ctx, program, append(args, "/bin/sh", "-c", ":")...).CombinedOutput()
	if err != nil && ctx.Err() == nil {
		return sandbox.Unavailablef("bubblewrap cannot make a sandbox here (%s): allow unprivileged user namespaces, "+
			"in the sysctl user.max_user_namespaces or, on Ubuntu, with an AppArmor profile for the program that runs it; "+
			"or use the docker provider",
			cmp.Or(string(bytes.TrimSpace(said)), err.Error()))
	}
	return ctx.Err()
}

func (p *Provider) program() (string, error) {
	if runtime.GOOS != "linux" {
		return "", sandbox.Unavailablef("bubblewrap needs Linux: use the docker provider")
	}
	program, err := exec.LookPath(p.opts.Program)
	if err != nil {
		return "", sandbox.Unavailablef("%s is not installed: install the package bubblewrap", p.opts.Program)
	}
	return program, nil
}

// Create registers a new sandbox, or returns the live one that has the binding key.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := p.registry.MakeRootDir(); err != nil {
		return nil, err
	}
	if err := p.admit(ctx, spec); err != nil {
		return nil, err
	}
	return p.handle(p.registry.Create(ctx, spec))
}

// Reopen makes a sandbox live again on the root that it had.
func (p *Provider) Reopen(ctx context.Context, id string, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := p.admit(ctx, spec); err != nil {
		return nil, err
	}
	return p.handle(p.registry.Reopen(ctx, id, spec))
}

func (p *Provider) admit(ctx context.Context, spec sandbox.Spec) error {
	if err := registry.CheckSpec(spec); err != nil {
		return err
	}
	if spec.Resources != (sandbox.Resources{}) {
		return fmt.Errorf("resource limits: %w: bubblewrap sets none: use the docker provider", sandbox.ErrUnsupported)
	}
	if root := p.registry.Options().RootDir; root != "" {
		if err := p.checkWritable(root); err != nil {
			return err
		}
	}
	return p.Probe(ctx)
}

// checkWritable refuses a folder in which a command could move a hidden one out from under its cover.
func (p *Provider) checkWritable(dir string) error {
	for _, hidden := range p.opts.Hide {
		if hostfs.Contains(dir, hidden) {
			return fmt.Errorf("%w: %s holds %s, which must stay out of the sandbox's reach: name a narrower folder",
				sandbox.ErrUnsupported, dir, hidden)
		}
	}
	return nil
}

// Connect finds a live sandbox in the registry.
func (p *Provider) Connect(ctx context.Context, id string) (sandbox.Sandbox, error) {
	return p.handle(p.registry.Connect(ctx, id))
}

// List returns the live sandboxes in the registry.
func (p *Provider) List(ctx context.Context) ([]sandbox.Info, error) { return p.registry.List(ctx) }

// Kill ends a sandbox's commands, whichever process started them.
func (p *Provider) Kill(ctx context.Context, id string) error { return p.registry.Kill(ctx, id) }

// RemoveRoot deletes the temporary root of a sandbox made with no RootDir.
func (p *Provider) RemoveRoot(ctx context.Context, id string) error {
	return p.registry.RemoveRoot(ctx, id)
}

func (p *Provider) handle(entry *registry.Entry, err error) (sandbox.Sandbox, error) {
	if err != nil {
		return nil, err
	}
	files := entry.Files()
	files.Mounted = true
	return &box{Entry: entry, FS: files, provider: p}, nil
}
