package bwrap

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
	"github.com/baton/baton/sandbox/internal/registry"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

type box struct {
	*registry.Entry
	*hostfs.FS
	provider *Provider
}

var (
	_ sandbox.HostCommander = (*box)(nil)
	_ viewfs.Host           = (*box)(nil)
)

func (b *box) HostFiles() *hostfs.FS { return b.FS }

// namespaces includes a new session, without which a command could type into the
// terminal that it was started from.
func namespaces(network sandbox.Network) []string {
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--cap-drop", "ALL", "--new-session", "--die-with-parent",
	}
	if network == sandbox.NetworkNone {
		args = append(args, "--unshare-net")
	}
	return args
}

func (b *box) HostCommand(ctx context.Context, cmd sandbox.Command) (sandbox.HostCommand, error) {
	dir, err := b.HostDir(ctx, cmp.Or(cmd.Dir, "."))
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	return b.command(cmd, dir, viewfs.Stage{Root: b.Root})
}

func (b *box) DraftCommand(ctx context.Context, cmd sandbox.Command, stage viewfs.Stage) (sandbox.HostCommand, error) {
	dir, err := stage.HostDir(ctx, stage.Root, cmp.Or(cmd.Dir, "."))
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	return b.command(cmd, dir, stage)
}

// command returns the bubblewrap command that runs cmd in hostDir. stage is what it sees as the workspace: a draft, or with no FS the
// workspace itself.
func (b *box) command(cmd sandbox.Command, hostDir string, stage viewfs.Stage) (sandbox.HostCommand, error) {
	none := sandbox.HostCommand{}
	program, err := b.provider.program()
	if err != nil {
		return none, err
	}
	args, err := hostproc.Args(cmd, "/bin/sh")
	if err != nil {
		return none, err
	}
	dir, err := b.workingDir(stage.Root, hostDir)
	if err != nil {
		return none, err
	}
	if err := hostfs.EnsureTemp(b.Temp); err != nil {
		return none, hostfs.Unavailable(err)
	}
	seen, err := b.view(stage, cmd.ReadOnly)
	if err != nil {
		return none, err
	}
	opts := b.provider.opts
	env := (&exec.Cmd{Env: slices.Concat([]string{"PATH=" + defaultPath, "HOME=" + opts.Home}, opts.Env, cmd.Env)}).Environ()
	if err := seen.findProgram(args[0], env, dir); err != nil {
		return none, err
	}
	if cmd.PTY != nil { // Only a session's leader can make a terminal its own.
		args = append([]string{"/usr/bin/setsid", "--ctty", "--wait", "--"}, args...)
	}
	// bubblewrap itself runs on the host, with the environment that it passes on. The
	// loader's variables are no secrets, and could name a library in the workspace.
	var loader []string
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "LD_") {
			loader = append(loader, "--setenv", name, value)
		}
		return strings.HasPrefix(name, "LD_")
	})
	args = slices.Concat([]string{program}, namespaces(b.Record.Network), seen.args(), loader, []string{"--chdir", dir, "--"}, args)
	return sandbox.HostCommand{Args: args, Env: env, Dir: "/", Contained: true}, nil
}

// workingDir returns a folder's path as commands see it.
func (b *box) workingDir(root, onHost string) (string, error) {
	for at, area := range map[string]string{sandbox.WorkspaceDir: root, sandbox.TempDir: b.Temp} {
		if rel, inside := hostfs.Under(area, onHost); inside {
			return path.Join(at, rel), nil
		}
	}
	return "", fmt.Errorf("run in %s: %w", onHost, sandbox.ErrOutside)
}

func (b *box) Start(ctx context.Context, cmd sandbox.Command) (sandbox.Process, error) {
	host, err := b.HostCommand(ctx, cmd)
	if err != nil {
		return nil, err
	}
	return b.Run(ctx, host, cmd)
}
