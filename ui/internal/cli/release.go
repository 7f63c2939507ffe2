package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func releaseCommand(a *app) *cobra.Command {
	var opts control.ReleaseOptions
	var waiting string
	cmd := &cobra.Command{
		GroupID: groupAgents,
		Use:     "release NAME",
		Short:   "End the current turn",
		Long: `Ends the current turn, and returns once the lock has passed on. While a command is
running in the turn this takes --force, which ends the command.`,
		Example: "  baton release api\n  baton release api --force\n  baton release api --waiting planner",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("waiting") {
				places, err := a.client.Withdraw(cmd.Context(), args[0], waiting)
				return done(err, "%s gave up %s in line.", waiting, plain.Count(places, "place"))
			}
			turn, err := a.client.Release(cmd.Context(), args[0], opts)
			if turn == nil {
				return done(err, "Nobody holds the turn in %s.", args[0])
			}
			return done(err, "Ended turn %d of %s.", turn.Number, turn.Holder)
		},
	}
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "also end a command that is running in the turn")
	cmd.Flags().StringVar(&waiting, "waiting", "", "instead take this `AGENT`, or operator, out of the line")
	return cmd
}
