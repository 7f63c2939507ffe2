package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func (a *app) server() *cobra.Command {
	cmd := group("server", "Inspect or stop the background supervisor", "  baton server status\n  baton server stop", a.serverStatus(), a.serverStop())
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
			return nil
		},
	})
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) serverStop() *cobra.Command {
	return a.command(&cobra.Command{
		Use:     "stop",
		Short:   "Stop the supervisor, and end every pane and command",
		Long:    "Ends every pane and command, and stops the supervisor. Sandboxes, agents and\nhistory are there again when it next starts.",
		Example: "  baton server stop",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return done(a.client.StopServer(cmd.Context()), "The supervisor is stopped.")
		},
	})
}
