package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

var _ sandbox.HostCommander = (*box)(nil)

func (b *box) HostCommand(ctx context.Context, cmd sandbox.Command) (sandbox.HostCommand, error) {
	if !b.opts.UnsafeAllowHostCommands {
		return sandbox.HostCommand{}, fmt.Errorf("%w: the local provider isolates nothing; set UnsafeAllowHostCommands to run them anyway", sandbox.ErrHostCommands)
	}
	if (len(cmd.Args) == 0) == (cmd.Script == "") {
		return sandbox.HostCommand{}, errors.New("a command needs either Args or Script")
	}
	args := cmd.Args
	if cmd.Script != "" {
		args = []string{b.opts.Shell, "-c", cmd.Script}
	}
	dir, err := b.HostDir(ctx, cmp.Or(cmd.Dir, b.opts.DefaultCwd))
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	if err := hostfs.EnsureTemp(b.record.Temp); err != nil {
		return sandbox.HostCommand{}, hostfs.Unavailable(err)
	}

	var inherited []string
	if !b.opts.NoInheritEnv {
		inherited = os.Environ()
	}
	env := slices.Concat(inherited, []string{"PWD=" + dir, "TMPDIR=" + b.record.Temp}, b.opts.Env, cmd.Env)
	return sandbox.HostCommand{Args: args, Env: (&exec.Cmd{Env: env}).Environ(), Dir: dir}, nil
}

func (b *box) Start(ctx context.Context, cmd sandbox.Command) (sandbox.Process, error) {
	host, err := b.HostCommand(ctx, cmd)
	if err != nil {
		return nil, err
	}
	program, err := host.LookPath()
	if err != nil {
		return nil, err
	}
	release, err := b.usage.hold()
	if err != nil {
		return nil, err
	}
	running, err := start(&exec.Cmd{Path: program, Args: host.Args, Env: host.Env, Dir: host.Dir}, cmd)
	if err != nil {
		release()
		return nil, err
	}

	group := running.cmd.Process.Pid
	forget, err := b.usage.recordGroup(group, group)
	if err == nil {
		err = b.usage.use() // A Kill may have come just before the record.
	}
	if err != nil {
		killGroup(group)
		running.supervise(ctx, 0, release)
		return nil, err
	}
	go running.supervise(ctx, cmd.Timeout, func() {
		b.usage.recordSurvivors(group)
		forget()
		release()
	})
	return running, nil
}
