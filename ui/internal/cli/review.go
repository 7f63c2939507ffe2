package cli

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

func commentCommand(a *app) *cobra.Command {
	var on control.Excerpt
	cmd := withJSON(&cobra.Command{
		Use:   "comment NAME TURN PATH:LINES [TEXT]",
		Short: "Comment on lines, to send to an agent later",
		Long: `Keeps TEXT, or stdin, as a comment on one line or a range of them, until
"baton comments --send" sends all comments as one prompt. The lines are numbered as
TURN left the file. With "now" for TURN, they are numbered as the file is: in the
checkout, or with --draft in that agent's draft.`,
		Example: `  baton comment api 14 src/cart.js:8 'This rounds too early.'
  baton comment api 14 src/cart.js:30-31 --removed 'Why did the check go?'
  baton comment api now src/tax.js:12 --draft coder 'Name this constant.'
  baton comment api now README.md:3 <remark.txt`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if on.Turn, err = turnOr("now", args[1]); err != nil {
				return err
			}
			if on.Draft != "" && on.Turn != 0 {
				return usagef("--draft is work that is in no turn yet: write now in place of %s", args[1])
			}
			if on.Path, on.Lines, err = pathWithLines(args[2]); err != nil {
				return err
			}
			text, err := textOrStdin("comment", args[3:])
			if err != nil {
				return err
			}
			added, err := a.client.Review.Add(cmd.Context(), args[0], on, text)
			const kept = "Kept comment %d on %s. `baton comments %s --send` sends it."
			return conclude(cmd, added, err, kept, added.ID, plain.Place(added), args[0])
		},
	})
	cmd.Flags().BoolVar(&on.Removed, "removed", false, "the lines are some that TURN removed, numbered as the file was before")
	a.agentFlag(cmd, &on.Draft, "draft", "the lines are in the draft of this `AGENT`")
	return cmd
}

// pathWithLines reads an argument such as cart.js:8-12. The path may have colons of its own.
func pathWithLines(text string) (path string, lines checkpoint.LineRange, _ error) {
	if colon := strings.LastIndexByte(text, ':'); colon > 0 {
		if lines, err := lineRange(text[colon+1:]); err == nil {
			return text[:colon], lines, nil
		}
	}
	return "", lines, usagef("%q is not a path with lines: write one as cart.js:8 or cart.js:8-12", text)
}

// turnOr reads a TURN argument, in which word stands for zero.
func turnOr(word, text string) (int, error) {
	if text == word {
		return 0, nil
	}
	return turnNumber(text, 1)
}

func commentsCommand(a *app) *cobra.Command {
	var send bool
	var drop []int
	var edit int
	var message string
	var waiting waitFlags
	cmd := withJSON(&cobra.Command{
		Use:   "comments NAME [AGENT]",
		Short: "List the unsent comments, or send them as one prompt",
		Long: `Lists the comments that have not been sent. --send queues them all as one prompt,
each with its path, lines and code, and then forgets them. It goes to AGENT, or
else to the agent whose work they are on.`,
		Example: `  baton comments api
  baton comments api --send --wait
  baton comments api --send tester -m 'Write a test for each.'
  baton comments api --edit 2 -m 'Round once, at the end.'
  baton comments api --drop 2`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, review, name, editing := cmd.Context(), a.client.Review, args[0], cmd.Flags().Changed("edit")
			switch {
			case (send && editing) || ((send || editing) && len(drop) > 0):
				return usagef("use only one of --send, --edit and --drop")
			case !send && (len(args) > 1 || waiting != waitFlags{}):
				return usagef("an agent and --wait are for sending: add --send")
			case !send && editing != cmd.Flags().Changed("message"):
				return usagef("-m is the new text for --edit, or a note for --send: use it with one of those")
			case send:
				if err := waiting.check(); err != nil {
					return err
				}
				sent, err := review.Send(ctx, name, control.SendCommentsOptions{Agent: argOr(args, 1, ""), Note: message})
				if err != nil {
					return err
				}
				return a.followPrompts(cmd, name, []control.Prompt{sent}, waiting)
			case editing:
				edited, err := review.Edit(ctx, name, edit, message)
				return conclude(cmd, edited, err, "Changed comment %d.", edit)
			case len(drop) > 0:
				dropped, err := review.Drop(ctx, name, drop...)
				return conclude(cmd, dropped, err, "Dropped %s.", plain.Count(len(dropped), "comment"))
			}
			comments, err := review.Comments(ctx, name)
			if err != nil || wantsJSON(cmd) || len(comments) == 0 {
				return conclude(cmd, comments, err, "There is no unsent comment.")
			}
			return printComments(comments)
		},
	})
	cmd.Flags().BoolVar(&send, "send", false, "queue them all as one prompt")
	cmd.Flags().IntSliceVar(&drop, "drop", nil, "delete the comment with this `ID`; may be repeated")
	cmd.Flags().IntVar(&edit, "edit", 0, "give the comment with this `ID` the text of -m")
	cmd.Flags().StringVarP(&message, "message", "m", "", "a note to send with them, or the new `TEXT` of one")
	waiting.addTo(cmd)
	return cmd
}

