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
	"github.com/baton/baton/agents/internal/adapter/profile"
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

// endTurnHelp describes end_turn, which for an agent with a draft ends a piece of work.
func endTurnHelp(agent control.Agent) string {
	switch {
	case agent.Draft == nil:
		return "Ends your turn, or gives up your place in line. Call it as soon as your changes are complete."
	case agent.Mode == workspace.ReadOnly:
		return "Ends this piece of work. Your next call finds the workspace as it is then, without anything that you changed."
	case agent.Land == control.LandReview:
		return "Hands the changes in your draft to the user for review. Call it when they are complete."
	}
	return "Lands the changes in your draft: merges them into the shared workspace, and says how that went. Call it when they are " +
		"complete. If it reports a conflict or a failed check, nothing has landed: mend that, and call it again."
}

func instructions(sandbox string, agent control.Agent, tools []control.Tool) string {
	if agent.Draft != nil {
		return fmt.Sprintf("You are the agent %q, attached %s to the baton sandbox %q. %s "+
			"The operator can change your mode; status says what it is now.",
			agent.Name, agent.Mode, sandbox, profile.DraftRole(agent, "you call end_turn"))
	}
	mode, advice := workspace.ReadOnly, "You can read the workspace at any time, but cannot change it or run commands."
	if slices.ContainsFunc(tools, func(tool control.Tool) bool { return tool.Writes }) {
		mode, advice = workspace.ReadWrite, "Reading never waits. Your first write_file or execute waits for the turn, and keeps it. "+
			"If the wait runs out, call again: your place in line is kept. Files may have changed since you read them before your turn. "+
			"Call end_turn as soon as your changes are complete, since the others cannot write until then."
	}
	return fmt.Sprintf("You are the agent %q, attached %s to the baton sandbox %q. Several agents share its workspace, and only "+
		"the one that has the turn may write. %s The operator can change your mode; status says what it is now.",
		agent.Name, mode, sandbox, advice)
}

func draftStatus(draft *control.Draft) string {
	switch {
	case draft == nil:
		return ""
	case len(draft.Conflicts) > 0:
		return fmt.Sprintf(" with a draft that has conflicts in %q", draft.Conflicts)
	}
	return fmt.Sprintf(" with a draft (unlanded files: %d), which needs the turn only to land", draft.Files)
}

// self returns the agent as it is now. If that cannot be found out, it has only its name.
func (s *server) self(ctx context.Context) control.Agent {
	sb, _ := s.client.Show(ctx, s.sandbox)
	if i := slices.IndexFunc(sb.Agents, func(a control.Agent) bool { return a.Name == s.agent }); i >= 0 {
		return sb.Agents[i]
	}
	return control.Agent{Name: s.agent}
}

func (s *server) status(ctx context.Context) (control.ToolResult, error) {
	sb, err := s.client.Show(ctx, s.sandbox)
	if err != nil {
		return control.ToolResult{}, err
	}
	you, others := "detached", []string(nil)
	for _, agent := range sb.Agents {
		if agent.Name == s.agent {
			you = string(agent.Mode) + draftStatus(agent.Draft)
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
