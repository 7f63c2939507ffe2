package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func takeCommand(a *app) *cobra.Command {
	opts := control.TakeOptions{OnWait: announceWait()}
	cmd := &cobra.Command{
		GroupID: groupAgents,
		Use:     "take NAME",
		Short:   "Take the next turn yourself, until you release it",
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
	}
	cmd.Flags().BoolVar(&opts.Now, "now", false, "pause the holder instead of waiting for it")
	cmd.Flags().BoolVar(&opts.NoWait, "no-wait", false, "return once you are in line")
	return cmd
}
