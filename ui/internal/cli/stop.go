package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func stopCommand(a *app) *cobra.Command {
	opts, yes := control.StopOptions{OnWait: announceWait()}, false
	cmd := withResult(&cobra.Command{
		Use:   "stop NAME",
		Short: "End a sandbox's processes, keeping its files, history and agents",
		Long: `Ends a sandbox's processes and turns. A copy is then flushed; if that meets a
conflict, the copy keeps that work. An external sandbox is killed, and at a
terminal you are asked first.`,
		Example: "  baton stop api\n  baton stop spike --no-flush",
		RunE: func(cmd *cobra.Command, args []string) error {
			sb, err := a.client.Show(cmd.Context(), args[0])
			if err == nil && !yes {
				err = confirmKill(sb)
			}
			if err == nil {
				err = a.client.Stop(cmd.Context(), args[0], opts)
			}
			if sb.Kind == control.SandboxExternal {
				return done(err, "Stopped %s. %s", args[0], plain.KilledFiles(sb))
			}
			if err == nil && len(plain.Drafters(sb)) > 0 {
				defer a.sayUnlanded(cmd.Context(), args[0])
			}
			switch {
			case sb.Kind == control.SandboxCall:
				return done(err, "Stopped %s.", args[0])
			case sb.Kind == control.SandboxCopy && !opts.NoFlush:
				return done(err, "Stopped %s, and flushed it to %s. Resume it with `baton start %[1]s`.", args[0], plain.Path(sb.Source))
			}
			return done(err, "Stopped %s. Resume it with `baton start %[1]s`.", args[0])
		},
	}, a.sandboxResult)
	cmd.Flags().BoolVar(&opts.NoFlush, "no-flush", false, "leave a copy's changes in the copy")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "kill an external sandbox without asking")
	return cmd
}

// sayUnlanded names the drafts that hold work in a sandbox that has stopped.
func (a *app) sayUnlanded(ctx context.Context, name string) {
	sb, _ := a.client.Show(ctx, name) // It has stopped, whether or not this can be told.
	for _, agent := range plain.Drafters(sb) {
		if agent.Draft.State != control.DraftClean {
			say("The draft of %s keeps work that has not landed: after a start, run `baton land %s %[1]s`.", agent.Name, name)
		}
	}
}

func startCommand(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:     "start NAME",
		Short:   "Resume a stopped or expired sandbox",
		Long:    "Resumes a sandbox with the agents that it had. Its panes stay ended until you\nrestart them.",
		Example: "  baton start api\n  baton pane restart api coder",
		RunE: func(cmd *cobra.Command, args []string) error {
			return done(a.client.Start(cmd.Context(), args[0]), "%s is running.", args[0])
		},
	}, a.sandboxResult)
}

func rmCommand(a *app) *cobra.Command {
	var opts control.RemoveOptions
	cmd := withResult(&cobra.Command{
		Use:   "rm NAME",
		Short: "Forget a sandbox; your folder stays",
		Long: `Forgets a sandbox with its agents, panes, turns and events. It never deletes your
folder, and refuses while programs are running in it. A copy's own files are
deleted, so it also refuses while that has unflushed work. So are drafts: land or
discard their work first.`,
		Example: "  baton rm api\n  baton rm api --force",
		RunE: func(cmd *cobra.Command, args []string) error {
			kept := "Your folder is untouched."
			sb, _ := a.client.Show(cmd.Context(), args[0]) // The removal reports what is wrong.
			switch sb.Kind {
			case control.SandboxCall:
				kept = "Its files are kept for the key's next call."
			case control.SandboxExternal:
				kept = plain.KilledFiles(sb)
			}
			if !opts.Force {
				if err := confirmKill(sb); err != nil {
					return err
				}
			}
			return done(a.client.Remove(cmd.Context(), args[0], opts), "Forgot %s. %s", args[0], kept)
		},
	}, a.sandboxResult)
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "end the programs that are running in it, and drop unflushed and unlanded work")
	return cmd
}
