package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton/assets"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/team"
	"github.com/baton/baton/ui/internal/tui"
)

func configCommand(a *app) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:     "config",
		Short:   "Check the settings or a team file, or print the defaults",
		Example: "  baton config check\n  baton config defaults",
	}, configCheck(a), configDefaults())
}

func configCheck(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Print the settings, or a team file, as baton reads them",
		Long: `Reads FILE, by default your config.toml, and prints it with the defaults filled
in. FILE may be a team file, whose mistakes it reports as "baton up" would. A
program that this machine lacks is only a warning. It runs nothing, and starts no
supervisor.`,
		Example: "  baton config check\n  baton config check baton.toml --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			asJSON := wantsJSON(cmd)
			if len(args) == 0 {
				return a.checkSettings(a.control.Paths.ConfigFile, asJSON)
			}
			args[0] = teamFileAt(args[0])
			file, err := config.LoadTeam(args[0])
			switch name := filepath.Base(args[0]); {
			case errors.Is(err, os.ErrNotExist):
				return fmt.Errorf("there is no file %s: name another, or none for your own settings", args[0])
			case err == nil:
				return a.checkTeam(file, asJSON)
			case name == "config.toml" || (name != teamFile && errors.Is(err, config.ErrNoTeam)):
				return a.checkSettings(args[0], asJSON)
			}
			return err
		},
	})
}

func configDefaults() *cobra.Command {
	return &cobra.Command{
		Use:   "defaults",
		Short: "Print the default settings, with comments",
		Long: `Prints a config.toml that changes nothing, and explains every setting. Yours is
~/.config/baton/config.toml, unless XDG_CONFIG_HOME or BATON_HOME moves it.`,
		Example: "  baton config defaults | less",
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Print(assets.DefaultConfig())
			return err
		},
	}
}

func (a *app) checkSettings(path string, asJSON bool) error {
	s, err := config.Load(path)
	if err == nil {
		err = tui.CheckKeys(s, path)
	}
	if err != nil {
		return err
	}
	report := reportSettings(s)
	for _, p := range report.Profiles {
		if _, err := a.services.FindProfile(s, p.Name, os.Environ()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if asJSON {
		return printJSON(report)
	}
	if _, err := os.Stat(path); err != nil {
		say("There is no %s, so these are the defaults.", plain.Path(path))
	}
	return printTable(settingsRows(s, report))
}

func (a *app) checkTeam(file config.Team, asJSON bool) error {
	settings, err := a.settings()
	if err != nil {
		return err
	}
	file = file.WithDefaults(settings)
	_, missing, err := team.CheckFile(file, a.teamOptions(settings))
	if err != nil {
		return err
	}
	for _, problem := range missing {
		say("`baton up` would stop on this machine: %s", problem)
	}
	trust, err := team.TrustOf(a.control.Paths, file)
	if err != nil {
		return err
	}
	if !asJSON {
		return printTable(append(team.Describe(file), []string{"trust", string(trust)}))
	}
	sb := file.Sandbox
	report := teamReport{Trust: trust, Services: []serviceReport{}, Steps: []stepReport{}}
	report.Sandbox = sandboxReport{sb.Name, sb.Dir, sb.Provider, sb.Copy, durationText(sb.TTL), reportLimits(sb.Image, sb.Limits)}
	for _, agent := range file.Agents {
		report.Agents = append(report.Agents, agentReport{
			agent.Name, team.Mode(agent), agent.Profile, agent.AllowShell, agent.Gate, agent.Command,
			agent.Draft, team.Land(agent), agent.Check, durationText(agent.CheckTimeout),
		})
	}
	for _, service := range file.Services {
		report.Services = append(report.Services, serviceReport{service.Name, service.Command})
	}
	for _, step := range file.Steps {
		after := append([]string{}, step.After...) // JSON has a list here, and never null.
		report.Steps = append(report.Steps, stepReport{step.Name, step.Agent, step.Prompt, step.Command, after, durationText(step.Timeout)})
	}
	return printJSON(report)
}
