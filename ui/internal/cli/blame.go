package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// A blamedLine has no Turn if that is unknown.
type blamedLine struct {
	Line    int    `json:"line"`
	Turn    *int   `json:"turn"`
	Agent   string `json:"agent"`
	Text    string `json:"text"`
	Prompt  string `json:"prompt,omitempty"`
	Command string `json:"command,omitempty"`
	Outside bool   `json:"outside,omitempty"`
	Live    bool   `json:"in_progress,omitempty"`
}

func blameCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "blame NAME PATH",
		Short: "Show the turn, agent and prompt behind each line",
		Long: `Prints a file as it is now, with the turn and the agent that wrote each line, and
then each of those turns' prompts. PATH is from the top of the sandbox's folder.

Turn 0 is the beginning, and a * marks the turn in progress. A line that an undo or a
restore brought back is its first author's. One whose checkpoints have expired is
unknown.`,
		Example: "  baton blame api src/cart.js\n  baton blame api src/cart.js --json | jq '.[7]'",
		RunE: func(cmd *cobra.Command, args []string) error {
			blame, err := a.client.History.Blame(cmd.Context(), args[0], args[1])
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(blamedLines(blame))
			case len(blame.Lines) == 0:
				return done(nil, "%s is empty.", args[1])
			}
			return printBlame(os.Stdout, blame)
		},
	})
}

func blamedLines(blame control.Blame) []blamedLine {
	lines := make([]blamedLine, len(blame.Lines))
	for i, line := range blame.Lines {
		turn := blame.Turns[line.Turn]
		lines[i] = blamedLine{
			Line: i + 1, Agent: turn.Agent, Text: line.Text, Prompt: turn.Prompt, Command: turn.Command,
			Outside: turn.Outside, Live: line.Turn > 0 && turn.EndedAt.IsZero(),
		}
		if line.Turn != control.UnknownTurn {
			lines[i].Turn = &line.Turn
		}
	}
	return lines
}

// printBlame writes each line after its turn and author, and then what each of those turns was for.
func printBlame(to io.Writer, blame control.Blame) error {
	turnWidth, authorWidth, digits := 0, 0, len(strconv.Itoa(len(blame.Lines)))
	for _, line := range blame.Lines {
		turn, author := plain.Blamed(blame, line.Turn)
		turnWidth, authorWidth = max(turnWidth, len(turn)), max(authorWidth, ansi.StringWidth(author))
	}
	credit := func(number int) string {
		turn, author := plain.Blamed(blame, number)
		padding := max(authorWidth-ansi.StringWidth(author), 0) // Package fmt would count runes, and not columns.
		return fmt.Sprintf("%*s %s%s", turnWidth, turn, author, strings.Repeat(" ", padding))
	}
	out := bufio.NewWriter(to)
	for i, line := range blame.Lines {
		fmt.Fprintf(out, "%s %*d  %s\n", credit(line.Turn), digits, i+1, plain.Code(line.Text))
	}
	if len(blame.Turns) > 0 {
		fmt.Fprintln(out)
	}
	for _, number := range slices.Sorted(maps.Keys(blame.Turns)) {
		fmt.Fprintln(out, credit(number), plain.Line(plain.BriefTask(blame.Turns[number])))
	}
	return out.Flush()
}
