package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/ui/internal/plain"
)

func reportCommand(a *app) *cobra.Command {
	var output string
	cmd := withJSON(&cobra.Command{
		GroupID: groupStalls,
		Use:     "report NAME",
		Short:   "Write one file for a bug report",
		Long: `Writes a sandbox's state, findings, processes, screens, turns and events to one
file, and prints its path. It reads none of your files, and masks the values of
environment variables. When the supervisor does not answer, it works from the ledger.`,
		Example: "  baton report api\n  baton report api --output - | less",
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.services.Report(cmd.Context(), a.control, args[0], a.version)
			if err != nil {
				return err
			}
			if output == "-" {
				_, err = os.Stdout.WriteString(text)
				return err
			}
			// The current folder is often the workspace, where it would count as a change.
			name := "report-" + filepath.Base(args[0]) + time.Now().Format("-20060102-150405.md")
			path := cmp.Or(output, filepath.Join(a.control.Paths.StateDir, name))
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				return fmt.Errorf("%w: choose another place with --output", err)
			}
			if wantsJSON(cmd) {
				return printJSON(struct {
					Path string `json:"path"`
				}{path})
			}
			fmt.Println(plain.Line(path))
			return done(nil, "Read it before you share it: the panes' screens are in it.")
		},
	})
	const usage = "write to this `FILE`, or - for standard output (default: a new one in baton's state folder)"
	cmd.Flags().StringVarP(&output, "output", "o", "", usage)
	return cmd
}