func printComments(comments []control.Comment) error {
	rows := [][]string{{"ID", "TURN", "AGENT", "ON", "COMMENT"}}
	for _, c := range comments {
		turn := "-"
		if c.Turn > 0 {
			turn = strconv.Itoa(c.Turn)
		} else if c.Draft != "" {
			turn = "draft"
		}
		text := strings.Join(strings.Fields(c.Text), " ")
		rows = append(rows, []string{strconv.Itoa(c.ID), turn, cmp.Or(c.Agent, "-"), plain.Place(c) + plain.Since(c), text})
	}
	return printTable(rows)
}

// maxLeftOut is how many files a warning names.
const maxLeftOut = 8

func reviewCommand(a *app) *cobra.Command {
	var opts control.AskOptions
	var waiting waitFlags
	cmd := withJSON(&cobra.Command{
		Use:   "review NAME TURN [AGENT]",
		Short: "Have an agent review a turn",
		Long: `Queues a prompt that asks AGENT to review TURN, with that turn's prompts and its
patch. With no AGENT it goes to a read-only one. With "all" for TURN, the patch is
everything since the sandbox began, or with --draft all that has not landed from
that draft. Files past 96 KiB of patch are only named.`,
		Example: `  baton review api 14 --wait
  baton review api all auditor -m 'Look for SQL injection.'
  baton review api all --draft coder`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Turn, err = turnOr("all", args[1]); err != nil {
				return err
			}
			if err := waiting.check(); err != nil {
				return err
			}
			opts.Agent = argOr(args, 2, "")
			asked, err := a.client.Review.Ask(cmd.Context(), args[0], opts)
			if err != nil {
				return err
			}
			if len(asked.LeftOut) > 0 {
				warn("the patch is too long, so the prompt only names " + plain.Some(asked.LeftOut, maxLeftOut))
			}
			return a.followPrompts(cmd, args[0], []control.Prompt{asked.Prompt}, waiting)
		},
	})
	cmd.Flags().StringVarP(&opts.Note, "message", "m", "", "a `TEXT` that says what to look for")
	a.agentFlag(cmd, &opts.Draft, "draft", "review the unlanded work of this `AGENT`")
	waiting.addTo(cmd)
	return cmd
}

func seenCommand(a *app) *cobra.Command {
	var all bool
	cmd := withJSON(&cobra.Command{
		Use:   "seen NAME [TURN...]",
		Short: "Mark turns as seen",
		Long: `A turn in which an agent changed files is marked unseen until you open its diff in
the workbench. This clears the mark. With --json it prints the turns that had it.`,
		Example: "  baton seen api 14 15\n  baton seen api --all",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			turns := make([]int, len(args)-1)
			if all == (len(turns) > 0) {
				return usagef("name the turns, or use --all")
			}
			for i := range turns {
				if turns[i], err = turnNumber(args[i+1], 1); err != nil {
					return err
				}
			}
			marked, err := a.client.Review.MarkSeen(cmd.Context(), args[0], turns...)
			return conclude(cmd, marked, err, "Marked %s as seen.", plain.Count(len(marked), "turn"))
		},
	})
	cmd.Flags().BoolVar(&all, "all", false, "every turn")
	return cmd
}
