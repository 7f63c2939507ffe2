package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

// Theme chooses the workbench's colours.
type Theme string

// The themes. ThemeAuto asks the terminal for its background.
const (
	ThemeAuto  Theme = "auto"
	ThemeDark  Theme = "dark"
	ThemeLight Theme = "light"
)

const maxHistory = 1_000_000

// Settings is the content of config.toml, with defaults filled in.
type Settings struct {
	// Shell is the program of a pane that names none.
	Shell string
	// TTL is how long a new sandbox may stay idle.
	TTL time.Duration
	// History is how many lines of scrollback a new pane keeps.
	History int
	Theme   Theme
	// LeavePaneKey returns from a pane to the workbench.
	LeavePaneKey string
	Profiles     map[string]Profile
}

// file is config.toml as the user writes it.
type file struct {
	Shell   string `toml:"shell"`
	TTL     string `toml:"ttl"`
	History int    `toml:"history"`
	Theme   Theme  `toml:"theme"`
	Keys    struct {
		LeavePane string `toml:"leave_pane"`
	} `toml:"keys"`
	Profiles map[string]Profile `toml:"profiles"`
}

// UserShell returns $SHELL, or else /bin/sh.
func UserShell() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

// Load reads a settings file. A missing file gives the defaults.
func Load(path string) (Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	typed := file{TTL: "24h", History: 10_000, Theme: ThemeAuto}
	typed.Keys.LeavePane = "ctrl+]"
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))).DisallowUnknownFields().Decode(&typed)

	var unknown *toml.StrictMissingError
	var malformed *toml.DecodeError
	switch {
	case errors.As(err, &unknown):
		line, _ := unknown.Errors[0].Position()
		return Settings{}, fmt.Errorf("%s:%d: unknown setting %q: the settings are shell, ttl, history, theme and keys.leave_pane, and in a profile base, command, args, headless, env, url, model and key_env",
			path, line, strings.Join(unknown.Errors[0].Key(), "."))
	case errors.As(err, &malformed):
		line, _ := malformed.Position()
		return Settings{}, fmt.Errorf("%s:%d: %w: write text in quotes and numbers without, as in ttl = \"8h\" and history = 5000", path, line, err)
	case err != nil:
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	settings, err := typed.settings()
	if err != nil {
		return Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func (f file) settings() (Settings, error) {
	tidy := func(value string) string { return strings.ToLower(strings.TrimSpace(value)) }
	s := Settings{
		Shell:        cmp.Or(strings.TrimSpace(f.Shell), UserShell()),
		History:      f.History,
		Theme:        Theme(tidy(string(f.Theme))),
		LeavePaneKey: tidy(f.Keys.LeavePane),
		Profiles:     f.Profiles,
	}
	var err error
	if s.TTL, err = time.ParseDuration(tidy(f.TTL)); err != nil || s.TTL <= 0 {
		return s, fmt.Errorf("ttl is %q: use a positive duration such as \"30m\" or \"48h\"", f.TTL)
	}
	if s.History < 0 || s.History > maxHistory {
		return s, fmt.Errorf("history is %d: use a number of lines from 0 to %d", s.History, maxHistory)
	}
	if s.Theme != ThemeAuto && s.Theme != ThemeDark && s.Theme != ThemeLight {
		return s, fmt.Errorf("theme is %q: use \"auto\", \"dark\" or \"light\"", f.Theme)
	}
	// Only these are keys of their own on every terminal: ctrl+i is Tab, and so on.
	const distinct = `abcdefgklnopqrstuvwxyz\]`
	if key, ok := strings.CutPrefix(s.LeavePaneKey, "ctrl+"); !ok || len(key) != 1 || !strings.ContainsAny(key, distinct) {
		return s, fmt.Errorf("keys.leave_pane is %q: use ctrl with ], \\ or a letter other than h, i, j and m, as in \"ctrl+g\"", f.Keys.LeavePane)
	}
	return s, nil
}
