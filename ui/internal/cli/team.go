package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/team"
)

const teamFile = "baton.toml"

func upCommand(a *app) *cobra.Command {
	var trust, consent bool
	cmd := withJSON(&cobra.Command{
		Use:   "up [FILE]",
		Short: "Set up the team in baton.toml",
		Long: `Makes the sandbox that a team file names, attaches its agents, and starts their
panes and its services. What is already so is left alone.

A team file runs nothing until you have trusted that very content at that path.
baton shows what it would run and asks; without a terminal it takes --trust.
Running programs on this host is a separate consent, which has its own flag.`,
		Example: "  baton up --unsafe-allow-host-commands\n  baton up teams/review.toml --trust",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			loaded, err := a.loadTeam(ctx, argOr(args, 0, teamFile))
			if err != nil {
				return err
			}
			if err := loaded.approve(trust, consent); err != nil {
				return err
			}
			if err := loaded.Attach(ctx, consent); err != nil {
				return err
			}
			if loaded.trust != team.Trusted { // This follows Attach, which refuses an agent, so that no agent can trust a file.
				if err := team.RecordTrust(a.control.Paths, loaded.file); err != nil {
					return err
				}
			}
			if err := errors.Join(loaded.StartServices(ctx), loaded.StartAgents(ctx)); err != nil {
				return err
			}
			a.warnOfRemoteState()
			sb, err := a.client.Show(ctx, loaded.file.Sandbox.Name)
			return conclude(cmd, sb, err, "%s is up. See it with `baton open %[1]s`.", sb.Name)
		},
	})
	cmd.Flags().BoolVar(&trust, "trust", false, "trust the file as it is now, without being asked")
	cmd.Flags().BoolVar(&consent, consentFlag, false, "let its programs run on this host, with no isolation")
	return cmd
}

// A loadedTeam was read once, so what is shown, trusted and run is the same content.
type loadedTeam struct {
	*team.Team
	file  config.Team
	trust team.Trust
	// up is the command that sets it up.
	up string
}

// teamFileAt lets a folder stand for its team file.
func teamFileAt(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, teamFile)
	}
	return path
}

// upLine is the command that sets up the team file at path, quoted so that the user can paste it.
func upLine(path string) string {
	if path == teamFile {
		return "baton up"
	}
	return plain.Command("baton", "up", path)
}

func (a *app) teamOptions(settings config.Settings) team.Options {
	return team.Options{Client: a.client, Settings: settings, FindProfile: a.services.FindProfile, Env: os.Environ(), Say: say}
}

func (a *app) loadTeam(ctx context.Context, path string) (l loadedTeam, err error) {
	path = teamFileAt(path)
	l.up = upLine(path)
	l.file, err = config.LoadTeam(path)
	if errors.Is(err, fs.ErrNotExist) {
		const advice = `name another, or write one, starting with the lines [agents.coder] and profile = "claude"`
		return l, fmt.Errorf("there is no team file %s: %s", path, advice)
	} else if err != nil {
		return l, err
	}
	settings, err := a.settings()
	if err != nil {
		return l, err
	}
	l.file = l.file.WithDefaults(settings)
	if l.trust, err = team.TrustOf(a.control.Paths, l.file); err != nil {
		return l, err
	}
	l.Team, err = team.Check(ctx, l.file, a.teamOptions(settings))
	return l, err
}

// approve returns nil if the team may be set up. trust and consent are the command's flags. A file that is not trusted is shown, and
// on a terminal the user is asked.
func (l loadedTeam) approve(trust, consent bool) error {
	asks := l.trust != team.Trusted && !trust
	if l.trust != team.Trusted {
		l.show()
	}
	switch {
	case l.LacksConsent() && !consent && asks && !interactive():
		return fmt.Errorf("%w; to accept the file and that, run `%s --trust --%s`", errOnHost, l.up, consentFlag)
	case l.LacksConsent() && !consent:
		return fmt.Errorf("%w: to accept that, add --%s", errOnHost, consentFlag)
	case !asks:
		return nil
	case !interactive():
		return fmt.Errorf("nothing was run: if you trust the file, run `%s --trust`", l.up)
	}
	if !agrees("Trust this file?") {
		return errors.New("the file is not trusted, so nothing was run")
	}
	return nil
}

var errOnHost = errors.New("nothing was run: the team's programs would run on this host as you, with no isolation")

func (l loadedTeam) show() {
	state := "is not trusted yet"
	if l.trust == team.Changed {
		state = "has changed since you trusted it, perhaps by an agent's hand"
	}
	say("%s %s. It asks for:", plain.Path(l.file.Path), state)
	rows, width := team.Describe(l.file), 0
	for _, row := range rows {
		width = max(width, len(row[1]))
	}
	for _, row := range rows {
		say("  %-7s  %-*s  %s", row[0], width, row[1], row[2])
	}
}

type runReport struct {
	Sandbox string        `json:"sandbox"`
	OK      bool          `json:"ok"`
	Steps   []team.Result `json:"steps"`
}

func runCommand(a *app) *cobra.Command {
	var path string
	cmd := withJSON(&cobra.Command{
		Use:   "run TASK",
		Short: "Run the steps of baton.toml on a task",
		Long: `Runs each step of a team file in a pane of its own, once the steps before it have
succeeded: writers as turns, readers and agents with a draft side by side. Then prints
their answers. A step in a draft is done once its work has landed, or waits for review.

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
