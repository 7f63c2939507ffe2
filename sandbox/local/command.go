package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
	"github.com/baton/baton/sandbox/internal/registry"
)

type box struct {
	*registry.Entry
	*hostfs.FS
	opts Options
}

var _ sandbox.HostCommander = (*box)(nil)

func (b *box) HostCommand(ctx context.Context, cmd sandbox.Command) (sandbox.HostCommand, error) {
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
	dir, err := b.HostDir(ctx, cmp.Or(cmd.Dir, b.opts.DefaultCwd))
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
