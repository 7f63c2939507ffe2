package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// An Agent is a model with tools and conversations of its own. It is safe for
// concurrent use.
type Agent struct {
	config        Config
	member        *workspace.Agent
	offload       *offloader
	middleware    *lifecycle.Middleware
	conversations conversations
	// shared is set at the first attachment and never cleared, so that a detached
	// agent does not fall back to the host.
	shared atomic.Bool
}

// New checks a config and returns its agent, attached to the Workspace if it has one.
func New(config Config) (*Agent, error) {
	if problem := config.problem(); problem != "" {
		return nil, fmt.Errorf("%w: agent %q: %s", ErrConfig, config.Name, problem)
	}
	offload, err := newOffloader(config.Offload)
	if err != nil {
		return nil, fmt.Errorf("%w: agent %q: %w", ErrConfig, config.Name, err)
	}
	config.Tools, config.MaxSteps = slices.Clone(config.Tools), cmp.Or(config.MaxSteps, defaultMaxSteps)
	if config.Draft != nil {
		config.Draft = new(*config.Draft)
	}
	if config.Temperature != nil {
		config.Temperature = new(*config.Temperature)
	}
	manager := config.Manager
	switch {
	case config.hasFolder():
		manager, err = folderManager(config.WorkspaceRoot, config.UnsafeAllowHostCommands)
	case manager == nil:
		manager, err = lifecycle.NewManager(lifecycle.ManagerOptions{})
	}
	if err != nil {
		return nil, err
	}
	a := &Agent{config: config, member: workspace.NewAgent(config.Name), offload: offload}
	a.middleware = lifecycle.NewMiddleware(manager, agentFiles, reportingPhases(a.member, config.Lifecycle))
	if config.Workspace != nil {
		if err := a.Attach(context.Background(), config.Workspace, config.Mode); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// folderManager gives each call a sandbox in place on a host folder.
func folderManager(dir string, allowCommands bool) (*lifecycle.Manager, error) {
	provider, err := local.New(local.Options{RootDir: cmp.Or(dir, "."), UnsafeAllowHostCommands: allowCommands})
	if err != nil {
		return nil, err
	}
	return lifecycle.NewManager(lifecycle.ManagerOptions{Provider: existingFolder{provider}})
}

// existingFolder refuses a missing root, which the local provider would make: here it is more likely mistyped.
type existingFolder struct{ *local.Provider }

func (p existingFolder) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := p.Probe(ctx); err != nil {
		return nil, err
	}
	return p.Provider.Create(ctx, spec)
}

// Name returns the agent's name.
func (a *Agent) Name() string { return a.config.Name }

// Attach attaches the agent to a shared workspace, or changes its mode there. From
// then on its sandbox tools act on that workspace, and its host tools are blocked.
// If it cannot have the draft that its config asks for, it is left detached.
func (a *Agent) Attach(ctx context.Context, w *workspace.Workspace, mode workspace.Mode) error {
	if w == nil {
		return fmt.Errorf("%w %q: the workspace is nil", workspace.ErrAttach, a.Name())
	}
	if conflict := a.config.conflictWithWorkspace(); conflict != "" {
		return fmt.Errorf("%w %q: %s", workspace.ErrAttach, a.Name(), conflict)
	}
	err := w.Attach(a.outlivingTurn(ctx), a.member, mode)
	if !errors.Is(err, workspace.ErrAttach) {
		a.shared.Store(true)
	}
	if err != nil || a.config.Draft == nil {
		return err
	}
	if _, err := w.Draft(ctx, a.member, *a.config.Draft); err != nil {
		return errors.Join(err, a.Detach(context.WithoutCancel(ctx)))
	}
	return nil
}

// Detach ends the agent's turn or wait. Its tool calls are cancelled until it is
// attached again, and its host tools stay blocked. Detaching again does nothing.
func (a *Agent) Detach(ctx context.Context) error {
	if w, _, _ := a.member.Workspace(); w != nil {
		return w.Detach(a.outlivingTurn(ctx), a.member)
	}
	return nil
}

// outlivingTurn strips the cancellation from ctx if the caller is one of the agent's own tools. Ending the
// turn cancels that tool's context, and the wait for the hand-over would report this as a failure.
func (a *Agent) outlivingTurn(ctx context.Context) context.Context {
	for in, _ := ctx.Value(invocationKey{}).(*invocation); in != nil; in = in.outer {
		if in.Agent == a {
			return context.WithoutCancel(ctx)
		}
	}
	return ctx
}

// Settings is how an agent is set up now.
type Settings struct {
	// Backend is nil if the agent has none, or gets one for each call.
	Backend     sandbox.Sandbox
	SandboxMode SandboxMode
	SyncPolicy  SyncPolicy
	// Workspace and Mode are set while it is attached.
	Workspace *workspace.Workspace
	Mode      workspace.Mode
	// Draft is the agent's draft, if it has one. Use it to land or discard work that an invocation has left there.
	Draft *workspace.Draft
	// Tools is what the model is offered.
	Tools []string
}

// Settings returns the agent's present settings.
func (a *Agent) Settings() (s Settings) {
	switch c := a.config; {
	case a.isShared():
		s.Backend, s.SandboxMode, s.SyncPolicy = a.member.Sandbox(), SandboxProvided, SyncOnFlush
		s.Workspace, s.Mode, _ = a.member.Workspace()
		s.Draft = a.member.Draft()
	case c.hasFolder():
		s.SandboxMode = SandboxLocalDev
	case c.Backend != nil:
		s.Backend, s.SandboxMode = c.Backend, SandboxProvided
	case c.Manager != nil:
		s.SandboxMode, s.SyncPolicy = SandboxProvided, SyncPerCall
	}
	for _, spec := range a.offered(toolMode(s.Mode, s.Draft)) {
		s.Tools = append(s.Tools, spec.Name)
	}
	return s
}

// isShared reports whether the agent has ever been attached. It asks the member too, since Attach sets shared only afterwards.
func (a *Agent) isShared() bool {
	w, _, _ := a.member.Workspace()
	return w != nil || a.shared.Load()
}

func (a *Agent) toolset() toolset {
	if a.isShared() || a.config.hasOwnSandbox() {
		return newToolset(a.offload, agentTools(), a.config.Tools)
	}
	return newToolset(a.offload, nil, a.config.Tools)
}

func (a *Agent) blocks(tool string) bool { return isHostTool(tool) && a.isShared() }

func (a *Agent) offered(mode workspace.Mode) []ToolSpec {
	return slices.DeleteFunc(a.toolset().offered(mode), func(spec ToolSpec) bool { return a.blocks(spec.Name) })
}
