package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

// withResult gives --json to a command that has no result of its own. Once it has succeeded, report prints what it changed.
func withResult(cmd *cobra.Command, report func(cmd *cobra.Command, args []string) error) *cobra.Command {
	cmd.PostRunE = func(cmd *cobra.Command, args []string) error {
		if !wantsJSON(cmd) {
			return nil
		}
		return report(cmd, args)
	}
	return withJSON(cmd)
}

// removed is the result for a sandbox or a pane that is no longer there.
type removed struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

func printRemoved(name string) error { return printJSON(removed{name, "removed"}) }

// sandboxResult prints the sandbox NAME.
func (a *app) sandboxResult(cmd *cobra.Command, args []string) error {
	sb, err := a.client.Show(cmd.Context(), args[0])
	if errors.Is(err, control.ErrNotFound) {
		return printRemoved(args[0])
	} else if err != nil {
		return err
	}
	return printJSON(sb)
}

// paneResult prints the pane PANE of the sandbox NAME.
func (a *app) paneResult(cmd *cobra.Command, args []string) error {
	sb, err := a.client.Show(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	i := slices.IndexFunc(sb.Panes, func(p control.Pane) bool { return p.Name == args[1] })
	if i < 0 {
		return printRemoved(args[1])
	}
	return printJSON(sb.Panes[i])
}

// fileResult prints the path that is the command's last argument.
func fileResult(_ *cobra.Command, args []string) error {
	return printJSON(struct {
		Path string `json:"path"`
	}{args[len(args)-1]})
}

func (a *app) serverResult(cmd *cobra.Command, _ []string) error {
	status, err := a.client.ServerStatus(cmd.Context())
	if err != nil {
		return err
	}
	return printJSON(status)
}
