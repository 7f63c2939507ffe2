package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

func undoCommand(a *app) *cobra.Command {
	return withRevert(a, control.Undo, 1, &cobra.Command{
		Use:   "undo NAME TURN",
		Short: "Take back one turn's changes, keeping later ones",
		Long: `Takes back what TURN changed, and keeps later edits, in the same file too. It is
the next turn, and yours, so it can be undone as well. If a later edit is in the way
it changes nothing, names the files and the later turns, and exits 1.

What you edited during TURN counts as part of it: keep such a file with --except.
A git-ignored file that has changed since is left, and named. It takes --force if
git's HEAD has moved, if lines would go that have been committed, or if it would
delete what may be the only copy of a file.

--lines takes back part of one file: those lines, numbered as TURN left the file, and
what they replaced. --old-lines brings back lines that TURN removed, numbered as the
file was before. With both, it takes back exactly the lines named.`,
		Example: `  baton undo api 14 --dry-run
  baton undo api 14
  baton undo api 14 --path src --except src/mine.py
  baton undo api 14 --path src/cart.js --lines 8-12
  baton undo api 14 --path src/cart.js --old-lines 30-31`,
	})
}

// withRevert completes undo or restore, which differ only in their action and in whether TURN may be 0.
func withRevert(a *app, action control.Action, leastTurn int, cmd *cobra.Command) *cobra.Command {
	opts := control.RevertOptions{OnWait: announceWait()}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := checkArgs(cmd, args)
		if len(args) == 1 { // Only TURN is missing.
			return withLatestTurn(err, a.latestTurn(cmd.Context(), args[0]))
		}
		return err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		turn, err := turnNumber(args[1], leastTurn)
		if err != nil {
			return err
		}
		if slices.Contains(opts.Paths, "") || slices.Contains(opts.Except, "") {
			return usagef("a path is empty: name a file or folder, or . for all")
		}
		newLines, oldLines := cmd.Flags().Changed("lines"), cmd.Flags().Changed("old-lines")
		opts.Lines.AndReplaced = newLines && !oldLines
		if (newLines || oldLines) && len(opts.Paths) != 1 {
			return usagef("lines belong to one file: name it with one --path")
		}
		if oldLines && opts.Lines == (checkpoint.Lines{}) {
			return usagef("no line is chosen: add --lines")
		}
		result, err := a.client.Revert(cmd.Context(), args[0], control.Span{Turn: turn, Of: action}, opts)
		switch {
		case err != nil && result.Turn != 0 && !result.Joined:
			return fmt.Errorf("%w: it may be half done, which `baton undo %s %d` takes back", err, args[0], result.Turn)
		case err != nil:
			return err
		case wantsJSON(cmd):
			err = printJSON(result)
		default:
			err = printChanges(result.Changes)
		}
		return errors.Join(err, reportRevert(args[0], turn, result, opts.DryRun))
	}
	cmd.Flags().BoolVarP(&opts.DryRun, "dry-run", "n", false, "only list what it would change")
	cmd.Flags().BoolVarP(&opts.Force, "force", "f", false, "go ahead although it may take back more than you mean")
	cmd.Flags().StringArrayVar(&opts.Paths, "path", nil, "only what is at or under this `PATH` (repeatable)")
	cmd.Flags().StringArrayVar(&opts.Except, "except", nil, "leave what is at or under this `PATH` as it is (repeatable)")
	if action == control.Undo {
		cmd.Flags().Func("lines", "only this `RANGE` of the file as the turn left it, such as 8-12", func(text string) error {
			return setLinesOnce(&opts.Lines.Added, text)
		})
		cmd.Flags().Func("old-lines", "only this `RANGE` of the file as it was before, or none", func(text string) error {
			if text == "none" {
				return nil
			}
			return setLinesOnce(&opts.Lines.Removed, text)
		})
	}
	return withJSON(cmd)
}

// latestTurn returns the newest turn that has ended, or the zero record if that is not known at once. It starts no supervisor.
func (a *app) latestTurn(ctx context.Context, sandbox string) control.TurnRecord {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if a.connect() != nil {
		return control.TurnRecord{}
	}
	turns, _ := a.clientThatStartsNothing().Turns(ctx, sandbox, control.TurnsOptions{Last: 1, Brief: true})
	if len(turns) == 0 {
		return control.TurnRecord{}
	}
	return turns[0]
}

