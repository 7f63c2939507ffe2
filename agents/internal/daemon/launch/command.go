package launch

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/relay"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/mountns"
)

// The variables that tell a program where and as whom it runs. They inform; a
// caller's identity comes from its keeper.
const (
	EnvSandbox = "BATON_SANDBOX"
	EnvAgent   = "BATON_AGENT"
	EnvPane    = "BATON_PANE"
	EnvPort    = "BATON_PORT"
)

// ImageShell is the program's name that stands for the best shell that a container has.
const ImageShell = "$SHELL"

// guestBaton is where a guest sees baton.
const guestBaton = wire.GuestHome + "/bin/baton"

var (
	// notInherited are a caller's variables that the sandbox or baton sets anew.
	notInherited = []string{"PWD", "OLDPWD", "TMPDIR", EnvSandbox, EnvAgent, EnvPort, config.FolderVariable}
	// neverLetIn lead to the operator's supervisor.
	neverLetIn = []string{config.HomeVariable, "BATON_KEEPER", "HOME"}
	// harmless are let into every isolated sandbox, and hostWays where the programs are this host's.
	harmless = []string{"TERM", "COLORTERM", "NO_COLOR", "TZ"}
	hostWays = []string{"PATH", "SHELL", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "BATON_PROMPT_WAIT"}
)

// An order is a request, with what its profile adds.
type order struct {
	Request
	// letIn names variables that an isolated command gets besides those of the settings.
	letIn []string
	// needs is the program that the command will go on to run, if that is another.
	needs []string
	// neverWrites is the plan's ReadOnly.
	neverWrites bool
}

func (o order) identity() []string {
	env := []string{EnvSandbox + "=" + o.Sandbox.Name}
	if o.Agent.Name != "" {
		folder := o.Sandbox.Root
		if o.Sandbox.Can().Isolated {
			folder = sandbox.WorkspaceDir
		}
		env = append(env, EnvAgent+"="+o.Agent.Name, config.FolderVariable+"="+folder)
	}
	if o.Port != 0 {
		env = append(env, EnvPort+"="+strconv.Itoa(o.Port))
	}
	if o.Pane != "" {
		env = append(env, EnvPane+"="+o.Pane, "TERM=xterm-256color", "COLORTERM=truecolor")
	}
	return env
}

// relayedGuest reports whether a guest gets a terminal of its own, and so job control. The relay that makes
// that finds the workspace by its path, where a cooperative draft is not.
func (o order) relayedGuest() bool {
	return o.Terminal && (o.Draft == nil || o.Draft.Place().Cooperative == nil)
}

// hostCommand returns the process of this host that runs an order, or stands for it.
func (l *Launcher) hostCommand(ctx context.Context, o order) (sandbox.HostCommand, error) {
	can := o.Sandbox.Can()
	o.Env = environ.Without(o.Env, notInherited...)
	if !o.FromGuest { // The command that notifies runs on the host.
		l.lastEnv.Store(new(slices.Clone(o.Env)))
	}
	if !can.Isolated {
		o.Env = append(o.Env, o.identity()...)
		if home := l.host.paths.Home; home != "" { // The caller's may be relative.
			o.Env = append(o.Env, config.HomeVariable+"="+home)
		}
		return o.askProvider(ctx, o.Handle, o.Command)
	}

	settings, err := config.Load(l.host.paths.ConfigFile)
	if err != nil {
		return sandbox.HostCommand{}, err
	}
	allowed := settings.Providers[string(o.Sandbox.Provider)]
	patterns := slices.Concat(harmless, allowed.Env, o.letIn)
	if can.Guests {
		patterns = append(patterns, hostWays...)
	}
	o.Env = append(environ.Only(environ.Without(o.Env, neverLetIn...), patterns...), o.identity()...)
	// A gate begins closed. Where there is none, nothing of an agent's may outlast its command.
	o.ReadOnly, o.EndSurvivors = o.Gated || o.neverWrites, o.Agent.Name != ""
	if o.Pane != "" {
		o.PTY = &sandbox.Size{}
	}
	if can.Guests {
		return l.guestCommand(ctx, o, allowed)
	}
	o.Env = append([]string{"LANG=C.UTF-8"}, o.Env...)
	if o.Args[0] == ImageShell {
		o.Args = append([]string{"sh", "-c", `command -v bash >/dev/null && exec bash "$@"; exec sh "$@"`, "sh"}, o.Args[1:]...)
	}
	return l.relayed(l.site(o), o)
}

