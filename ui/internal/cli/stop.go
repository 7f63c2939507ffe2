package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func stopCommand(a *app) *cobra.Command {
	opts := control.StopOptions{OnWait: announceWait()}
	cmd := &cobra.Command{
		GroupID: groupSandboxes,
		Use:     "stop NAME",
		Short:   "End a sandbox's processes, keeping its files, history and agents",
		Long: `Ends a sandbox's processes and turns. A copy is then flushed; if that meets a
conflict, the copy keeps that work. An external sandbox is killed.`,
		Example: "  baton stop api\n  baton stop spike --no-flush",
		RunE: func(cmd *cobra.Command, args []string) error {
			sb, err := a.client.Show(cmd.Context(), args[0])
			if err == nil {
				err = a.client.Stop(cmd.Context(), args[0], opts)
			}
			switch {
			case sb.Kind == control.SandboxExternal || sb.Kind == control.SandboxCall:
				return done(err, "Stopped %s.", args[0])
			case sb.Kind == control.SandboxCopy && !opts.NoFlush:
				return done(err, "Stopped %s, and flushed it to %s. Resume it with `baton start %[1]s`.", args[0], plain.Path(sb.Source))
			}
			return done(err, "Stopped %s. Resume it with `baton start %[1]s`.", args[0])
		},
	}
	cmd.Flags().BoolVar(&opts.NoFlush, "no-flush", false, "leave a copy's changes in the copy")
	return cmd
}
