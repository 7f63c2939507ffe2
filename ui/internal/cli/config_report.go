package cli

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/team"
)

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
		Env          []string          `json:"env,omitempty"`
		Read         []string          `json:"read,omitempty"`
		Write        []string          `json:"write,omitempty"`
		Kubeconfig   string            `json:"kubeconfig,omitempty"`
		Context      string            `json:"context,omitempty"`
		Namespace    string            `json:"namespace,omitempty"`
		RuntimeClass string            `json:"runtime_class,omitempty"`
		StartTimeout string            `json:"start_timeout,omitempty"`
		Own          map[string]string `json:"own,omitempty"`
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

		API             string   `json:"api,omitempty"`
		Temperature     *float64 `json:"temperature,omitempty"`
		MaxOutputTokens int      `json:"max_output_tokens,omitempty"`
		Thinking        string   `json:"thinking,omitempty"`
		ThinkingBudget  int      `json:"thinking_budget,omitempty"`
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

		Draft        bool               `json:"draft,omitempty"`
		Land         control.LandPolicy `json:"land,omitempty"`
		Check        string             `json:"check,omitempty"`
		CheckTimeout string             `json:"check_timeout,omitempty"`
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

func reportSettings(s config.Settings) settingsReport {
	kept := s.Checkpoints
	report := settingsReport{
		Shell: s.Shell, TTL: durationText(s.TTL), History: s.History, Theme: s.Theme, Clipboard: s.Clipboard, Provider: s.Provider,
		Keys: map[string]any{"leave_pane": s.LeavePaneKey}, Profiles: []profileReport{}, Providers: map[string]providerReport{},
		Alerts: alertsReport{durationText(s.Alerts.After), s.Alerts.Bell, s.Alerts.Terminal, s.Alerts.Command},
		Checkpoints: checkpointsReport{
			kept.Enabled, plain.Bytes(kept.MaxFileSize), plain.Bytes(kept.MaxSize), durationText(kept.Keep),
			strings.FieldsFunc(kept.Ignore, func(r rune) bool { return r == '\n' }),
		},
	}
	for action, keys := range s.Keys {
		report.Keys[action] = keys
	}
	for name, p := range s.Providers {
		limits, timeout := reportLimits(p.Image, p.Limits), durationText(p.StartTimeout)
		report.Providers[name] = providerReport{
			limits, p.Env, p.Read, p.Write, p.Kubeconfig, p.Context, p.Namespace, p.RuntimeClass, timeout, p.Own,
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		p := s.Profiles[name]
		if endpoint, err := url.Parse(p.URL); err == nil {
			p.URL = endpoint.Redacted()
		}
		env := slices.Sorted(maps.Keys(p.Env))
		report.Profiles = append(report.Profiles, profileReport{
			name, p.Base, p.Command, p.Args, p.Headless, env, p.URL, p.Model, p.KeyEnv,
			p.API, p.Temperature, p.MaxOutputTokens, p.Thinking, p.ThinkingBudget,
		})
	}
	return report
}

// settingsRows returns a key and its value for each setting. Those of providers and profiles are left out where they are empty.
func settingsRows(s config.Settings, report settingsReport) [][]string {
	rows := [][]string{
		{"shell", s.Shell}, {"ttl", report.TTL}, {"history", strconv.Itoa(s.History)}, {"theme", string(s.Theme)},
		{"clipboard", string(s.Clipboard)}, {"keys.leave_pane", s.LeavePaneKey},
	}
	for _, action := range slices.Sorted(maps.Keys(s.Keys)) {
		rows = append(rows, []string{"keys." + action, strings.Join(s.Keys[action], " ")})
	}
	kept, alerts := report.Checkpoints, report.Alerts
	rows = append(rows, [][]string{
		{"checkpoints.enabled", strconv.FormatBool(kept.Enabled)}, {"checkpoints.max_file_size", kept.MaxFileSize},
		{"checkpoints.max_size", kept.MaxSize}, {"checkpoints.keep", kept.Keep}, {"checkpoints.ignore", team.Words(kept.Ignore)},
		{"alerts.after", alerts.After}, {"alerts.bell", strconv.FormatBool(alerts.Bell)},
		{"alerts.terminal", strconv.FormatBool(alerts.Terminal)}, {"alerts.command", team.Words(alerts.Command)}, {"provider", s.Provider},
	}...)
	addTable := func(table string, entries [][]string) {
		for _, entry := range entries {
			if key, value := entry[0], entry[1]; value != "" {
				rows = append(rows, []string{table + "." + key, value})
			}
		}
	}
	for _, name := range config.ProviderNames() {
		p := s.Providers[name]
		entries := append(team.Limits(p.Image, p.Limits), [][]string{
			{"env", strings.Join(p.Env, ", ")}, {"read", team.Words(p.Read)}, {"write", team.Words(p.Write)},
			{"kubeconfig", p.Kubeconfig}, {"context", p.Context}, {"namespace", p.Namespace}, {"runtime_class", p.RuntimeClass},
			{"start_timeout", durationText(p.StartTimeout)},
		}...)
		for _, key := range slices.Sorted(maps.Keys(p.Own)) {
			entries = append(entries, []string{key, p.Own[key]})
		}
		addTable("providers."+name, entries)
	}
	for _, p := range report.Profiles {
		var temperature string
		if p.Temperature != nil {
			temperature = fmt.Sprint(*p.Temperature)
		}
		addTable("profiles."+p.Name, [][]string{
			{"base", p.Base}, {"command", team.Words(p.Command)}, {"args", team.Words(p.Args)}, {"headless", team.Words(p.Headless)},
			{"env", strings.Join(p.Env, ", ")}, {"api", p.API}, {"url", p.URL}, {"model", p.Model}, {"key_env", p.KeyEnv},
			{"temperature", temperature}, {"max_output_tokens", countIfSet(p.MaxOutputTokens)},
			{"thinking", p.Thinking}, {"thinking_budget", countIfSet(p.ThinkingBudget)},
		})
	}
	return rows
}

func countIfSet(count int) string {
	if count == 0 {
		return ""
	}
	return strconv.Itoa(count)
}

func reportLimits(image string, l config.Limits) limitsReport {
	return limitsReport{image, l.Network, l.MemoryBytes, l.CPUs}
}

func durationText(d time.Duration) string { return (*duration)(&d).String() }
