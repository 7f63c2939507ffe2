package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

func turnsCommand(a *app) *cobra.Command {
	var opts control.TurnsOptions
	var askGit bool
	cmd := withJSON(&cobra.Command{
		Use:   "turns NAME",
		Short: "List the turns, and what each changed",
		Long: `Lists the turns that have ended, oldest first. What changed while nobody held the
turn is an entry of its own, by "outside". An outside edit during a turn is counted
in that turn, unless that is the landing of a draft. A landing is listed from when
the work on it began.`,
		Example: "  baton turns api --last 10\n  baton turns api --path src/sync.py",
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Last < 0 {
				return usagef("--last is %d: use a positive number", opts.Last)
			}
			opts.NoChanges = !wantsJSON(cmd)
			turns, err := a.client.Turns(cmd.Context(), args[0], opts)
			if err != nil {
				return err
			}
			var states map[int]control.GitTurn
			if askGit {
				if states, err = a.client.Git.Turns(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			marked := withGit(turns, states)
			switch {
			case wantsJSON(cmd):
				return printJSON(marked)
			case len(turns) == 0 && opts.Path != "":
				return done(nil, "No turn has changed %s.", opts.Path)
			case len(turns) == 0:
				return done(nil, "No turn has ended yet.")
			}
			return printTable(turnTable(marked, askGit))
		},
	})
	cmd.Flags().StringVar(&opts.Path, "path", "", "only those that changed something at or under this `PATH`")
	cmd.Flags().IntVarP(&opts.Last, "last", "n", 0, "only this many of the newest")
	cmd.Flags().BoolVar(&askGit, "git", false, "also ask git which of them are committed")
	return cmd
}

// turnTable is what `baton turns` prints.
func turnTable(turns []turnWithGit, withGitColumn bool) (rows [][]string) {
	add := func(cells []string, git, task string) {
		if withGitColumn {
			cells = append(cells, git)
		}
		rows = append(rows, append(cells, task))
	}
	add([]string{"TURN", "BY", "STARTED", "TOOK", "OUTCOME", "CHANGED"}, "GIT", "FOR")
	for _, turn := range turns {
		began, took, outcome := turn.StartedAt, plain.Clock(turn.EndedAt.Sub(turn.StartedAt)), string(turn.Outcome)
		if turn.Outside {
			took, outcome = "-", "-"
		} else if !turn.DraftedAt.IsZero() {
			began = turn.DraftedAt
			took = plain.Clock(turn.QueuedAt.Sub(turn.DraftedAt)) + " +" + took + " landing"
		}
		files := changedCell(turn.TurnRecord)
		if turn.Unseen {
			files += ", unseen"
		}
		cells := []string{strconv.Itoa(turn.Number), plain.Author(turn.TurnRecord), began.Local().Format(time.Stamp), took, outcome, files}
		task := turn.Command
		if turn.Prompt != "" {
			task = plain.BriefTask(turn.TurnRecord)
		}
		add(cells, gitCell(turn.Git), task)
	}
	return rows
}

// changedCell is a turn's entry in the column CHANGED.
func changedCell(turn control.TurnRecord) string {
	const failureWidth = 40
	switch {
	case turn.Files > 0 && turn.Problem != "":
		return plain.Count(turn.Files, "file") + ", maybe others' too"
	case turn.Files > 0:
		return fmt.Sprintf("%s +%d -%d", plain.Count(turn.Files, "file"), turn.Added, turn.Removed)
	case turn.Problem != "":
		return "not recorded"
	case turn.Failure != "":
		return "nothing: " + plain.Gist(turn.Failure, failureWidth)
	}
	return "-"
}

// turnNumber reads a TURN argument. least is 0 where that means the sandbox's beginning.
func turnNumber(text string, least int) (int, error) {
	number, err := strconv.Atoi(strings.TrimPrefix(text, "#"))
	if err != nil || number < least {
		return 0, usagef("%q is not a turn: use a number from `baton turns`", text)
	}
	return number, nil
}

// turnRange reads a TURN argument that may also be A..B, which includes both.
func turnRange(text string) (first, last int, err error) {
	firstText, lastText, isRange := strings.Cut(text, "..")
	if !isRange {
		first, err = turnNumber(text, 1)
		return first, first, err
	}
	first, errFirst := turnNumber(firstText, 0)
	last, errLast := turnNumber(lastText, 1)
	if errFirst != nil || errLast != nil || last < first {
		return 0, 0, usagef("%q is not a range of turns: give the first and the last, such as 12..14", text)
	}
	return max(first, 1), last, nil
}

func printChanges(changes []checkpoint.Change) error {
	rows := make([][]string, len(changes))
	for i, change := range changes {
		size := fmt.Sprintf("+%d -%d", change.Added, change.Removed)
		if change.Content != checkpoint.Text {
			size = plain.Words(change.Content)
		}
		rows[i] = []string{string(change.Kind), change.Path, size}
	}
	return printTable(rows)
}
