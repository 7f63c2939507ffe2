package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/assets"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/team"
	"github.com/baton/baton/ui/internal/tui"
)

func (a *app) config() *cobra.Command {
	var asJSON bool
	check := a.command(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Print the settings, or a team file, as baton reads them",
		Long: `Reads FILE, by default your config.toml, and prints it with the defaults filled
in. FILE may be a team file, whose mistakes it reports as "baton up" would. A
program that this machine lacks is only a warning. It runs nothing, and starts no
supervisor.`,
		Example: "  baton config check\n  baton config check baton.toml --json",
		RunE: func(_ *cobra.Command, args []string) error {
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
	jsonFlag(check, &asJSON)
	defaults := a.command(&cobra.Command{
		Use:   "defaults",
		Short: "Print the default settings, with comments",
		Long: `Prints a config.toml that changes nothing, and explains every setting. Yours is
~/.config/baton/config.toml, unless XDG_CONFIG_HOME or BATON_HOME moves it.`,
		Example: "  baton config defaults | less",
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Print(assets.DefaultConfig())
			return err
		},
	})
	return group("config", "Check the settings or a team file, or print the defaults", "  baton config check\n  baton config defaults", check, defaults)
}

// The reports have the keys of the files, and their own types so that the JSON
// does not follow a change in package config.
type (
	settingsReport struct {
		Shell       string                    `json:"shell"`
		TTL         string                    `json:"ttl"`
		History     int                       `json:"history"`
		Theme       config.Theme              `json:"theme"`
		Clipboard   config.Clipboard          `json:"clipboard"`
		Keys        map[string]any            `json:"keys"`
		Checkpoints checkpointsReport         `json:"checkpoints"`
		Alerts      alertsReport              `json:"alerts"`
		Profiles    []profileReport           `json:"profiles"`
		Provider    string                    `json:"provider"`
		Providers   map[string]providerReport `json:"providers"`
	}
	providerReport struct {
		limitsReport
		Env          []string `json:"env,omitempty"`
		Read         []string `json:"read,omitempty"`
		Write        []string `json:"write,omitempty"`
		Kubeconfig   string   `json:"kubeconfig,omitempty"`
		Context      string   `json:"context,omitempty"`
		Namespace    string   `json:"namespace,omitempty"`
		RuntimeClass string   `json:"runtime_class,omitempty"`
		StartTimeout string   `json:"start_timeout,omitempty"`
	}
	limitsReport struct {
		Image       string  `json:"image,omitempty"`
		Network     string  `json:"network,omitempty"`
		MemoryBytes int64   `json:"memory_bytes,omitempty"`
		CPUs        float64 `json:"cpus,omitempty"`
	}
	alertsReport struct {
		After    string   `json:"after"`
		Bell     bool     `json:"bell"`
		Terminal bool     `json:"terminal"`
		Command  []string `json:"command,omitempty"`
	}
	checkpointsReport struct {
		Enabled     bool     `json:"enabled"`
		MaxFileSize string   `json:"max_file_size"`
		MaxSize     string   `json:"max_size"`
		Keep        string   `json:"keep"`
		Ignore      []string `json:"ignore"`
	}
	profileReport struct {
		Name     string   `json:"name"`
		Base     string   `json:"base,omitempty"`
		Command  []string `json:"command,omitempty"`
		Args     []string `json:"args,omitempty"`
		Headless []string `json:"headless,omitempty"`
		// Env has only the names, since the values are often keys.
		Env    []string `json:"env,omitempty"`
		URL    string   `json:"url,omitempty"`
		Model  string   `json:"model,omitempty"`
		KeyEnv string   `json:"key_env,omitempty"`
	}
	teamReport struct {
		Trust    team.Trust      `json:"trust"`
		Sandbox  sandboxReport   `json:"sandbox"`
		Agents   []agentReport   `json:"agents"`
		Services []serviceReport `json:"services"`
		Steps    []stepReport    `json:"steps"`
	}
	sandboxReport struct {
		Name     string `json:"name"`
		Dir      string `json:"dir"`
		Provider string `json:"provider"`
		Copy     bool   `json:"copy"`
		TTL      string `json:"ttl,omitempty"`
		limitsReport
	}
	agentReport struct {
		Name       string         `json:"name"`
		Mode       workspace.Mode `json:"mode"`
		Profile    string         `json:"profile,omitempty"`
		AllowShell bool           `json:"allow_shell"`
		Gate       bool           `json:"gate"`
		Command    []string       `json:"command,omitempty"`
	}
	serviceReport struct {
		Name    string   `json:"name"`
		Command []string `json:"command"`
	}
	stepReport struct {
		Name    string   `json:"name"`
		Agent   string   `json:"agent"`
		Prompt  string   `json:"prompt,omitempty"`
		Command []string `json:"command,omitempty"`
		After   []string `json:"after"`
		Timeout string   `json:"timeout,omitempty"`
	}
)

func (a *app) checkSettings(path string, asJSON bool) error {
	s, err := config.Load(path)
	if err == nil {
		err = tui.CheckKeys(s, path)
	}
	if err != nil {
		return err
	}
	kept := checkpointsReport{
		s.Checkpoints.Enabled, plain.Bytes(s.Checkpoints.MaxFileSize), plain.Bytes(s.Checkpoints.MaxSize), durationText(s.Checkpoints.Keep),
		strings.FieldsFunc(s.Checkpoints.Ignore, func(r rune) bool { return r == '\n' }),
	}
	alerts := alertsReport{durationText(s.Alerts.After), s.Alerts.Bell, s.Alerts.Terminal, s.Alerts.Command}
	report := settingsReport{s.Shell, durationText(s.TTL), s.History, s.Theme, s.Clipboard, map[string]any{"leave_pane": s.LeavePaneKey}, kept, alerts, []profileReport{}, s.Provider, map[string]providerReport{}}
	for action, keys := range s.Keys {
		report.Keys[action] = keys
	}
	for name, p := range s.Providers {
		report.Providers[name] = providerReport{reportLimits(p.Image, p.Limits), p.Env, p.Read, p.Write, p.Kubeconfig, p.Context, p.Namespace, p.RuntimeClass, durationText(p.StartTimeout)}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		if _, err := a.services.FindProfile(s, name, os.Environ()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		p := s.Profiles[name]
		if endpoint, err := url.Parse(p.URL); err == nil {
			p.URL = endpoint.Redacted()
		}
		report.Profiles = append(report.Profiles, profileReport{name, p.Base, p.Command, p.Args, p.Headless, slices.Sorted(maps.Keys(p.Env)), p.URL, p.Model, p.KeyEnv})
	}
	if asJSON {
		return printJSON(report)
	}
	if _, err := os.Stat(path); err != nil {
		say("There is no %s, so these are the defaults.", plain.Path(path))
	}
	rows := [][]string{{"shell", s.Shell}, {"ttl", report.TTL}, {"history", strconv.Itoa(s.History)}, {"theme", string(s.Theme)}, {"clipboard", string(s.Clipboard)}, {"keys.leave_pane", s.LeavePaneKey}}
	for _, action := range slices.Sorted(maps.Keys(s.Keys)) {
		rows = append(rows, []string{"keys." + action, strings.Join(s.Keys[action], " ")})
	}
	rows = append(rows, [][]string{
		{"checkpoints.enabled", strconv.FormatBool(kept.Enabled)}, {"checkpoints.max_file_size", kept.MaxFileSize},
		{"checkpoints.max_size", kept.MaxSize}, {"checkpoints.keep", kept.Keep}, {"checkpoints.ignore", team.Words(kept.Ignore)},
		{"alerts.after", alerts.After}, {"alerts.bell", strconv.FormatBool(alerts.Bell)},
		{"alerts.terminal", strconv.FormatBool(alerts.Terminal)}, {"alerts.command", team.Words(alerts.Command)},
	}...)
	rows = append(rows, []string{"provider", s.Provider})
	for _, name := range config.ProviderNames() {
		p := s.Providers[name]
		for _, row := range append(team.Limits(p.Image, p.Limits), [][]string{
			{"env", strings.Join(p.Env, ", ")}, {"read", team.Words(p.Read)}, {"write", team.Words(p.Write)}, {"kubeconfig", p.Kubeconfig},
			{"context", p.Context}, {"namespace", p.Namespace}, {"runtime_class", p.RuntimeClass}, {"start_timeout", durationText(p.StartTimeout)},
		}...) {
			if row[1] != "" {
				rows = append(rows, []string{"providers." + name + "." + row[0], row[1]})
			}
		}
	}
	for _, p := range report.Profiles {
		for _, row := range [][]string{
			{"base", p.Base}, {"command", team.Words(p.Command)}, {"args", team.Words(p.Args)}, {"headless", team.Words(p.Headless)},
			{"env", strings.Join(p.Env, ", ")}, {"url", p.URL}, {"model", p.Model}, {"key_env", p.KeyEnv},
		} {
			if row[1] != "" {
				rows = append(rows, []string{"profiles." + p.Name + "." + row[0], row[1]})
			}
		}
	}
	return printTable(rows)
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
		say("`baton up` would stop on this machine: %s", plain.Line(problem.Error()))
	}
	trust, err := team.TrustOf(a.control.Paths, file)
	if err != nil {
		return err
	}
	if !asJSON {
		return printTable(append(team.Describe(file), []string{"trust", string(trust)}))
	}
	sb := file.Sandbox
	report := teamReport{Trust: trust, Sandbox: sandboxReport{sb.Name, sb.Dir, sb.Provider, sb.Copy, durationText(sb.TTL), reportLimits(sb.Image, sb.Limits)}, Services: []serviceReport{}, Steps: []stepReport{}}
	for _, agent := range file.Agents {
		report.Agents = append(report.Agents, agentReport{agent.Name, team.Mode(agent), agent.Profile, agent.AllowShell, agent.Gate, agent.Command})
	}
	for _, service := range file.Services {
		report.Services = append(report.Services, serviceReport{service.Name, service.Command})
	}
	for _, step := range file.Steps {
		report.Steps = append(report.Steps, stepReport{step.Name, step.Agent, step.Prompt, step.Command, append([]string{}, step.After...), durationText(step.Timeout)})
	}
	return printJSON(report)
}

func reportLimits(image string, l config.Limits) limitsReport {
	return limitsReport{image, l.Network, l.MemoryBytes, l.CPUs}
}

func durationText(d time.Duration) string { return (*duration)(&d).String() }
