package cli

import (
	"github.com/spf13/cobra"
)

func giveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		GroupID: groupAgents,
		Use:     "give NAME AGENT",
		Short:   "Queue a turn for an agent that cannot ask for one",
		Long: `Puts AGENT in line and returns at once. Its turn lasts until "baton release", or
until the program in its pane ends.`,
		Example: "  baton give api coder\n  baton release api",
		RunE: func(cmd *cobra.Command, args []string) error {
			place, err := a.client.Give(cmd.Context(), args[0], args[1])
			if place.Position > 0 {
				return done(err, "%s is number %d in line; %s has the turn.", args[1], place.Position, place.Holder)
			}
			return done(err, "%s has the turn until `baton release %s`.", args[1], args[0])
		},
	}
}
