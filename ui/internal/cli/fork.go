package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

func forkCommand(a *app) *cobra.Command {
	var at string
	cmd := withJSON(&cobra.Command{
		GroupID: groupHistory,
		Use:     "fork NAME NEW",
		Short:   "Make a copy with the same agents, to work in side by side",
		Long: `Makes NEW a copy of NAME as it is, or during a turn as it was before that. It has
the same agents and consent, and a lock of its own. It names what it leaves out: what any
copy does, and git-ignored folders. "baton flush NEW" brings its work back.`,
		Example: "  baton fork api spike\n  baton fork api retry --at 12",
		RunE: func(cmd *cobra.Command, args []string) error {
			var meter progressMeter
			var skipped []workspace.Skip
			opts := control.ForkOptions{OnProgress: meter.show, OnSkipped: func(skips []workspace.Skip) { skipped = skips }}
			if cmd.Flags().Changed("at") {
				turn, err := turnNumber(at, 0)
				if err != nil {
					return err
				}
				opts.At = &turn
			}
			sb, err := a.client.Fork(cmd.Context(), args[0], args[1], opts)
			meter.clear()
			saySkipped("Left out of the fork", skipped)
			if err == nil && wantsJSON(cmd) {
				return printJSON(sb)
			}
			return done(err, "Made %s from %s. `baton flush %[1]s` brings its work back.", args[1], args[0])
		},
	})
	cmd.Flags().StringVar(&at, "at", "", "begin as it was after this `TURN`; 0 is the sandbox's beginning")
	return cmd
}
