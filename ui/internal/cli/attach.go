package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func attachCommand(a *app) *cobra.Command {
	var mode, gate string
	var allowShell bool
	var opts control.AttachOptions
	cmd := withJSON(&cobra.Command{
		GroupID: groupAgents,
		Use:     "attach NAME AGENT [-- CMD]",
		Short:   "Attach an agent, or change its mode",
		Long: `Attaches an agent. A read_write agent takes turns. A read_only agent never waits
and is refused turns; making an agent read-only ends its turn or wait.

With --profile, runs that agent CLI in a pane named AGENT. Each prompt then waits
for the turn, and releases it when done. CMD adds flags to the profile's program,
or replaces it. With CMD alone, the program holds no turn until it runs
"baton turn" or you run "baton give".

Whatever runs as the agent is behind its gate: out of turn, the kernel refuses its
writes to the workspace. An agent with no gate is shown as cooperative.`,
		Example: `  baton attach api coder --profile claude
  baton attach api reviewer --profile codex --mode read_only
  baton attach api helper -- bash`,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Mode = workspace.Mode(strings.ReplaceAll(strings.ToLower(mode), "-", "_"))
			if cmd.Flags().Changed("allow-shell") {
				opts.AllowShell = &allowShell
			}
			if cmd.Flags().Changed("gate") {
				if gate != "on" && gate != "off" {
					return usagef("--gate is %q: use on or off", gate)
				}
				opts.Gate = new(gate == "on")
			}
			if words := program(cmd, args); len(words) > 0 || opts.Profile != "" {
				launch, err := a.launch(words)
				if err != nil {
					return err
				}
				launch.Args, opts.Launch = words, &launch
			}
			agent, err := a.client.Attach(cmd.Context(), args[0], args[1], opts)
			if err == nil && wantsJSON(cmd) {
				return printJSON(agent)
			}
			return done(err, "%s is attached to %s, %s (%s).", agent.Name, args[0], agent.Mode, plain.Enforcement(agent))
		},
	})
	cmd.Flags().StringVar(&mode, "mode", "", "read_write or read_only (default: as it is, or read_write for a new agent)")
	completeFlag(cmd, "mode", string(workspace.ReadWrite), string(workspace.ReadOnly))
	profiles := config.ProfileNames()
	cmd.Flags().StringVar(&opts.Profile, "profile", "", "the agent CLI to run: "+strings.Join(profiles, ", ")+", or one from config.toml")
	completeFlag(cmd, "profile", profiles...)
	cmd.Flags().BoolVar(&allowShell, "allow-shell", false, "let a read-only profile keep its shell, behind a closed gate")
	cmd.Flags().StringVar(&gate, "gate", "", "on, or off for an agent that needs sudo or ssh (default: as it is, or on for a new agent)")
	return cmd
}
