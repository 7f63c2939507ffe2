package agents

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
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
