package cli

import (
	"context"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func mcpCommand(a *app) *cobra.Command {
	var opts control.ToolsOptions
	cmd := &cobra.Command{
		GroupID: groupAgents,
		Use:     "mcp NAME AGENT",
		Short:   "Serve an agent's tools to an MCP client, on stdio",
		Long: `Acts as the attached AGENT for any MCP client. It offers the tools of the agent's
mode, and status and end_turn. The first call that writes waits for the turn;
end_turn, a disconnect or idleness ends it.

Have the client run this command. It is not for typing at.`,
		Example: "  baton attach api helper\n  baton mcp api helper\n  baton mcp api helper --wait 20s --idle 5m",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("idle") && opts.Idle == 0 {
				return usagef("--idle 0 would end each turn as it begins: use a duration such as 30s or 5m")
			}
			opts.Env = os.Environ()
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			if onTerminal(os.Stdin) {
				say("baton: waiting for an MCP client on stdin; Ctrl-D ends")
			}
			err := a.services.ServeMCP(ctx, a.client, args[0], args[1], opts)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		},
	}
	waitFlag(cmd, &opts.MaxWait, "answer with the place in line after waiting this long for the turn (default 45s)")
	durationFlag(cmd, &opts.Idle, "idle", "end a turn in which no call has come for this long (default 1m)")
	return cmd
}
