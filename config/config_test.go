package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/config"
)

func load(t *testing.T, content string) (config.Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestDefaults(t *testing.T) {
	t.Setenv("SHELL", "/bin/fish")
	got, err := config.Load(filepath.Join(t.TempDir(), "missing.toml"))
	want := config.Settings{Shell: "/bin/fish", TTL: 24 * time.Hour, History: 10_000, Theme: config.ThemeAuto, LeavePaneKey: "ctrl+]", Checkpoints: config.DefaultCheckpoints(), Alerts: config.DefaultAlerts(), Clipboard: config.ClipboardFocused}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFileAsAWindowsEditorSavesIt(t *testing.T) {
	got, err := load(t, "\ufeffshell = \"zsh\"\r\nttl = \"90m\"\r\nhistory = 0\r\ntheme = \"Light\"\r\n[keys]\r\nleave_pane = \"Ctrl+G\"\r\n")
	want := config.Settings{Shell: "zsh", TTL: 90 * time.Minute, Theme: config.ThemeLight, LeavePaneKey: "ctrl+g", Checkpoints: config.DefaultCheckpoints(), Alerts: config.DefaultAlerts(), Clipboard: config.ClipboardFocused}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsNameTheSetting(t *testing.T) {
	for content, want := range map[string]string{
		"\nthme = 'dark'":       `config.toml:2: unknown setting "thme"`,
		"ttl = 8h":              "config.toml:1:",
		"ttl = 'soon'":          `ttl is "soon"`,
		"history = -1":          "history is -1",
		"theme = 'blue'":        `theme is "blue"`,
		"keys.leave_pane = 'q'": `keys.leave_pane is "q"`,
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func TestPaths(t *testing.T) {
	t.Setenv("BATON_HOME", "")
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CONFIG_HOME", "/etc/me")
	t.Setenv("XDG_STATE_HOME", "relative/is/ignored")
	got, err := config.FindPaths()
	if want := (config.Paths{ConfigFile: "/etc/me/baton/config.toml", StateDir: "/home/me/.local/state/baton"}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	t.Setenv("BATON_HOME", "/b")
	if got, _ := config.FindPaths(); got.ConfigFile != "/b/config.toml" || got.SocketDir() != "/b/state/run" {
		t.Errorf("got %+v", got)
	}
	long := "/" + strings.Repeat("x", 100)
	if a, b := config.PathsIn(long).SocketDir(), config.PathsIn(long+"y").SocketDir(); len(a) > 80 || a == b {
		t.Errorf("long homes have the socket folders %q and %q", a, b)
	}
}
