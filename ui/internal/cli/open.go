package cli

import (
	"context"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/tui"
)

func openCommand(a *app) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		GroupID: groupWorkbench,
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
	ctx, stop := untilSignal(ctx, syscall.SIGINT)
	defer stop()
	return tui.Run(ctx, tui.Options{
		Control: a.control, Settings: settings, Env: os.Environ(), Sandbox: sandbox, Pane: pane, Watch: watch, Dir: a.control.Dir,
		Within: tui.Target{Sandbox: os.Getenv("BATON_SANDBOX"), Pane: os.Getenv("BATON_PANE")},
	})
}
