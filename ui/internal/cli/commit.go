package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func statusCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "status NAME",
		Short: "Show git's branch, and what is not committed",
		Long: `Shows the branch of the sandbox's folder, how many files in it are uncommitted, and
which turns. It takes none of git's locks, and runs no hook, filter or monitor.`,
		Example: "  baton status api\n  baton commit api $(baton status api --json | jq '.turns[]')",
		RunE: func(cmd *cobra.Command, args []string) error {
			var turns map[int]control.GitTurn
			var unknown error
			var asking sync.WaitGroup // The two questions run side by side, since each has git look at every file.
			asking.Go(func() { turns, unknown = a.client.Git.Turns(cmd.Context(), args[0]) })
			status, err := a.client.Git.Status(cmd.Context(), args[0])
			asking.Wait()
			if err != nil {
				return err
			}
			if unknown != nil {
				warn("the turns are unknown: " + unknown.Error())
			}
			maps.DeleteFunc(turns, func(_ int, turn control.GitTurn) bool { return !turn.Pending() })
			pending := append([]int{}, slices.Sorted(maps.Keys(turns))...)
			if wantsJSON(cmd) {
				return printJSON(gitStatus{status, pending})
			}
			rows := [][]string{{"Branch", plain.Head(status)}, {"Uncommitted", plain.Count(status.Uncommitted, "file")}}
			if len(pending) > 0 {
				rows[1][1] += ", and " + plain.Turns(pending)
			}
			return printTable(rows)
		},
	})
}

// gitStatus is what `baton status --json` prints.
type gitStatus struct {
	control.GitStatus
	Turns []int `json:"turns"`
}

func commitCommand(a *app) *cobra.Command {
	opts := control.CommitOptions{OnWait: announceWait()}
	var paragraphs []string
	cmd := withJSON(&cobra.Command{
		Use:   "commit NAME TURN [TURN...]",
		Short: "Make a git commit of just some turns' changes",
		Long: `Makes one commit on HEAD of what those turns changed, even where others have changed
the same files. A TURN may be a range, as 12..15. It uses your git, identity, hooks
and signing, and leaves your files and whatever else you have staged as they are.
If there are hooks, it waits for the turn to run them.

If a turn needs another that is not committed, it names that, changes nothing, and
exits 1. Git-ignored files are left out, and so is a secret unless --path names it.`,
		Example: "  baton commit api 14 --dry-run\n  baton commit api 14 16\n  baton commit api 12..15 --path src -m 'Retry a failed sync'",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Turns, err = turnNumbers(args[1:]); err != nil {
				return err
			}
			opts.Message = strings.Join(paragraphs, "\n\n")
			if len(paragraphs) > 0 && strings.TrimSpace(opts.Message) == "" {
				return usagef("the message is empty: write one, or leave out -m to have it proposed")
			}
			if slices.Contains(opts.Paths, "") {
				return usagef("a path is empty: name a file or folder, or . for all")
			}
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			// With --json, a failure's message has what git printed.
			var printed strings.Builder
			opts.Output, opts.Terminal = io.Writer(os.Stderr), onTerminal(os.Stdin) || onTerminal(os.Stderr)
			if wantsJSON(cmd) {
				opts.Output = &printed
			}
			result, err := a.client.Git.Commit(ctx, args[0], opts)
			switch {
			case err != nil && ctx.Err() != nil && result.ID == "":
				return context.Cause(ctx)
			case err != nil && printed.Len() > 0:
				err = fmt.Errorf("%w\n%s", err, &printed)
			default:
				fmt.Fprint(os.Stderr, &printed)
			}
			if wantsJSON(cmd) && result.Changes != nil {
				return errors.Join(printJSON(result), err)
			}
			return reportCommit(args[0], opts, result, err)
		},
	})
	cmd.Flags().StringArrayVarP(&paragraphs, "message", "m", nil, "the `MESSAGE`, in place of one from the prompts; repeat it for paragraphs")
	cmd.Flags().StringArrayVar(&opts.Paths, "path", nil, "only what is at or under this `PATH` (repeatable)")
	cmd.Flags().BoolVarP(&opts.DryRun, "dry-run", "n", false, "only show the files and the message")
	return cmd
}

// maxChosenTurns keeps a mistyped range from filling the memory.
const maxChosenTurns = 10_000

// turnNumbers reads turns and ranges of them.
func turnNumbers(args []string) (numbers []int, _ error) {
	for _, arg := range args {
		first, last, err := turnRange(arg)
		if err != nil {
			return nil, err
		}
		if last-first >= maxChosenTurns-len(numbers) {
			return nil, usagef("that is more than %d turns: use numbers from `baton turns`", maxChosenTurns)
		}
		for number := first; number <= last; number++ {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}

func reportCommit(sandbox string, opts control.CommitOptions, result control.Commit, failure error) error {
	if failure == nil {
		if err := printChanges(result.Changes); err != nil {
			return err
		}
	}
	for _, clause := range plain.LeftOut(result, maxNamedPaths) {
		say("left out: %s", clause)
	}
	if len(result.Rewritten) > 0 {
		say("changed by a hook: %s", plain.Some(result.Rewritten, maxNamedPaths))
	}
	subject, _, _ := strings.Cut(result.Message, "\n")
	switch {
	case len(result.Needs) > 0:
		all := slices.Sorted(slices.Values(slices.Concat(opts.Turns, result.Needs)))
		return fmt.Errorf("%w; `baton commit %s %s` has all that is needed", failure, sandbox, joinNumbers(all, " "))
	case failure != nil:
		return failure
	case opts.DryRun:
		say("It would commit %s with this message:", plain.Turns(result.Turns))
		for line := range strings.SplitSeq(result.Message, "\n") {
			say("%s", strings.TrimRight("    "+line, " "))
		}
	default:
		say("Committed %s as %.7s: %s", plain.Turns(result.Turns), result.ID, subject)
	}
	return nil
}

// turnWithGit is a turn as `baton turns --json` prints it.
type turnWithGit struct {
	control.TurnRecord
	Git *control.GitTurn `json:"git,omitempty"`
}

func withGit(turns []control.TurnRecord, states map[int]control.GitTurn) []turnWithGit {
	marked := make([]turnWithGit, len(turns))
	for i, turn := range turns {
		marked[i].TurnRecord = turn
		if state, has := states[turn.Number]; has {
			marked[i].Git = &state
		}
	}
	return marked
}

// gitCell is a turn's entry in the column GIT of `baton turns --git`.
func gitCell(git *control.GitTurn) string {
	switch {
	case git == nil:
		return "-"
	case git.State == control.GitCommitted:
		return fmt.Sprintf("%.7s", git.Commit)
	}
	return plain.Words(git.State)
}
