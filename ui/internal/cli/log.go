package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func (a *app) log() *cobra.Command {
	var opts control.EventsOptions
	var asJSON bool
	cmd := a.command(&cobra.Command{
		Use:     "log NAME",
		Short:   "Print a sandbox's events, refusals included",
		Example: "  baton log api --last 20\n  baton log api --follow --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			for events, err := range a.client.Events(cmd.Context(), args[0], opts) {
				if errors.Is(err, control.ErrServerStopped) {
					return done(nil, "The supervisor was stopped.")
				}
				for i := 0; err == nil && i < len(events); i++ {
					if event := events[i]; asJSON {
						err = printJSON(event)
					} else {
						_, err = fmt.Printf("%s  %-10s %s\n", event.Time.Local().Format(time.DateTime), plain.Line(event.Agent), plain.Line(event.Message))
					}
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	})
	cmd.Flags().BoolVarP(&opts.Follow, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().IntVarP(&opts.Last, "last", "n", 0, "start this many events from the end")
	jsonFlag(cmd, &asJSON)
	return cmd
}