func (l *Launcher) site(o order) backend.Site {
	return provision.Provisioner{Paths: l.host.paths}.Site(o.Sandbox)
}

func (l *Launcher) relayed(site backend.Site, o order) (sandbox.HostCommand, error) {
	return relay.Command(l.host.executable, site, o.Sandbox.ProviderID, o.Sandbox.Name, o.Command)
}

func (o order) askProvider(ctx context.Context, sb sandbox.Sandbox, cmd sandbox.Command) (sandbox.HostCommand, error) {
	if o.Draft != nil {
		return o.Draft.HostCommand(ctx, sb, cmd)
	}
	commander, ok := sb.(sandbox.HostCommander)
	if !ok {
		return sandbox.HostCommand{}, errors.New("its provider cannot run commands under a keeper")
	}
	return commander.HostCommand(ctx, cmd)
}

// guestCommand gives each agent a view of its own: its socket, its home and its profile's files.
func (l *Launcher) guestCommand(ctx context.Context, o order, allowed config.Provider) (none sandbox.HostCommand, err error) {
	site := l.site(o)
	if site.Mounts, err = l.mounts(o, allowed); err != nil {
		return none, err
	}
	provider, err := site.Open()
	if err != nil {
		return none, err
	}
	sb, err := provider.Connect(ctx, o.Sandbox.ProviderID)
	if err != nil {
		return none, err
	}
	search := cmp.Or(environ.Get(o.Env, "PATH"), "/usr/local/bin:/usr/bin:/bin")
	o.Env = append(o.Env, config.HomeVariable+"="+wire.GuestHome, "PATH="+path.Dir(guestBaton)+":"+search)

	// The command itself is wrapped, so the provider would not notice a program that is missing.
	check := o.Command
	if len(o.needs) > 0 {
		check.Args = o.needs
	}
	if _, err := o.askProvider(ctx, sb, check); err != nil {
		return none, o.Sandbox.AdviseUnseen(err)
	}
	o.Args = keeper.Announced(o.Args)
	if o.relayedGuest() {
		return l.relayed(site, o)
	}
	return o.askProvider(ctx, sb, o.Command)
}

func (l *Launcher) mounts(o order, allowed config.Provider) ([]backend.Mount, error) {
	agent, stored := o.Agent.Name, o.Sandbox
	sockets, err := l.Listen(agent)
	if err != nil {
		return nil, err
	}
	baton := backend.Mount{Host: l.binary(), At: guestBaton}
	if baton.Host == l.host.keptBinary() { // With its folder, the next supervisor's binary shows there too.
		baton = backend.Mount{Host: filepath.Dir(baton.Host), At: path.Dir(guestBaton)}
	}
	// No agent's name begins with a dot. Inside the agent's own folder, a link could take the home's place.
	own := []backend.Mount{{Host: l.AgentDir(".home-" + cmp.Or(agent, control.Operator)), At: stored.Home, Writable: true}}
	if agent != "" {
		own = append(own, backend.Mount{Host: l.AgentDir(agent), At: wire.GuestAgentDir, Writable: true})
	}
	for _, m := range own {
		if err := l.makeDir(m.Host); err != nil {
			return nil, err
		}
	}
	mounts := append([]backend.Mount{{Host: sockets, At: config.PathsIn(wire.GuestHome).SocketDir()}, baton}, own...)
	var protected []string
	if o.neverWrites { // It has no gate, so a writable folder from the settings must not give it the git folders.
		protected = mountns.GitFolders(stored.Root)
	}
	for i, dir := range slices.Concat(allowed.Read, allowed.Write) {
		dir = backend.InHome(dir, stored.Home)
		writable := i >= len(allowed.Read) && !gate.Overlaps(dir, protected)
		mounts = append(mounts, backend.Mount{Host: dir, Writable: writable})
	}
	return mounts, nil
}
