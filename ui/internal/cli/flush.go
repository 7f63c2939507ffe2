package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func flushCommand(a *app) *cobra.Command {
	opts := control.FlushOptions{OnWait: announceWait()}
	var keep string
	cmd := withJSON(&cobra.Command{
		Use:   "flush NAME [PATH...]",
		Short: "Write a copy's changes back to its folder",
		Long: `Writes what has changed in a copy back to the folder that it came from, deletions
included. A text file that changed on both sides is merged by line. What does not
merge is a conflict: it is left alone, and makes it exit 1.
--keep settles the conflicts at or under each PATH, in favour of one side.

If the folder is itself a sandbox, the flush waits for a turn there.`,
		Example: "  baton flush spike --dry-run\n  baton flush spike\n  baton flush spike --keep sandbox src/sync.py",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch paths := args[1:]; {
			case keep == "host" && len(paths) > 0:
				opts.KeepHost = paths
			case keep == "sandbox" && len(paths) > 0:
				opts.KeepSandbox = paths
			case keep != "" || len(paths) > 0:
				return usagef("to settle conflicts, give both a side and paths: --keep host PATH... or --keep sandbox PATH...")
			}
			sb, _ := a.client.Show(cmd.Context(), args[0]) // Flush reports any error.
			if sb.Kind == control.SandboxCopy && sb.Turn != nil && sb.Turn.Holder != control.Operator {
				warn(sb.Turn.Holder + " is in a turn in the copy, so its work may be half done")
			}
			result, err := a.client.Flush(cmd.Context(), args[0], opts)
			if err != nil && len(result.Changes) == 0 {
				return err
			}
			if err := errors.Join(err, printFlush(result, opts.DryRun, wantsJSON(cmd))); err != nil {
				return err
			}
			if len(result.Conflicts) > 0 {
				advice := "choose with `baton flush " + args[0] + " --keep host|sandbox PATH...`"
				paths := plain.Count(len(result.Conflicts), "path")
				return fmt.Errorf("%s changed on both sides, and both versions are kept: %s", paths, advice)
			}
			return result.Err()
		},
	})
	cmd.Flags().BoolVarP(&opts.DryRun, "dry-run", "n", false, "only list what it would do")
	cmd.Flags().StringVar(&keep, "keep", "", "the `SIDE`, host or sandbox, whose version of each PATH replaces the other's")
	completeFlag(cmd, "keep", "host", "sandbox")
	return cmd
}

func printFlush(result workspace.FlushResult, dryRun, asJSON bool) error {
	if asJSON {
		return printJSON(result)
	}
	var rows [][]string
	for _, change := range result.Changes {
		row := []string{string(change.Kind), change.Path}
		if slices.Contains(result.Merged, change.Path) {
			row = []string{"merged", change.Path, "with the host's changes"}
		}
		rows = append(rows, row)
	}
	for _, path := range result.Reverted {
		rows = append(rows, []string{"reverted", path, "to the host's version"})
	}
	for _, conflict := range result.Conflicts {
		rows = append(rows, []string{"conflict", conflict.Path, plain.Conflict(conflict)})
	}
	err := printTable(rows)
	saySkipped("Never flushed", result.Skipped)
	if dryRun {
		return done(err, "A flush would write %s.", plain.Count(len(result.Changes), "change"))
	}
	return done(err, "Flushed %s.", plain.Count(len(result.Changes), "change"))
}

func saySkipped(lead string, skipped []workspace.Skip) {
	if len(skipped) > 0 {
		say("%s: %s.", lead, plain.Skips(skipped))
	}
}
