package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Theme chooses the workbench's colours.
type Theme string

// The themes. ThemeAuto asks the terminal for its background.
const (
	ThemeAuto  Theme = "auto"
	ThemeDark  Theme = "dark"
	ThemeLight Theme = "light"
)

// Clipboard says which panes' programs may set the user's clipboard. None may read it.
type Clipboard string

// The choices. ClipboardFocused is the pane that is being typed in.
const (
	ClipboardFocused Clipboard = "focused"
	ClipboardAlways  Clipboard = "always"
	ClipboardNever   Clipboard = "never"
)

const maxHistory = 1_000_000

// Settings is the content of config.toml, with defaults filled in.
type Settings struct {
	// Shell is the program of a pane that names none.
	Shell string
	// TTL is how long a new sandbox may stay idle.
	TTL time.Duration
	// History is how many lines of scrollback a new pane keeps.
	History   int
	Theme     Theme
	Clipboard Clipboard
	// LeavePaneKey returns from a pane to the workbench.
	LeavePaneKey string
	// Keys has the keys of each workbench action that [keys] names, and KeyLines the
	// line where it does. The workbench checks both the names and the keys.
	Keys     map[string][]string
	KeyLines map[string]int
	// Provider makes a sandbox for which none is named.
	Provider    string
	Providers   map[string]Provider
	Profiles    map[string]Profile
	Checkpoints Checkpoints
	Alerts      Alerts
}

// file is config.toml as the user writes it.
type file struct {
	Shell       string                   `toml:"shell"`
	TTL         string                   `toml:"ttl"`
	History     int                      `toml:"history"`
	Theme       Theme                    `toml:"theme"`
	Clipboard   Clipboard                `toml:"clipboard"`
	Keys        map[string]any           `toml:"keys"`
	Provider    string                   `toml:"provider"`
	Providers   map[string]providerTable `toml:"providers"`
	Profiles    map[string]Profile       `toml:"profiles"`
	Checkpoints checkpointsTable         `toml:"checkpoints"`
	Alerts      alertsTable              `toml:"alerts"`
}

// UserShell returns $SHELL, or else /bin/sh.
func UserShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

// Load reads a settings file. A missing file gives the defaults.
func Load(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	d, typed := newDocument(path, data), file{TTL: "24h", History: 10_000, Theme: ThemeAuto, Clipboard: ClipboardFocused}
	const forms = `write text in quotes, numbers without and commands as lists, as in ttl = "8h", history = 5000 and command = ["claude"]`
	if err := decode(d, &typed, knownSettings, forms); err != nil {
		return Settings{}, err
	}
	settings, err := typed.settings(d)
	if err != nil {
		return Settings{}, err
	}
	return settings, nil
}

func knownSettings(key []string) string {
	if tidy(key[0]) == "profiles" {
		return "a profile has base, command, args, headless, env, url, model and key_env"
	}
	if tidy(key[0]) == "providers" {
		return knownProviderKeys(key)
	}
	if tidy(key[0]) == "checkpoints" {
		return "[checkpoints] has enabled, max_file_size, max_size and keep"
	}
	if tidy(key[0]) == "alerts" {
		return "[alerts] has after, bell, terminal and command"
	}
	return "the settings are shell, ttl, history, theme, clipboard, provider, keys.leave_pane, [checkpoints], [alerts], [providers.NAME] and [profiles.NAME]"
}

func (f file) settings(d document) (Settings, error) {
	s := Settings{
		Shell:        cmp.Or(expand(strings.TrimSpace(f.Shell)), UserShell()),
		History:      f.History,
		Theme:        Theme(tidy(string(f.Theme))),
		Clipboard:    Clipboard(tidy(string(f.Clipboard))),
		LeavePaneKey: "ctrl+]",
		Profiles:     f.Profiles,
	}
	for name, profile := range s.Profiles {
		s.Profiles[name] = profile.tidied()
	}
	var err error
	if s.TTL, err = d.duration(f.TTL, "ttl"); err != nil {
		return s, err
	}
	if s.Checkpoints, err = f.Checkpoints.settings(d); err != nil {
		return s, err
	}
	if s.Alerts, err = f.Alerts.settings(d); err != nil {
		return s, err
	}
	if s.Provider, err = d.providerName(cmp.Or(tidy(f.Provider), "local"), "provider"); err != nil {
		return s, err
	}
	if s.Providers, err = d.providers(f.Providers); err != nil {
		return s, err
	}
	if s.History < 0 || s.History > maxHistory {
		return s, d.errorf(d.line("history"), "history is %d: use a number of lines from 0 to %d", s.History, maxHistory)
	}
	if s.Theme != ThemeAuto && s.Theme != ThemeDark && s.Theme != ThemeLight {
		return s, d.errorf(d.line("theme"), "theme is %q: use \"auto\", \"dark\" or \"light\"", f.Theme)
	}
	if s.Clipboard != ClipboardFocused && s.Clipboard != ClipboardAlways && s.Clipboard != ClipboardNever {
		return s, d.errorf(d.line("clipboard"), "clipboard is %q: use \"focused\", \"always\" or \"never\"", f.Clipboard)
	}
	err = s.keys(d, f.Keys)
	return s, err
}