// withLatestTurn adds to the error about a missing TURN which turn the user may mean.
func withLatestTurn(missing error, latest control.TurnRecord) error {
	if latest.Number == 0 {
		return fmt.Errorf("%w. `baton turns` lists the turns", missing)
	}
	return fmt.Errorf("%w. The latest is %d (%s, %s), and `baton turns` lists the others",
		missing, latest.Number, plain.Author(latest), plain.Count(latest.Files, "file"))
}

// lineRange reads lines such as 8 or 8-12.
func lineRange(text string) (checkpoint.LineRange, error) {
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, errFirst := strconv.Atoi(firstText)
	last, errLast := strconv.Atoi(lastText)
	if errFirst != nil || errLast != nil || first < 1 || last < first {
		return checkpoint.LineRange{}, errors.New("give a line's number, or the first and the last, such as 8-12")
	}
	return checkpoint.LineRange{First: first, Last: last}, nil
}

// setLinesOnce takes the value of --lines or --old-lines, neither of which may be repeated.
func setLinesOnce(to *checkpoint.LineRange, text string) (err error) {
	if to.First > 0 {
		return errors.New("give one range, and undo the next afterwards")
	}
	*to, err = lineRange(text)
	return err
}

func restoreCommand(a *app) *cobra.Command {
	return withRevert(a, control.Restore, 0, &cobra.Command{
		Use:   "restore NAME TURN",
		Short: "Put every file back as it was after a turn",
		Long: `Puts the whole tree back as it was after TURN, or with 0 as the sandbox began.
Git-ignored folders and .git stay as they are. It is the next turn, and yours, so it
can be undone. If the folder itself was deleted, it is made anew.

It takes --force if git's HEAD has moved other than by new commits, or if it would
delete what may be the only copy of a file.`,
		Example: "  baton restore api 12\n  baton restore api 0 --dry-run",
	})
}

// maxNamedPaths is how many paths a message lists. The JSON has them all.
const maxNamedPaths = 20

func reportRevert(sandbox string, turn int, result control.Reverted, dryRun bool) error {
	for _, conflict := range result.Conflicts {
		by := "the turn in progress"
		if len(conflict.Turns) > 0 {
			by = "turn " + joinNumbers(conflict.Turns, ", turn ")
		}
		say("conflict: %s was changed again by %s", conflict.Path, by)
	}
	if len(result.Conflicts) > 0 {
		const advice = "leave those files out with --except, undo the later turns first, or drop them all with"
		return fmt.Errorf("nothing was changed: %s `baton restore %s %d`", advice, sandbox, turn-1)
	}
	for _, clause := range plain.Left(result, maxNamedPaths) {
		say("not restored: %s", clause)
	}
	if slices.ContainsFunc(result.Left, func(path string) bool { return result.LeftBecause[path] == checkpoint.SavedInEditor }) {
		say("To undo a file that was saved from Vim, name it with --path.")
	}
	if len(result.Unlinked) > 0 {
		say("%s", plain.Unlinked(result.Unlinked, maxNamedPaths))
	}
	if len(result.NotCovered) > 0 {
		say("%s", plain.NotCovered(result.NotCovered, maxNamedPaths))
	}
	for _, file := range result.Committed {
		say("committed since: %s", file)
	}
	switch files := plain.Count(len(result.Changes), "file"); {
	case dryRun:
		for _, doubt := range result.Doubts {
			say("It takes --force, since %s.", doubt)
		}
		say("It would change %s.", files)
	case len(result.Changes) == 0:
		for _, doubt := range result.Doubts {
			say("Take care: %s.", doubt)
		}
		say("Nothing was changed.")
	case result.Joined:
		say("Changed %s, as part of your turn %d.", files, result.Turn)
	default:
		say("Changed %s in turn %d. `baton undo %s %[2]d` takes that back.", files, result.Turn, sandbox)
	}
	return nil
}
