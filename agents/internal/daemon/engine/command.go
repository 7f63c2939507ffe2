package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/relay"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
	"github.com/baton/baton/sandbox/workspace"
)

// The variables that tell a program where and as whom it runs. They inform; a
// caller's identity comes from its keeper.
const (
	envSandbox = "BATON_SANDBOX"
	envAgent   = "BATON_AGENT"
	envPane    = "BATON_PANE"
)

// guestBaton is where bubblewrap shows baton.
const guestBaton = wire.GuestHome + "/bin/baton"

// imageShell stands for the best shell that a container has.
const imageShell = "$SHELL"

var (
	// notInherited are a caller's variables that the sandbox or baton sets anew.
	notInherited = []string{"PWD", "OLDPWD", "TMPDIR", envSandbox, envAgent}
	// neverLetIn lead to the operator's supervisor.
	neverLetIn = []string{config.HomeVariable, "BATON_KEEPER", "HOME"}
	// harmless are let into every isolated sandbox, and hostWays where the programs are this host's.
	harmless = []string{"TERM", "COLORTERM", "NO_COLOR", "TZ"}
	hostWays = []string{"PATH", "SHELL", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "BATON_PROMPT_WAIT"}
)

// An order is a command, and what decides how it is run.
type order struct {
	sandbox.Command
	as ledger.Agent // zero for the operator
	// letIn names variables that an isolated command gets besides the settings'.
	letIn []string
	// terminal means that its streams are its client's terminal.
	terminal bool
	// needs is the program that the command will go on to run, if that is another.
	needs []string
}

// commandLocked asks the provider what a keeper has to run, and fills in who.ReadOnly.
func (e *Engine) commandLocked(ctx context.Context, b *box, who *ledger.Program, o order) (spec keeper.Spec, err error) {
	if len(o.Args) == 0 {
		return spec, wire.Invalid.With("no program is named: put one after --")
	}
	o.Env = environ.Without(o.Env, notInherited...)
	var host sandbox.HostCommand
	if b.Provider.Isolated() {
		who.ReadOnly = !who.Gated && o.as.Mode == workspace.ReadOnly && !o.as.NoGate
		spec.Contained, spec.Relayed = !b.Provider.Remote(), b.Provider.Remote() || o.terminal
		host, err = e.isolatedLocked(ctx, b, *who, o)
	} else {
		host, err = e.onHostLocked(ctx, b, *who, o)
	}
	spec.Args, spec.Env, spec.Dir, spec.Timeout, spec.Umask = host.Args, host.Env, host.Dir, o.Timeout, originOf(ctx).Umask
	if who.Gated {
		spec.Gate = b.Root
	}
	return spec, b.explain(err)
}

func (b *box) identity(who ledger.Program) []string {
	env := []string{envSandbox + "=" + b.Name}
	if who.Agent != "" {
		env = append(env, envAgent+"="+who.Agent)
	}
	if who.Pane != "" {
		env = append(env, envPane+"="+who.Pane, "TERM=xterm-256color", "COLORTERM=truecolor")
	}
	return env
}

func hostCommand(ctx context.Context, sb sandbox.Sandbox, cmd sandbox.Command) (sandbox.HostCommand, error) {
	commander, ok := sb.(sandbox.HostCommander)
	if !ok {
		return sandbox.HostCommand{}, errors.New("its provider cannot run commands under a keeper")
	}
	return commander.HostCommand(ctx, cmd)
}

func (e *Engine) onHostLocked(ctx context.Context, b *box, who ledger.Program, o order) (sandbox.HostCommand, error) {
	b.lastEnv = slices.Clone(o.Env)
	o.Env = append(o.Env, b.identity(who)...)
	if home := e.opts.Paths.Home; home != "" { // The caller's may be relative.
		o.Env = append(o.Env, config.HomeVariable+"="+home)
	}
	host, err := hostCommand(ctx, b.live.sandbox, o.Command)
	if errors.Is(err, sandbox.ErrHostCommands) {
		err = e.refuseLocked(b, who.Agent, who.Command, "host commands are off", wire.Refused.With(fmt.Sprintf(
			"%s serves files only, because its commands would run on this host with no isolation: to accept that, run `baton allow %[1]s --unsafe-allow-host-commands`", b.Name)))
	}
	return host, err
}

