package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/spf13/cobra"
)

func (a *app) undo() *cobra.Command {
	return a.reverting(control.Undo, 1, &cobra.Command{
		Use:   "undo NAME TURN",
		Short: "Take back one turn's changes, keeping later ones",
		Long: `Takes back what TURN changed, and keeps later edits, in the same file too. It is
the next turn, and yours, so it can be undone as well. If a later edit is in the way
it changes nothing, names the files and the later turns, and exits 1.`,
		Example: "  baton undo api 14 --dry-run\n  baton undo api 14",
	})
}

func (a *app) restore() *cobra.Command {
	return a.reverting(control.Restore, 0, &cobra.Command{
		Use:   "restore NAME TURN",
		Short: "Put every file back as it was after a turn",
		Long: `Puts the whole tree back as it was after TURN, or with 0 as the sandbox began.
Git-ignored folders and .git stay as they are. It is the next turn, and yours, so it
can be undone.`,
		Example: "  baton restore api 12\n  baton restore api 0 --dry-run",
	})
}

func (a *app) reverting(action control.Action, leastTurn int, cmd *cobra.Command) *cobra.Command {
	opts := control.RevertOptions{OnWait: announceWait()}
	var asJSON bool
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		turn, err := turnNumber(args[1], leastTurn)
		if err != nil {
			return err
		}
		result, err := a.client.Revert(cmd.Context(), args[0], control.Span{Turn: turn, Of: action}, opts)
		switch {
		case err != nil && result.Turn != 0 && !result.Joined:
			return fmt.Errorf("%w: it may be half done, which `baton undo %s %d` takes back", err, args[0], result.Turn)
		case err != nil:
			return err
		case asJSON:
			err = printJSON(result)
		default:
			err = printChanges(result.Changes)
		}
		return errors.Join(err, reportRevert(args[0], turn, result, opts.DryRun))
	}
	cmd.Flags().BoolVarP(&opts.DryRun, "dry-run", "n", false, "only list what it would change")
	if action == control.Undo {
		cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "go ahead although it may take back more than the turn did")
	}
	jsonFlag(cmd, &asJSON)
	return a.command(cmd)
}

func reportRevert(sandbox string, turn int, result control.Reverted, dryRun bool) error {
	for _, conflict := range result.Conflicts {
		by := "the turn in progress"
		if len(conflict.Turns) > 0 {
			by = "turn " + strings.ReplaceAll(strings.Trim(fmt.Sprint(conflict.Turns), "[]"), " ", ", turn ")
		}
		say("conflict: %s was changed again by %s", conflict.Path, by)
	}
	if len(result.Conflicts) > 0 {
		return fmt.Errorf("nothing was changed: undo the later turns first, or drop them all with `baton restore %s %d`", sandbox, turn-1)
	}
	for _, path := range result.Left {
		say("not restored: %s is too large, git-ignored or a repository, so one of its versions is not stored", path)
	}
	switch files := plain.Count(len(result.Changes), "file"); {
	case dryRun:
		for _, doubt := range result.Doubts {
			say("It takes --force, since %s.", doubt)
		}
		say("It would change %s.", files)
	case len(result.Changes) == 0:
		say("Nothing was changed.")
	case result.Joined:
		say("Changed %s, as part of your turn %d.", files, result.Turn)
	default:
		say("Changed %s in turn %d. `baton undo %s %[2]d` takes that back.", files, result.Turn, sandbox)
	}
	return nil
}
