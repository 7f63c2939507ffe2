package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func logCommand(a *app) *cobra.Command {
	var opts control.EventsOptions
	cmd := withJSON(&cobra.Command{
		GroupID: groupSandboxes,
		Use:     "log NAME",
		Short:   "Print a sandbox's events, refusals included",
		Example: "  baton log api --last 20\n  baton log api --follow --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			for events, err := range a.client.Events(cmd.Context(), args[0], opts) {
				if errors.Is(err, control.ErrServerStopped) {
					return done(nil, "The supervisor was stopped.")
				}
				if err != nil {
					return err
				}
				for _, event := range events {
					if err := printEvent(event, wantsJSON(cmd)); err != nil {
						return err
					}
				}
			}
			return nil
		},
	})
	cmd.Flags().BoolVarP(&opts.Follow, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().IntVarP(&opts.Last, "last", "n", 0, "start this many events from the end")
	return cmd
}

func printEvent(event control.Event, asJSON bool) error {
	if asJSON {
		return printJSON(event)
	}
	_, err := fmt.Printf("%s  %-10s %s\n", event.Time.Local().Format(time.DateTime), plain.Line(event.Agent), plain.Line(event.Message))
	return err
}
