package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func rmCommand(a *app) *cobra.Command {
	var opts control.RemoveOptions
	cmd := &cobra.Command{
		GroupID: groupSandboxes,
		Use:     "rm NAME",
		Short:   "Forget a sandbox; your folder stays",
		Long: `Forgets a sandbox with its agents, panes, turns and events. It never deletes your
folder, and refuses while programs are running in it. A copy's own files are
deleted, so it also refuses while that has unflushed work.`,
		Example: "  baton rm api\n  baton rm api --force",
		RunE: func(cmd *cobra.Command, args []string) error {
			kept := "Your folder is untouched."
			if sb, _ := a.client.Show(cmd.Context(), args[0]); sb.Kind == control.SandboxCall {
				kept = "Its files are kept for the key's next call."
			}
			return done(a.client.Remove(cmd.Context(), args[0], opts), "Forgot %s. %s", args[0], kept)
		},
	}
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "end the programs that are running in it, and drop unflushed work")
	return cmd
}
