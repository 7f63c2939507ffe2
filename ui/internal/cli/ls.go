package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func lsCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		GroupID: groupSandboxes,
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the sandboxes",
		Example: "  baton ls\n  baton ls --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			sandboxes, err := a.client.List(cmd.Context())
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(sandboxes)
			case len(sandboxes) == 0:
				say("No sandboxes. Make one with `baton new NAME`.")
				for _, problem := range a.serverProblems(cmd.Context()) {
					say("Note: %s", problem)
				}
				return nil
			}
			rows := [][]string{{"NAME", "STATE", "EXPIRES", "TURN", "AGENTS", "PANES", "FOLDER"}}
			for _, sb := range sandboxes {
				turn, agents, panes := holder(sb), strconv.Itoa(len(sb.Agents)), strconv.Itoa(len(sb.Panes))
				if isOpaque(sb) {
					turn, agents, panes = "unknown", "-", "-"
				}
				rows = append(rows, []string{sb.Name, string(sb.State), expiry(sb), turn, agents, panes, plain.Folder(sb)})
			}
			return printTable(rows)
		},
	})
}

// isOpaque reports whether nothing is known of what goes on in a sandbox, as when it could not be restored.
func isOpaque(sb control.Sandbox) bool {
	return sb.State == control.SandboxUnavailable && sb.Turn == nil && len(sb.Agents) == 0 && len(sb.Panes) == 0
}

func expiry(sb control.Sandbox) string {
	switch {
	case sb.ExpiresAt != nil:
		return "in " + plain.Span(time.Until(*sb.ExpiresAt))
	case sb.State == control.SandboxRunning:
		return "not while in use"
	}
	return "-"
}

func holder(sb control.Sandbox) string {
	if sb.Turn == nil {
		return "free"
	}
	held := sb.Turn.Holder + " " + plain.Clock(time.Since(sb.Turn.Since))
	if len(sb.Queue) > 0 {
		held += fmt.Sprintf(" +%d", len(sb.Queue))
	}
	if len(sb.Alerts) > 0 {
		held += ", needs you"
	}
	return held
}
