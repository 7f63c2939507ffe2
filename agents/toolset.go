package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox/workspace"
)

// A toolset is all that a call can name. The sandbox refuses what a mode forbids.
type toolset struct {
	tools   []Tool
	offload *offloader
}

func newToolset(offload *offloader, builtins, custom []Tool) toolset {
	var retrieval []Tool
	if offload != nil {
		retrieval = []Tool{offload.retrieval}
	}
	return toolset{tools: slices.Concat(builtins, retrieval, custom), offload: offload}
}

// mutates reports whether name is a sandbox tool that only a writer has.
func mutates(name string) bool {
	tool := workspace.Tool(name)
	return slices.Contains(workspace.ReadWrite.Tools(), tool) && !slices.Contains(workspace.ReadOnly.Tools(), tool)
}

func (t toolset) offered(mode workspace.Mode) (specs []ToolSpec) {
	for _, tool := range t.tools {
		if mode != workspace.ReadOnly || !mutates(tool.Name) {
			specs = append(specs, ToolSpec{Name: tool.Name, Description: tool.Description, Parameters: slices.Clone(tool.Parameters)})
		}
	}
	return specs
}

// call returns the text for the model, which ends with the failure if there is one.
func (t toolset) call(ctx context.Context, name string, arguments json.RawMessage) (text string, failed bool) {
	var err error
	switch i := slices.IndexFunc(t.tools, func(tool Tool) bool { return tool.Name == name }); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case i < 0:
		err = fmt.Errorf("there is no tool named %q: use one that is offered", name)
	default:
		text, err = t.tools[i].Run(context.WithValue(ctx, offloadingKey{}, t.offload != nil), arguments)
	}
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		err = cancelled(context.Cause(ctx))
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