func (e *Engine) isolatedLocked(ctx context.Context, b *box, who ledger.Program, o order) (sandbox.HostCommand, error) {
	settings, err := config.Load(e.opts.Paths.ConfigFile)
	if err = cmp.Or(err, b.live.problem); err != nil {
		return sandbox.HostCommand{}, err
	}
	if originOf(ctx).Guest == nil { // The command that notifies runs on the host.
		b.lastEnv = slices.Clone(o.Env)
	}
	allowed := settings.Providers[string(b.Provider)]
	patterns := slices.Concat(harmless, allowed.Env, o.letIn)
	if !b.Provider.Remote() {
		patterns = append(patterns, hostWays...)
	}
	o.Env = append(environ.Only(environ.Without(o.Env, neverLetIn...), patterns...), b.identity(who)...)
	// A gate begins closed. Where there is none, nothing of an agent's may outlast its command.
	o.ReadOnly, o.EndSurvivors = who.Gated || who.ReadOnly, who.Agent != ""
	if who.Pane != "" {
		o.PTY = &sandbox.Size{}
	}
	if !b.Provider.Remote() {
		return e.containedLocked(ctx, b, who, o, allowed)
	}
	if o.Env = append([]string{"LANG=C.UTF-8"}, o.Env...); o.Args[0] == imageShell {
		o.Args = append([]string{"sh", "-c", `command -v bash >/dev/null && exec bash "$@"; exec sh "$@"`, "sh"}, o.Args[1:]...)
	}
	return relay.Command(e.opts.Executable, e.site(b.Sandbox), b.ProviderID, b.Name, o.Command)
}

// containedLocked gives each agent a view of its own: its socket, its home and its profile's files.
func (e *Engine) containedLocked(ctx context.Context, b *box, who ledger.Program, o order, allowed config.Provider) (host sandbox.HostCommand, err error) {
	site := e.site(b.Sandbox)
	if site.Mounts, err = e.mountsLocked(b, who, allowed); err != nil {
		return host, err
	}
	provider, err := site.Open()
	if err != nil {
		return host, err
	}
	sb, err := provider.Connect(ctx, b.ProviderID)
	if err != nil {
		return host, err
	}
	search := cmp.Or(backend.Getenv(o.Env, "PATH"), "/usr/local/bin:/usr/bin:/bin")
	o.Env = append(o.Env, config.HomeVariable+"="+wire.GuestHome, "PATH="+path.Dir(guestBaton)+":"+search)

	check := o.Command
	if len(o.needs) > 0 {
		check.Args = o.needs
	}
	if _, err := hostCommand(ctx, sb, check); errors.Is(err, exec.ErrNotFound) && strings.Contains(err.Error(), "cannot see") {
		return host, fmt.Errorf("%w: let it in with read = [\"…\"] under [providers.bwrap] in config.toml", err)
	} else if err != nil {
		return host, err
	}
	if o.Args = keeper.Announced(o.Args); o.terminal { // A terminal of its own gives it job control.
		return relay.Command(e.opts.Executable, site, b.ProviderID, b.Name, o.Command)
	}
	return hostCommand(ctx, sb, o.Command)
}

func (e *Engine) mountsLocked(b *box, who ledger.Program, allowed config.Provider) ([]bwrap.Mount, error) {
	agent := who.Agent
	sockets, err := e.listenLocked(b, agent)
	if err != nil {
		return nil, err
	}
	baton := bwrap.Mount{Host: e.binaryLocked(b), At: guestBaton}
	if baton.Host == e.keptBinary() { // With its folder, the next supervisor's binary shows there too.
		baton = bwrap.Mount{Host: filepath.Dir(baton.Host), At: path.Dir(guestBaton)}
	}
	// No name begins with a dot. Inside the agent's folder, a link could take its place.
	home := filepath.Join(e.agentsDir(b), ".home-"+cmp.Or(agent, control.Operator))
	own := []bwrap.Mount{{Host: home, At: b.Home, Writable: true}}
	if agent != "" {
		own = append(own, bwrap.Mount{Host: filepath.Join(e.agentsDir(b), agent), At: wire.GuestAgentDir, Writable: true})
	}
	for _, m := range own {
		if err := os.MkdirAll(m.Host, 0o700); err != nil {
			return nil, err
		}
	}
	mounts := append([]bwrap.Mount{{Host: sockets, At: config.PathsIn(wire.GuestHome).SocketDir()}, baton}, own...)
	var readOnly []string
	if who.ReadOnly { // It has no gate that could close on a part of what is let in.
		readOnly = gate.GitFolders(b.Root)
	}
	for i, dir := range slices.Concat(allowed.Read, allowed.Write) {
		dir = backend.InHome(dir, b.Home)
		mounts = append(mounts, bwrap.Mount{Host: dir, Writable: i >= len(allowed.Read) && !gate.Overlaps(dir, readOnly)})
	}
	return mounts, nil
}
