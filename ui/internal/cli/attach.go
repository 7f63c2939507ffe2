package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

func (a *app) attach() *cobra.Command {
	var mode string
	var asJSON bool
	cmd := a.command(&cobra.Command{
		Use:   "attach NAME AGENT [-- CMD]",
		Short: "Attach an agent, or change its mode",
		Long: `Attaches an agent. A read_write agent takes turns. A read_only agent never waits
and is refused turns; making an agent read-only ends its turn or wait.

With CMD, runs that as the agent in a pane named AGENT. It holds no turn until it
runs "baton turn" or you run "baton give". The lock is cooperative: baton does
not stop a program that writes without asking.`,
		Example: "  baton attach api coder\n  baton attach api reviewer --mode read_only\n  baton attach api helper -- bash",
		RunE: func(cmd *cobra.Command, args []string) error {
			opts := control.AttachOptions{Mode: workspace.Mode(strings.ReplaceAll(strings.ToLower(mode), "-", "_"))}
			if words := program(cmd, args); len(words) > 0 {
				launch, err := a.launch(words)
				if err != nil {
					return err
				}
				opts.Launch = &launch
			}
			agent, err := a.client.Attach(cmd.Context(), args[0], args[1], opts)
			if err == nil && asJSON {
				return printJSON(agent)
			}
			return done(err, "%s is attached to %s, %s (%s).", agent.Name, args[0], agent.Mode, agent.Enforcement)
		},
	})
	cmd.Flags().StringVar(&mode, "mode", "", "read_write or read_only (default: as it is, or read_write for a new agent)")
	_ = cmd.RegisterFlagCompletionFunc("mode", cobra.FixedCompletions([]string{string(workspace.ReadWrite), string(workspace.ReadOnly)}, cobra.ShellCompDirectiveNoFileComp))
	jsonFlag(cmd, &asJSON)
	return cmd
}
