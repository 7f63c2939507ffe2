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

// A Toolbox is an agent's sandbox tools and offloading, for a caller that has no
// [Model], such as an MCP server. It is safe for concurrent use.
type Toolbox struct {
	tools   []Tool
	offload *offloader
}

// NewToolbox returns the tools that act on sb. With a nil policy nothing is offloaded.
//
// It is sb that enforces a mode and the turn lock: for a shared workspace, give it
// [workspace.Agent.Sandbox].
func NewToolbox(sb sandbox.Sandbox, policy *OffloadPolicy) (*Toolbox, error) {
	if sb == nil {
		return nil, errors.New("a Toolbox needs a sandbox")
	}
	offload, err := newOffloader(policy)
	if err != nil {
		return nil, err
	}
	manager, err := lifecycle.NewManager(lifecycle.ManagerOptions{})
	if err != nil {
		return nil, err
	}
	return newToolbox(offload, sandboxTools(reachRequest(manager, lifecycle.Request{Sandbox: sb})), nil), nil
}

func newToolbox(offload *offloader, builtins, custom []Tool) *Toolbox {
	var retrieval []Tool
	if offload != nil {
		retrieval = []Tool{offload.retrieval}
	}
	return &Toolbox{tools: slices.Concat(builtins, retrieval, custom), offload: offload}
}

// Tools lists what to offer an agent in this mode, with read_result if results are offloaded.
func (t *Toolbox) Tools(mode workspace.Mode) (specs []ToolSpec) {
	for _, tool := range t.tools {
		name := workspace.Tool(tool.Name)
		if !slices.Contains(workspace.ReadWrite.Tools(), name) || slices.Contains(mode.Tools(), name) {
			specs = append(specs, ToolSpec{Name: tool.Name, Description: tool.Description, Parameters: slices.Clone(tool.Parameters)})
		}
	}
	return specs
}

// Call runs a tool, and returns the text for the model, offloaded if it is large.
// A failure is explained at the end of that text. A command's non-zero exit is not one.
func (t *Toolbox) Call(ctx context.Context, name string, arguments json.RawMessage) (text string, failed bool) {
	var err error
	switch i := slices.IndexFunc(t.tools, func(tool Tool) bool { return tool.Name == name }); {
	case ctx.Err() != nil:
		err = cancelled(context.Cause(ctx))
	case i < 0:
		err = fmt.Errorf("there is no tool named %q", name)
	default:
		text, err = t.tools[i].Run(ctx, arguments)
	}
	if err != nil {
		text = failure(text, err)
	}
	if name != retrievalTool {
		text = t.offload.apply(ctx, text)
	}
	return text, err != nil
}

func cancelled(cause error) error { return fmt.Errorf("the call was cancelled: %w", cause) }

// failure keeps what a tool had to say before it failed.
func failure(result string, err error) string {
	if result != "" {
		result += "\n"
	}
	return result + "Error: " + err.Error()
}
