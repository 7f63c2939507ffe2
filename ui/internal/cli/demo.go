package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/ui/internal/demo"
	"github.com/baton/baton/ui/internal/tui"
)

func demoCommand(a *app) *cobra.Command {
	var headless bool
	cmd := &cobra.Command{
		GroupID: groupWorkbench,
		Use:     "demo",
		Short:   "Watch three scripted agents take turns",
		Long: `Plays a story of just under two minutes on a sample project in a temporary folder.
It ends with a stall for you to resolve, or to leave to the script. It needs no
key, network or toolchain, does not touch your sandboxes, and leaves nothing behind.`,
		Example: "  baton demo\n  baton demo --headless",
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := a.settings()
			if err != nil {
				return err
			}
			opts := demo.Options{Executable: a.control.Executable, Version: a.version, Settings: settings}
			// A closed pipe must not end the process before it has cleaned up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			if headless {
				err = demo.Headless(ctx, opts, os.Stdout)
			} else if err = tui.RequireTerminal("use `baton demo --headless`"); err == nil {
				err = demo.Show(ctx, opts)
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&headless, "headless", false, "no screen and no pauses: print the turns, and exit 0 if they worked")
	return cmd
}
