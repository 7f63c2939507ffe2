// Package local provides sandboxes that are folders on this host.
//
// It isolates nothing. File calls are confined to the sandbox's folders, but a
// command runs as the user and can reach whatever the user can, so commands run
// only with [Options.UnsafeAllowHostCommands]. For code that you do not trust,
// use a provider whose capabilities say Isolated, or run the whole program in a
// container or virtual machine.
package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
	"github.com/baton/baton/sandbox/internal/registry"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

// Provider makes local sandboxes. Providers with the same StateDir see the same
// sandboxes, in any process.
type Provider struct {
	opts     Options
	registry *registry.Registry
}

var (
	_ sandbox.Provider   = (*Provider)(nil)
	_ sandbox.RootKeeper = (*Provider)(nil)
)

// New returns a provider. It touches no files.
func New(opts Options) (*Provider, error) {
	opts.DefaultCwd, opts.Shell = cmp.Or(opts.DefaultCwd, sandbox.WorkspaceDir), cmp.Or(opts.Shell, config.UserShell())
	live, err := registry.New(registry.Options{
		Provider: "local", RootDir: opts.RootDir, RootsDir: opts.RootsDir, StateDir: opts.StateDir,
		AllowReadOnlyMount: opts.AllowReadOnlyMount, DefaultTTL: opts.DefaultTTL, Now: opts.Now, GenerateID: opts.GenerateID,
	})
	if err != nil {
		return nil, err
	}
	return &Provider{opts: opts, registry: live}, nil
}

// Capabilities reports that the provider enforces nothing.
func (*Provider) Capabilities() sandbox.Capabilities { return sandbox.Capabilities{} }

// Probe checks that RootDir, if there is one, is a writable folder.
func (p *Provider) Probe(ctx context.Context) error { return p.registry.Probe(ctx) }

// Create registers a new sandbox. It ignores the binding key.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	if err := p.registry.MakeRootDir(); err != nil {
		return nil, err
	}
	return p.handle(p.registry.Create(ctx, sandbox.Spec{TTL: spec.TTL}))
}

// Reopen makes a sandbox live again on the root that it had.
func (p *Provider) Reopen(ctx context.Context, id string, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	return p.handle(p.registry.Reopen(ctx, id, sandbox.Spec{TTL: spec.TTL}))
}

func checkSpec(spec sandbox.Spec) error {
	switch {
	case spec.Network != "" && spec.Network != sandbox.NetworkFull:
		return fmt.Errorf("network policy %q: %w: local commands share the host's network", spec.Network, sandbox.ErrUnsupported)
	case spec.Resources != sandbox.Resources{}:
		return fmt.Errorf("resource limits: %w: local commands are ordinary host processes", sandbox.ErrUnsupported)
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

// RegistryFile returns the file that changes when a sandbox comes or goes.
func (p *Provider) RegistryFile() string { return p.registry.File() }

func (p *Provider) handle(entry *registry.Entry, err error) (sandbox.Sandbox, error) {
	if err != nil {
		return nil, err
	}
	return &box{Entry: entry, FS: entry.Files(), opts: p.opts}, nil
}

type box struct {
	*registry.Entry
	*hostfs.FS
	opts Options
}

var (
	_ sandbox.HostCommander = (*box)(nil)
	_ viewfs.Host           = (*box)(nil)
)

func (b *box) HostFiles() *hostfs.FS { return b.FS }

func (b *box) HostCommand(ctx context.Context, cmd sandbox.Command) (sandbox.HostCommand, error) {
	return b.command(cmd, func(dir string) (string, error) { return b.HostDir(ctx, dir) })
}

func (b *box) DraftCommand(ctx context.Context, cmd sandbox.Command, stage viewfs.Stage) (sandbox.HostCommand, error) {
	return b.command(cmd, func(dir string) (string, error) { return stage.HostDir(ctx, stage.Root, dir) })
}

func (b *box) command(cmd sandbox.Command, hostDir func(string) (string, error)) (sandbox.HostCommand, error) {
	if !b.opts.UnsafeAllowHostCommands {
		const why = "the local provider isolates nothing; set UnsafeAllowHostCommands to run them anyway"
		return sandbox.HostCommand{}, fmt.Errorf("%w: %s", sandbox.ErrHostCommands, why)
	}
	if cmd.ReadOnly {
		return sandbox.HostCommand{}, fmt.Errorf("a read-only command: %w: local commands are ordinary host processes", sandbox.ErrUnsupported)
	}
	args, err := hostproc.Args(cmd, b.opts.Shell)
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	dir, err := hostDir(cmp.Or(cmd.Dir, b.opts.DefaultCwd))
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	if err := hostfs.EnsureTemp(b.Temp); err != nil {
		return sandbox.HostCommand{}, hostfs.Unavailable(err)
	}

	var inherited []string
	if !b.opts.NoInheritEnv {
		inherited = os.Environ()
	}
	env := slices.Concat(inherited, []string{"PWD=" + dir, "TMPDIR=" + b.Temp}, b.opts.Env, cmd.Env)
	return sandbox.HostCommand{Args: args, Env: (&exec.Cmd{Env: env}).Environ(), Dir: dir}, nil
}

func (b *box) Start(ctx context.Context, cmd sandbox.Command) (sandbox.Process, error) {
	host, err := b.HostCommand(ctx, cmd)
	if err != nil {
		return nil, err
	}
	return b.Run(ctx, host, cmd)
}
