package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// A Tool is something that a model can call. It runs on the host, and reaches the
// agent's sandbox through [RunCommand] and [Files].
type Tool struct {
	ToolSpec
	// Run carries out a call. Its error is told to the model, after any result, and does not end the invocation.
	Run func(ctx context.Context, arguments json.RawMessage) (string, error)

	err error // from NewTool, for New to report
}

// NewTool returns a tool whose arguments are the fields of a struct, which are
// checked before run is called. A field is required unless its json tag has
// omitempty, and a jsonschema tag describes it.
func NewTool[Args any](name, description string, run func(ctx context.Context, args Args) (string, error)) Tool {
	tool := Tool{ToolSpec: ToolSpec{Name: name, Description: description}}
	schema, err := jsonschema.For[Args](nil)
	if err == nil && schema.Type != "object" {
		err = errors.New("its arguments must be a struct")
	}
	var resolved *jsonschema.Resolved
	if err == nil {
		// Chat APIs want properties listed, even if there are none.
		if schema.Properties == nil {
			schema.Properties = map[string]*jsonschema.Schema{}
		}
		resolved, err = schema.Resolve(nil)
	}
	if err == nil {
		tool.Parameters, err = json.Marshal(schema)
	}
	tool.err = err
	tool.Run = func(ctx context.Context, arguments json.RawMessage) (string, error) {
		if tool.err != nil {
			return "", tool.err
		}
		if len(bytes.TrimSpace(arguments)) == 0 {
			arguments = []byte("{}")
		}
		var fields map[string]any
		var args Args
		err := json.Unmarshal(arguments, &fields)
		if err == nil {
			// Models write null for what they mean to leave out.
			maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
			err = resolved.Validate(fields)
		}
		if err == nil {
			err = json.Unmarshal(arguments, &args)
		}
		if err != nil {
			return "", fmt.Errorf("the arguments do not fit the schema of %s: %w", name, err)
		}
		return run(ctx, args)
	}
	return tool
}

// Files returns the sandbox of the agent whose tool was given ctx. Its calls obey
// the agent's mode and turn. For a detached agent the error is workspace.ErrDetached.
func Files(ctx context.Context) (*lifecycle.FS, error) {
	in, ok := ctx.Value(invocationKey{}).(*invocation)
	if !ok {
		return nil, lifecycle.ErrNoSandbox
	}
	if err := in.outdated(); err != nil {
		return nil, err
	}
	// The proxy would otherwise find the sandbox of an agent whose tool invoked this one.
	if !in.sandboxed {
		return nil, lifecycle.ErrNoSandbox
	}
	return agentFiles, nil
}

// RunCommand runs a command in the sandbox of the agent whose tool was given ctx.
func RunCommand(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	files, err := Files(ctx)
	if err != nil {
		return sandbox.Result{}, err
	}
	return files.Execute(ctx, cmd)
}

// A toolset is every tool that a call can name, whatever the agent's mode. It is the sandbox that refuses what a mode forbids.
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

// call runs a tool by its name, and offloads a result that is too large.
func (t toolset) call(ctx context.Context, name string, arguments json.RawMessage) toolResult {
	var text string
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
	result := toolResult{text: text}
	if err != nil {
		result = failure(text, err)
	}
	if name != retrievalTool {
		result.text = t.offload.apply(ctx, result.text)
	}
	return result
}

func cancelled(cause error) error { return fmt.Errorf("the call was cancelled: %w", cause) }

// A toolResult is how a tool call went.
type toolResult struct {
	// text is for the model. It ends with err, if the call failed.
	text string
	err  error
}

func (r toolResult) failed() bool { return r.err != nil }

const failurePrefix = "Error: "

// failure is the result of a call that failed. output is what the tool had to say before that.
func failure(output string, err error) toolResult {
	if output != "" {
		output += "\n"
	}
	return toolResult{text: output + failurePrefix + err.Error(), err: err}
}
