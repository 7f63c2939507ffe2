package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// reportingPhases returns opts with an observer that also tells the workbench of member's phases.
func reportingPhases(member *workspace.Agent, opts lifecycle.MiddlewareOptions) lifecycle.MiddlewareOptions {
	observe := opts.Observe
	reported := []lifecycle.Phase{lifecycle.PhaseStart, lifecycle.PhaseBind, lifecycle.PhaseRun} // The workspace knows the others itself.
	opts.Observe = func(ctx context.Context, event lifecycle.Event) {
		if event.Err == nil && slices.Contains(reported, event.Phase) {
			member.Report(ctx, workspace.StepPhase, string(event.Phase))
		}
		if observe != nil {
			observe(ctx, event)
		}
	}
	return opts
}

// reportTool tells the workbench of a tool call of member's, which call carries out.
func reportTool(ctx context.Context, member *workspace.Agent, name string, arguments json.RawMessage, call func() toolResult) toolResult {
	done := member.Report(ctx, workspace.StepTool, name+": "+gist(arguments))
	var shown error
	defer func() { done(shown) }() // The call ends there even if the tool panics.
	result := call()
	if result.failed() {
		shown = fmt.Errorf("%s%w", failurePrefix, result.err)
	}
	return result
}

// gist returns the argument that says most about a tool call, and so leaves out a file's content.
func gist(arguments json.RawMessage) string {
	var known struct{ Command, Path string }
	_ = json.Unmarshal(arguments, &known) // Any other arguments are shown as they are.
	return cmp.Or(known.Command, known.Path, string(arguments))
}
