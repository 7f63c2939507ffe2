package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	toolStatus  = "status"
	toolEndTurn = "end_turn"
)

func describe(tool control.Tool) *mcp.Tool {
	runs := tool.Name == string(workspace.ToolExecute)
	return &mcp.Tool{
		Name: tool.Name, Description: tool.Description, InputSchema: tool.Parameters,
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: !tool.Writes, DestructiveHint: new(tool.Writes), IdempotentHint: !runs, OpenWorldHint: new(runs),
		},
	}
}

func instructions(sandbox, agent string, tools []control.Tool) string {
	mode, advice := workspace.ReadOnly, "You can read the workspace at any time, but cannot change it or run commands."
	if slices.ContainsFunc(tools, func(tool control.Tool) bool { return tool.Writes }) {
		mode, advice = workspace.ReadWrite, "Reading never waits. Your first write_file or execute waits for the turn, and keeps it. "+
			"If the wait runs out, call again: your place in line is kept. Files may have changed since you read them before your turn. "+
			"Call end_turn as soon as your changes are complete, since the others cannot write until then."
	}
	return fmt.Sprintf("You are the agent %q, attached %s to the baton sandbox %q. Several agents share its workspace, and only "+
		"the one that has the turn may write. %s The operator can change your mode; status says what it is now.",
		agent, mode, sandbox, advice)
}

func (s *server) status(ctx context.Context) (control.ToolResult, error) {
	sb, err := s.client.Show(ctx, s.sandbox)
	if err != nil {
		return control.ToolResult{}, err
	}
	you, others := "detached", []string(nil)
	for _, agent := range sb.Agents {
		if agent.Name == s.agent {
			you = string(agent.Mode)
		} else {
			others = append(others, fmt.Sprintf("%s (%s)", agent.Name, agent.Mode))
		}
	}
	turn := "Nobody has the turn."
	if t := sb.Turn; t != nil && t.Holder == s.agent {
		turn = fmt.Sprintf("You have turn %d.", t.Number)
	} else if t != nil {
		turn = fmt.Sprintf("%s has had turn %d for %v.", t.Holder, t.Number, time.Since(t.Since).Round(time.Second))
	}
	if place := slices.Index(sb.Queue, s.agent); place >= 0 {
		turn += fmt.Sprintf(" You are number %d in line.", place+1)
	}
	line, agents := cmp.Or(strings.Join(sb.Queue, ", "), "nobody"), cmp.Or(strings.Join(others, ", "), "none")
	const form = "You are %s, %s, in the sandbox %s, which is %s.\n%s\nIn line: %s.\nOther agents: %s."
	return control.ToolResult{Text: fmt.Sprintf(form, s.agent, you, sb.Name, sb.State, turn, line, agents)}, nil
}
