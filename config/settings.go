package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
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

// settingsFile is config.toml as the user writes it.
type settingsFile struct {
	Shell                      string
	TTL                        span
	History                    int
	Theme, Clipboard, Provider string
	Keys                       map[string]any
	Checkpoints                checkpointsTable
	Alerts                     alertsTable
	Providers                  providersTable
	Profiles                   map[string]Profile
}

// UserShell returns $SHELL, or else /bin/sh.
func UserShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

// Load reads a settings file. A missing file gives the defaults.
func Load(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	d := newDocument[settingsFile](path, data)
	typed := settingsFile{History: 10_000, Theme: string(ThemeAuto), Clipboard: string(ClipboardFocused), Provider: providers[0].Name}
	const forms = `write text in quotes, numbers without and commands as lists, as in ttl = "8h", history = 5000 and command = ["claude"]`
	if err := d.decode(&typed, forms); err != nil {
		return Settings{}, err
	}
	settings, err := typed.settings(d)
	if err != nil {
		return Settings{}, err
	}
	return settings, nil
}

func (f settingsFile) settings(d document) (s Settings, err error) {
	shell := cmp.Or(expand(strings.TrimSpace(f.Shell)), UserShell())
	s = Settings{Shell: shell, History: f.History, LeavePaneKey: "ctrl+]", Profiles: f.Profiles}
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		profile := s.Profiles[name].tidied()
		if profile.Base != "" {
			if profile.Base, err = choose(d, profile.Base, ProfileNames(), "profiles", name, "base"); err != nil {
				return s, err
			}
		}
		s.Profiles[name] = profile
	}
	if s.TTL, err = d.duration(f.TTL, 24*time.Hour, "ttl"); err != nil {
		return s, err
	}
	if s.History < 0 || s.History > maxHistory {
		return s, d.errorf(d.line("history"), "history is %d: use a number of lines from 0 to %d", s.History, maxHistory)
	}
	if s.Theme, err = choose(d, f.Theme, []Theme{ThemeAuto, ThemeDark, ThemeLight}, "theme"); err != nil {
		return s, err
	}
	if s.Clipboard, err = choose(d, f.Clipboard, []Clipboard{ClipboardFocused, ClipboardAlways, ClipboardNever}, "clipboard"); err != nil {
		return s, err
	}
	if s.Provider, err = choose(d, f.Provider, ProviderNames(), "provider"); err != nil {
		return s, err
	}
	if s.Checkpoints, err = f.Checkpoints.settings(d); err != nil {
		return s, err
	}
	if s.Alerts, err = f.Alerts.settings(d); err != nil {
		return s, err
	}
	if s.Providers, err = f.Providers.settings(d); err != nil {
		return s, err
	}
	err = s.keys(d, f.Keys)
	return s, err
}
