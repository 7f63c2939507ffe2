package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// ToolboxOptions configures a [Toolbox].
type ToolboxOptions struct {
	// Run, if set, runs the commands of the execute tool instead of [sandbox.Run]. It
	// is called only in the agent's turn, which is not handed over until it returns.
	Run func(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error)
	// Suspendable lets the turn be suspended or handed over while Run runs. The
	// workspace's Suspend and Release hooks must then pause and await its commands.
	Suspendable bool
	// Offload keeps large results out of the answers, and adds read_result.
	Offload *OffloadPolicy
}

// A Toolbox is the sandbox tools of one attachment, for a caller that has no
// [Model], such as an MCP server. It is safe for concurrent use.
type Toolbox struct {
	member      *workspace.Agent
	set         toolset
	suspendable bool
}

// NewToolbox returns the tools that act as member, wherever that is attached.
func NewToolbox(member *workspace.Agent, opts ToolboxOptions) (*Toolbox, error) {
	if member == nil {
		return nil, errors.New("a Toolbox needs an agent: make one with workspace.NewAgent")
	}
	offload, err := newOffloader(opts.Offload)
	if err != nil {
		return nil, err
	}
	manager, err := lifecycle.NewManager(lifecycle.ManagerOptions{})
	if err != nil {
		return nil, err
	}
	tools := sandboxTools(reachRequest(manager, lifecycle.Request{Sandbox: member.Sandbox()}), opts.Run)
	return &Toolbox{member: member, set: newToolset(offload, tools, nil), suspendable: opts.Suspendable && opts.Run != nil}, nil
}

// Tools lists what the agent's present mode allows. A detached agent has none.
func (t *Toolbox) Tools() []ToolSpec {
	_, mode, err := t.member.Workspace()
	if err != nil {
		return nil
	}
	return t.set.offered(toolMode(mode, t.member.Draft()))
}

// Call runs a tool, and returns the text for the model. A failure is explained at
// the end of that text; a command's non-zero exit is not one.
//
// execute and write_file run inside turn, which must be the agent's, and Call does not release it.
// If turn is nil they wait for a turn of their own. Other tools ignore turn.
//
// An agent with a draft has all the tools, on that. Make its calls inside [workspace.Agent.Do], with a nil
// turn, so that they begin with a catch-up and land together. Outside one, each call that writes lands by itself.
func (t *Toolbox) Call(ctx context.Context, turn *workspace.Turn, name string, arguments json.RawMessage) (text string, failed bool) {
	if _, _, err := t.member.Workspace(); err != nil {
		return failure("", cancelled(err)).text, true
	}
	var result toolResult
	if name == string(workspace.ToolExecute) { // The workspace reports a command by itself.
		result = t.call(ctx, turn, name, arguments)
	} else {
		result = reportTool(ctx, t.member, name, arguments, func() toolResult { return t.call(ctx, turn, name, arguments) })
	}
	return result.text, result.failed()
}

func (t *Toolbox) call(ctx context.Context, turn *workspace.Turn, name string, arguments json.RawMessage) (result toolResult) {
	if !mutates(name) || ctx.Err() != nil {
		return t.set.call(ctx, name, arguments)
	}
	later := t.suspendable && turn != nil && name == string(workspace.ToolExecute)
	err := t.inTurn(ctx, turn, func(ctx context.Context, _ sandbox.Sandbox) error {
		if !later {
			result = t.set.call(ctx, name, arguments)
		}
		return nil
	})
	if err != nil {
		return failure(result.text, err)
	}
	if later {
		ctx, cancel := turn.Bind(ctx)
		defer cancel()
		return t.set.call(ctx, name, arguments)
	}
	return result
}

func (t *Toolbox) inTurn(ctx context.Context, turn *workspace.Turn, change func(context.Context, sandbox.Sandbox) error) (err error) {
	if turn == nil && t.member.Draft() != nil {
		return t.member.Do(ctx, func(ctx context.Context) error { return change(ctx, t.member.Sandbox()) })
	}
	if turn == nil {
		if turn, err = t.member.Acquire(ctx); err != nil {
			return err
		}
		defer turn.Release()
	}
	if !t.owns(turn) && turn.Err() == nil {
		return fmt.Errorf("%w: the turn is not that of %q: give the agent's own, or none", workspace.ErrMutationDenied, t.member.Name())
	}
	return turn.Mutate(ctx, change)
}

// owns reports whether turn is the agent's. It looks in the agent's workspace, since names are unique only there.
func (t *Toolbox) owns(turn *workspace.Turn) bool {
	w, _, err := t.member.Workspace()
	if err != nil || turn.Info().Agent != t.member.Name() {
		return false
	}
	state := w.State()
	if draft := t.member.Draft(); draft != nil {
		state = draft.State()
	}
	return turn == state.Holder || turn == state.Suspended || slices.Contains(state.Queue, turn)
}
