package cli

import (
	"github.com/spf13/cobra"
)

func allowCommand(a *app) *cobra.Command {
	var consent bool
	cmd := &cobra.Command{
		GroupID: groupSandboxes,
		Use:     "allow NAME",
		Short:   "Let a sandbox run commands on this host",
		Long: `Lets a local sandbox run commands. They run as you, with no isolation, and can
read, change and send anything that you can.`,
		Example: "  baton allow api --unsafe-allow-host-commands",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !consent {
				return usagef("commands would run as you, with no isolation: add --%s to accept that", consentFlag)
			}
			err := a.client.UnsafeAllowHostCommands(cmd.Context(), args[0])
			return done(err, "Commands in %s now run on this host, not isolated.", args[0])
		},
	}
	cmd.Flags().BoolVar(&consent, consentFlag, false, "accept that commands run on this host (required)")
	return cmd
}
