package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

func diffCommand(a *app) *cobra.Command {
	var opts control.DiffOptions
	var stat bool
	cmd := withJSON(&cobra.Command{
		Use:   "diff NAME [TURN]",
		Short: "Print a turn's changes as a patch",
		Long: `Prints what a turn changed, or so far the one in progress, as a patch that
"git apply" accepts. With no TURN it is everything since the sandbox began. Secrets
such as .env, and files too large to store, are only named.

TURN may be a range, such as 12..14, which includes both ends. --agent keeps only that
agent's turns, even in a file that others changed too. If they took turns at the same
lines, it prints no patch, names the files, and exits 1.

--draft prints what an agent has not landed yet, even while it is at work.`,
		Example: `  baton diff api 14
  baton diff api --stat
  baton diff api 12..14 --path src
  baton diff api --agent coder
  baton diff api --draft coder
  baton diff api 14 | git apply --check -R`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Draft != "" && (len(args) > 1 || cmd.Flags().Changed("agent")) {
				return usagef("--draft is work that is in no turn yet, so it goes with neither TURN nor --agent")
			}
			if len(args) > 1 {
				if opts.Turn, opts.Through, err = turnRange(args[1]); err != nil {
					return err
				}
			}
			if opts.Through == opts.Turn {
				opts.Through = 0
			}
			if cmd.Flags().Changed("agent") && opts.Agent == "" {
				return usagef("--agent is empty: name one from `baton turns`")
			}
			if !stat && !wantsJSON(cmd) {
				return a.printPatch(cmd.Context(), args[0], opts)
			}
			var changes []checkpoint.Change
			if opts.Through == 0 && opts.Agent == "" && len(opts.Paths)+len(opts.Except) == 0 {
				changes, err = a.client.Changes(cmd.Context(), args[0], opts.Span) // An older supervisor answers this too.
			} else {
				changes, err = a.client.History.Stat(cmd.Context(), args[0], opts)
			}
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(changes)
			}
			return printChanges(changes)
		},
	})
	cmd.Flags().StringArrayVar(&opts.Paths, "path", nil, "only what is at or under this `PATH`; may be repeated")
	cmd.Flags().StringArrayVar(&opts.Except, "except", nil, "leave out what is at or under this `PATH`; may be repeated")
	cmd.Flags().StringVar(&opts.Agent, "agent", "", "only the turns of this `AGENT`")
	a.agentFlag(cmd, &opts.Draft, "draft", "the unlanded work of this `AGENT`")
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files in place of the patch")
	return cmd
}

// printPatch is exact for a pipe. For a terminal it is coloured, and made harmless.
func (a *app) printPatch(ctx context.Context, sandbox string, opts control.DiffOptions) error {
	opts.NoBinary = onTerminal(os.Stdout)
	patch, err := a.client.Diff(ctx, sandbox, opts)
	if err != nil {
		return err
	}
	defer patch.Close()
	if opts.NoBinary {
		err = showPatch(bufio.NewReader(patch))
	} else {
		_, err = io.Copy(os.Stdout, patch)
	}
	if err != nil {
		return fmt.Errorf("the patch was cut short: %w", err)
	}
	return nil
}

func showPatch(patch *bufio.Reader) error {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	styles := map[byte]ansi.Style{
		'+': ansi.Style{}.ForegroundColor(ansi.Green), '-': ansi.Style{}.ForegroundColor(ansi.Red),
		'@': ansi.Style{}.ForegroundColor(ansi.Cyan), 'd': ansi.Style{}.Bold(),
	}
	if os.Getenv("NO_COLOR") != "" {
		styles = nil
	}
	for {
		line, err := patch.ReadString('\n')
		if line == "" {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = plain.Line(cell)
		}
		fmt.Fprintln(out, styles[line[0]].Styled(strings.Join(cells, "\t")))
	}
}
