package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func execCommand(a *app) *cobra.Command {
	var opts control.RunOptions
	cmd := &cobra.Command{
		GroupID: groupOperator,
		Use:     "exec NAME -- CMD",
		Short:   "Run a command as the operator, outside the lock",
		Long: `Runs CMD in the workspace at once, whoever holds the turn. The exit code is the
command's, 124 if --timeout runs out, and 125 if baton refuses or fails.`,
		Example: "  baton exec api -- git status\n  baton exec api --timeout 30s -- make lint",
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Args = program(cmd, args)
			return a.run(cmd.Context(), args[0], opts)
		},
	}
	durationFlag(cmd, &opts.Timeout, "timeout", "end the command after it has run this long")
	return cmd
}
