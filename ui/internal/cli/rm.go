package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func (a *app) rm() *cobra.Command {
	var opts control.RemoveOptions
	cmd := a.command(&cobra.Command{
		Use:     "rm NAME",
		Short:   "Forget a sandbox; your folder stays",
		Long:    "Forgets a sandbox with its agents, panes, turns and events. It never deletes your\nfolder, and refuses while programs are running in it. A copy's own files are\ndeleted, so it also refuses while that has unflushed work.",
		Example: "  baton rm api\n  baton rm api --force",
		RunE: func(cmd *cobra.Command, args []string) error {
			if sb, _ := a.client.Show(cmd.Context(), args[0]); sb.Kind == control.SandboxCall {
				return done(a.client.Remove(cmd.Context(), args[0], opts), "Forgot %s. Its files are kept for the key's next call.", args[0])
			}
			return done(a.client.Remove(cmd.Context(), args[0], opts), "Forgot %s. Your folder is untouched.", args[0])
		},
	})
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "end the programs that are running in it, and drop unflushed work")
	return cmd
}
