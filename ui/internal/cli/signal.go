package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func signalCommand(a *app) *cobra.Command {
	kinds := []string{
		string(control.SignalStart), string(control.SignalEnd), string(control.SignalPermission), string(control.SignalWorking),
	}
	var failed bool
	cmd := &cobra.Command{
		GroupID: groupAgents,
		Use:     "signal EVENT [TEXT]",
		Short:   "Signal a turn from the hooks of an agent that has no profile",
		Long: `Speaks for the agent whose pane it runs in. "start" returns once the agent has the
turn, or at once if it is read-only; TEXT is the prompt. "end" releases that turn.
"permission" says that the agent waits for you, and "working" that it has gone on.`,
		Example:   "  baton signal start \"$prompt\" && do_the_work; baton signal end",
		ValidArgs: kinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(kinds, args[0]) {
				return usagef("there is no event %q: use %s", args[0], strings.Join(kinds, ", "))
			}
			signal := control.Signal{Kind: control.SignalKind(args[0]), Text: argOr(args, 1, "")}
			if failed {
				signal.Outcome = control.OutcomeFailed
			}
			_, err := a.client.Signal(cmd.Context(), signal)
			return err
		},
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "record the turn that ends as failed")
	return cmd
}
