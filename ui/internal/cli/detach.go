package cli

import (
	"github.com/spf13/cobra"
)

func detachCommand(a *app) *cobra.Command {
	return &cobra.Command{
		GroupID: groupAgents,
		Use:     "detach NAME AGENT",
		Short:   "Detach an agent, ending its turn or wait",
		Long:    "Detaches an agent and ends its turn or wait. The program in its own pane keeps\nrunning, and is refused turns.",
		Example: "  baton detach api planner",
		RunE: func(cmd *cobra.Command, args []string) error {
			return done(a.client.Detach(cmd.Context(), args[0], args[1]), "%s is detached from %s.", args[1], args[0])
		},
	}
}
