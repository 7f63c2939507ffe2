package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func (a *app) stop() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "stop NAME",
		Short:   "End a sandbox's processes, keeping its files, history and agents",
		Example: "  baton stop api",
		RunE: func(cmd *cobra.Command, args []string) error {
			return done(a.client.Stop(cmd.Context(), args[0], control.StopOptions{}), "Stopped %s. Resume it with `baton start %[1]s`.", args[0])
		},
	})
}
