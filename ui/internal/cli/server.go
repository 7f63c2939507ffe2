package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func serverCommand(a *app) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:     "server",
		Short:   "Inspect, restart or stop the background supervisor",
		Long:    "The supervisor owns every sandbox, turn and pane. Any command that needs it starts\nit, so there is nothing to set up.",
		Example: "  baton server status\n  baton server restart",
	}, serverStatus(a), serverRestart(a), serverStop(a))
}

func serverStatus(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "status",
		Short:   "Say whether the supervisor is running, without starting it",
		Example: "  baton server status --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.client.ServerStatus(cmd.Context())
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(status)
			case !status.Running:
				fmt.Println("not running")
			default:
				fmt.Printf("running, pid %d, version %s\n", status.PID, status.Version)
			}
			a.warnOfRemoteState()
			if status.Limits != "" {
				say("Note: %s.", status.Limits)
			}
			for _, problem := range status.Problems {
				say("Note: %s", problem)
			}
			for _, file := range status.SetAside {
				say("Note: %s", setAsideNote(file))
			}
			return nil
		},
	})
}

// setAsideNote is a sentence on a damaged file that the supervisor has set aside.
func setAsideNote(file string) string {
	return plain.Path(file) + " was found damaged, and is kept until you delete it."
}

func serverRestart(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:   "restart",
		Short: "Replace the supervisor with this binary, and keep every agent running",
		Long: `Replaces the supervisor, as after an upgrade. Programs run on, panes keep their
screens and history, and turns keep their holders and their order. Open workbenches
reconnect. A flush or an undo is finished first, and recordings are completed.`,
		Example: "  go install . && baton server restart",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return done(a.client.RestartServer(cmd.Context()), "The supervisor is now version %s.", a.version)
		},
	}, a.serverResult)
}

func serverStop(a *app) *cobra.Command {
	var force bool
	cmd := withResult(&cobra.Command{
		Use:   "stop",
		Short: "Stop the supervisor, and end every pane and command",
		Long: `Ends every pane and command, and stops the supervisor. Sandboxes, agents and history
are there again when it next starts, and L in the workbench relaunches the panes.
On a terminal it first asks if an agent is at work, or may be.`,
		Example: "  baton server stop",
		RunE: func(cmd *cobra.Command, _ []string) error {
			var reasons []string
			if !force && interactive() {
				reasons = a.reasonsNotToStop(cmd.Context())
			}
			for _, reason := range reasons {
				say("%s", reason)
			}
			if len(reasons) > 0 && !agrees("End every pane and command all the same?") {
				return errors.New("nothing was stopped; `baton server restart` keeps the agents running")
			}
			return done(a.client.StopServer(cmd.Context()), "The supervisor is stopped.")
		},
	}, a.serverResult)
	cmd.Flags().BoolVarP(&force, "force", "f", false, "do not ask, even if an agent is at work")
	return cmd
}

const maxAtWork = 10

// reasonsNotToStop says, a line each, which agents are at work, or why that is not known.
func (a *app) reasonsNotToStop(ctx context.Context) (reasons []string) {
	sandboxes, err := a.listUnlessHung(ctx) // Even with no supervisor, since the agents of one that crashed work on.
	if err != nil {
		return []string{"Agents may be at work: " + err.Error() + "."}
	}
	busy := []control.Attention{control.AttentionWorking, control.AttentionWaiting, control.AttentionNeedsYou}
	var names []string
	for _, sb := range sandboxes {
		for _, agent := range sb.Agents {
			// A draft that only waits for the user loses nothing by a stop.
			if slices.Contains(busy, agent.Attention) && (agent.Draft == nil || !plain.Stuck(*agent.Draft)) {
				names = append(names, agent.Name+" in "+sb.Name)
			}
		}
	}
	if len(names) > 0 {
		reasons = append(reasons, "At work now: "+plain.Some(names, maxAtWork)+".")
	}
	status, _ := a.client.ServerStatus(ctx) // Its problems may be programs that no listing shows.
	return append(reasons, status.Problems...)
}

// listUnlessHung lists the sandboxes, and starts a supervisor if none runs. Unlike the client's List, it gives up on one that hangs.
func (a *app) listUnlessHung(ctx context.Context) ([]control.Sandbox, error) {
	if _, err := a.client.ServerStatus(ctx); err != nil {
		return nil, err
	}
	return a.client.List(ctx)
}
