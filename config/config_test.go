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
	want := config.Settings{Shell: "/bin/fish", TTL: 24 * time.Hour, History: 10_000, Theme: config.ThemeAuto, LeavePaneKey: "ctrl+]", Checkpoints: config.DefaultCheckpoints(), Alerts: config.DefaultAlerts(), Clipboard: config.ClipboardFocused, Provider: "local", Providers: map[string]config.Provider{}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFileAsAWindowsEditorSavesIt(t *testing.T) {
	got, err := load(t, "\ufeffshell = \"zsh\"\r\nttl = \"90m\"\r\nhistory = 0\r\ntheme = \"Light\"\r\n[keys]\r\nleave_pane = \"Ctrl+G\"\r\n")
	want := config.Settings{Shell: "zsh", TTL: 90 * time.Minute, Theme: config.ThemeLight, LeavePaneKey: "ctrl+g", Checkpoints: config.DefaultCheckpoints(), Alerts: config.DefaultAlerts(), Clipboard: config.ClipboardFocused, Provider: "local", Providers: map[string]config.Provider{}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestProviderSettingsReadAsPeopleTypeThem(t *testing.T) {
	want := config.Provider{Image: "golang:1.26", Limits: config.Limits{Network: "none", MemoryBytes: 2 << 30, CPUs: 2}}
	for _, typed := range []string{
		"provider = 'docker'\n[providers.docker]\nimage = 'golang:1.26'\nnetwork = 'none'\nmemory = '2GB'\ncpus = 2",
		"Provider = ' Docker'\r\n[Providers.Docker]\r\nImage = 'golang:1.26 '\r\nNetwork = 'None'\r\nMemory = '2 GiB'\r\nCPUs = 2.0",
		"provider = 'docker'\nproviders.docker = { image = 'golang:1.26', network = 'none', memory = '2048m', cpus = '2' }",
	} {
		if got, err := load(t, typed); err != nil || got.Provider != "docker" || !reflect.DeepEqual(got.Providers["docker"], want) {
			t.Errorf("%q gave %+v, %v", typed, got.Providers, err)
		}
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

		"provider = 'podman'":                  `provider is "podman": use local, bwrap`,
		"[providers.podman]\nimage = 'x'":      "config.toml:1: there is no [providers.podman]",
		"[providers.bwrap]\nmemory = '1G'":     "config.toml:2: bwrap cannot honour memory",
		"[providers.kube]\nnamspace = 'dev'":   "[providers.kube] has env, image",
		"[providers.docker]\n\nmemory = '512'": `config.toml:3: memory is "512"`,
		"providers.docker.cpus = 0":            `cpus is "0"`,
		"providers.docker.network = 'off'":     `use "full" or "none"`,
		"providers.bwrap.read = ['tools']":     `read has "tools"`,
		"providers.bwrap.env = ['KEY=secret']": `env has "KEY":`,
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
