package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func giveCommand(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:   "give NAME AGENT",
		Short: "Queue a turn for an agent that cannot ask for one",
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
	}, a.sandboxResult)
}

func takeCommand(a *app) *cobra.Command {
	opts := control.TakeOptions{OnWait: announceWait()}
	cmd := withResult(&cobra.Command{
		Use:   "take NAME",
		Short: "Take the next turn yourself, until you release it",
		Long: `Goes to the head of the line, and returns once you have the turn. Ctrl-C gives up
the place. With --now the holder's processes are paused instead, and go on when
you release.`,
		Example: "  baton take api && git rebase main && baton release api\n  baton take api --now",
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.client.Take(cmd.Context(), args[0], opts)
			if sb, _ := a.client.Show(cmd.Context(), args[0]); err == nil && sb.Paused != nil {
				for _, writer := range sb.Paused.OpenWriters {
					warn(sb.Paused.Holder + " is paused, but its gate cannot close: " + plain.Writer(writer))
				}
			}
			if opts.NoWait {
				return done(err, "You have the turn or are next, until `baton release %s`.", args[0])
			}
			return done(err, "You have the turn until `baton release %s`.", args[0])
		},
	}, a.sandboxResult)
	cmd.Flags().BoolVar(&opts.Now, "now", false, "pause the holder instead of waiting for it")
	cmd.Flags().BoolVar(&opts.NoWait, "no-wait", false, "return once you are in line")
	return cmd
}

func releaseCommand(a *app) *cobra.Command {
	var opts control.ReleaseOptions
	var waiting string
	cmd := withResult(&cobra.Command{
		Use:   "release NAME",
		Short: "End the current turn",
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
	}, a.sandboxResult)
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "also end a command that is running in the turn")
	cmd.Flags().StringVar(&waiting, "waiting", "", "instead take this `AGENT`, or operator, out of the line")
	return cmd
}
