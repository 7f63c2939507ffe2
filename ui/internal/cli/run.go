package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/team"
)

type runReport struct {
	Sandbox string        `json:"sandbox"`
	OK      bool          `json:"ok"`
	Steps   []team.Result `json:"steps"`
}

func runCommand(a *app) *cobra.Command {
	var path string
	cmd := withJSON(&cobra.Command{
		GroupID: groupTeams,
		Use:     "run TASK",
		Short:   "Run the steps of baton.toml on a task",
		Long: `Runs each step of a team file in a pane of its own, once the steps before it have
succeeded: writers as turns, readers side by side. Then prints their answers.

A failed step stops those that depend on it, and makes the exit code 1. Ctrl-C
ends the steps that are running. Trust the file first, with "baton up".`,
		Example: "  baton run 'Add retries to the uploader'\n  baton run --json --file teams/review.toml \"$(cat task.md)\"",
		RunE: func(cmd *cobra.Command, args []string) error {
			if strings.TrimSpace(args[0]) == "" {
				return usagef("TASK is empty: say what the team should do")
			}
			loaded, err := a.readyTeam(cmd.Context(), path)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			results, err := loaded.Run(ctx, args[0])
			if err != nil {
				return err
			}
			failed := slices.IndexFunc(results, func(r team.Result) bool { return r.Status == team.Failed })
			if wantsJSON(cmd) {
				ok := !slices.ContainsFunc(results, func(r team.Result) bool { return r.Status != team.OK })
				err = printJSON(runReport{Sandbox: loaded.file.Sandbox.Name, OK: ok, Steps: results})
			} else {
				printAnswers(results)
			}
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case failed >= 0:
				return fmt.Errorf("the step %s failed: %s", results[failed].Name, results[failed].Error)
			}
			return err
		},
	})
	cmd.Flags().StringVar(&path, "file", teamFile, "the team `FILE`")
	return cmd
}

// readyTeam sets up what the steps need: the sandbox, its agents and its services, but not the agents' own panes.
func (a *app) readyTeam(ctx context.Context, path string) (loadedTeam, error) {
	l, err := a.loadTeam(ctx, path)
	switch {
	case err != nil:
		return l, err
	case len(l.file.Steps) == 0:
		return l, fmt.Errorf("%s has no steps: add a table such as [steps.code], with an agent", l.file.Path)
	case l.trust != team.Trusted:
		l.show()
		return l, fmt.Errorf("nothing was run: trust the file first, with `%s`", l.up)
	case l.LacksConsent():
		return l, fmt.Errorf("%w: to accept that, run `%s --%s`", errOnHost, l.up, consentFlag)
	}
	if err := l.Attach(ctx, false); err != nil {
		return l, err
	}
	return l, l.StartServices(ctx)
}

func printAnswers(results []team.Result) {
	for _, r := range results {
		if r.Answer != "" {
			fmt.Printf("== %s (%s): %s\n", r.Name, r.Agent, r.Status)
			for line := range strings.SplitSeq(r.Answer, "\n") {
				fmt.Println(plain.Line(line))
			}
		}
	}
}
