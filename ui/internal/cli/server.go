package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/spf13/cobra"
)

func (a *app) server() *cobra.Command {
	cmd := group("server", "Inspect, restart or stop the background supervisor", "  baton server status\n  baton server restart", a.serverStatus(), a.serverRestart(), a.serverStop())
	cmd.Long = "The supervisor owns every sandbox, turn and pane. Any command that needs it starts\nit, so there is nothing to set up."
	return cmd
}

func (a *app) serverStatus() *cobra.Command {
	var asJSON bool
	cmd := a.command(&cobra.Command{
		Use:     "status",
		Short:   "Say whether the supervisor is running, without starting it",
		Example: "  baton server status --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := a.client.ServerStatus(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(status)
			case !status.Running:
				fmt.Println("not running")
			default:
				fmt.Printf("running, pid %d, version %s\n", status.PID, status.Version)
			}
			if status.Limits != "" {
				say("Note: %s.", status.Limits)
			}
			for _, problem := range status.Problems {
				say("Note: %s", plain.Line(problem))
			}
			for _, file := range status.SetAside {
				say("Note: %s", setAside(file))
			}
			return nil
		},
	})
	jsonFlag(cmd, &asJSON)
	return cmd
}

func setAside(file string) string {
	return plain.Path(file) + " was found damaged, and is kept until you delete it."
}

func (a *app) serverRestart() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "restart",
		Short: "Replace the supervisor with this binary, and keep every agent running",
		Long: `Replaces the supervisor, as after an upgrade. Programs run on, panes keep their
screens and history, and turns keep their holders and their order. Open workbenches
reconnect. A flush or an undo is finished first, and recordings are completed.`,
		Example: "  go install . && baton server restart",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return done(a.client.RestartServer(cmd.Context()), "The supervisor is now version %s.", a.version)
		},
	})
}

func (a *app) serverStop() *cobra.Command {
	var force bool
	cmd := a.command(&cobra.Command{
		Use:   "stop",
		Short: "Stop the supervisor, and end every pane and command",
		Long: `Ends every pane and command, and stops the supervisor. Sandboxes, agents and history
are there again when it next starts, and L in the workbench relaunches the panes.
On a terminal it first asks if an agent is at work.`,
		Example: "  baton server stop",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !force && interactive() {
				if working := a.agentsAtWork(cmd.Context()); len(working) > 0 {
					say("At work now: %s.", plain.Line(plain.Some(working, maxAtWork)))
					if !agrees("Cut that short, and end every pane?") {
						return errors.New("nothing was stopped; `baton server restart` keeps the agents running")
					}
				}
			}
			return done(a.client.StopServer(cmd.Context()), "The supervisor is stopped.")
		},
	})
	cmd.Flags().BoolVarP(&force, "force", "f", false, "do not ask, even if an agent is at work")
	return cmd
}

const maxAtWork = 10

// agentsAtWork names the agents that hold or await a turn, or are in the middle of a prompt.
func (a *app) agentsAtWork(ctx context.Context) (names []string) {
	if status, _ := a.client.ServerStatus(ctx); !status.Running {
		return nil
	}
	sandboxes, _ := a.client.List(ctx) // The stop reports whatever is wrong.
	busy := []control.Attention{control.AttentionWorking, control.AttentionWaiting, control.AttentionNeedsYou}
	for _, sb := range sandboxes {
		for _, agent := range sb.Agents {
			if slices.Contains(busy, agent.Attention) {
				names = append(names, agent.Name+" in "+sb.Name)
			}
		}
	}
	return names
}

// agrees asks on the terminal. Anything but a yes is a no.
func agrees(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}
