package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/demo"
	"github.com/baton/baton/ui/internal/tui"
)

func openCommand(a *app) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:     "open NAME [PANE]",
		Short:   "Open the workbench on a sandbox",
		Long:    "Opens the workbench on a sandbox. With PANE, keys go to that pane from the start.\nQuitting leaves everything running.",
		Example: "  baton open api\n  baton open api coder\n  baton open api coder --watch",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.workbench(cmd.Context(), args[0], argOr(args, 1, ""), watch)
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "for an audience: look and read, but type and change nothing")
	return cmd
}

func (a *app) workbench(ctx context.Context, sandbox, pane string, watch bool) error {
	tui.WarmUp()
	if watch { // An audience lends the panes no ssh agent.
		_ = os.Unsetenv("SSH_AUTH_SOCK")
	}
	// A wrong name is reported on the normal screen, where it stays.
	if pane != "" {
		if _, err := a.client.ReadPane(ctx, sandbox, pane, control.ReadPaneOptions{}); err != nil {
			return err
		}
	} else if sandbox != "" {
		if _, err := a.client.Show(ctx, sandbox); err != nil {
			return err
		}
	}
	if err := tui.RequireTerminal("use `baton ls`, `baton show` and `baton log`"); err != nil {
		return err
	}
	settings, err := a.settings()
	if err != nil {
		return err
	}
	var warning string
	if a.warnOfRemoteState() { // That stays on the normal screen.
		warning = "baton's state is on a network file system: set " + config.HomeVariable + " to a local folder"
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	return tui.Run(ctx, tui.Options{
		Control: a.control, Settings: settings, Env: os.Environ(), Sandbox: sandbox, Pane: pane, Watch: watch, Dir: a.control.Dir,
		Within: tui.Target{Sandbox: os.Getenv("BATON_SANDBOX"), Pane: os.Getenv("BATON_PANE")}, Warning: warning, Farewell: os.Stdout,
	})
}

func demoCommand(a *app) *cobra.Command {
	var headless bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch three scripted agents write at once",
		Long: `Plays a story of under a minute on a sample project in a temporary folder: three
agents at work at once, their landings, a conflict, a stall and an undo. It needs no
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
