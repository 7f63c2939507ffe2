package cli

import (
	"github.com/spf13/cobra"
)

func startCommand(a *app) *cobra.Command {
	return &cobra.Command{
		GroupID: groupSandboxes,
		Use:     "start NAME",
		Short:   "Resume a stopped or expired sandbox",
		Long:    "Resumes a sandbox with the agents that it had. Its panes stay ended until you\nrestart them.",
		Example: "  baton start api\n  baton pane restart api coder",
		RunE: func(cmd *cobra.Command, args []string) error {
			return done(a.client.Start(cmd.Context(), args[0]), "%s is running.", args[0])
		},
	}
}
