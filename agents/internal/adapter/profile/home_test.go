package profile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/sandbox/workspace"
)

func TestKimisHomeIsTheUsersButForItsHooks(t *testing.T) {
	theirs := t.TempDir()
	forgetLaunch(t)
	t.Setenv(kimiHomeVariable, theirs)
	put(t, theirs+"/config.toml", "\uFEFFdefault_model = 'mine'\r\ntools.disabled = ['FetchURL']\r\nhooks = [{event = 'Stop', command = 'own'}]\r\n")
	// The second is launched by a command of the first's.
	for _, mode := range []workspace.Mode{workspace.ReadWrite, workspace.ReadOnly} {
		s := startOf(t, "kimi", "kimi")
		s.Mode = mode
		must(t, prepareKimi(s))
	}
	var got struct {
		Model string `toml:"default_model"`
		Hooks []struct{ Command string }
		Tools struct{ Disabled []string }
	}
	text, err := os.ReadFile(filepath.Join(kimiHome(), "config.toml"))
	must(t, err)
	must(t, toml.Unmarshal(text, &got))
	if got.Model != "mine" || len(got.Hooks) != 1+len(kimi.events) || got.Hooks[0].Command != "own" ||
		!strings.HasPrefix(strings.Join(got.Tools.Disabled, " "), "FetchURL Write") {
		t.Errorf("its settings are:\n%s", text)
	}
	put(t, filepath.Join(kimiHome(), "credentials", "login"), "made in the pane")
	holds(t, theirs+"/credentials/login", "made in the pane")

	t.Setenv(kimiHomeVariable, theirs)
	put(t, theirs+"/config.toml", "default_model =")
	if err := prepareKimi(startOf(t, "kimi", "kimi")); err == nil || !strings.Contains(err.Error(), theirs+"/config.toml") {
		t.Errorf("broken settings give %v", err)
	}
}

func TestQwenKeepsItsAdministratorsSettings(t *testing.T) {
	theirs := t.TempDir()
	forgetLaunch(t)
	t.Setenv(qwenSystemVariable, theirs+"/settings.json")
	put(t, theirs+"/settings.json", `{"permissions":{"deny":["Bash(curl *)"]},"hooks":{"Stop":[{"hooks":[{"command":"audit"}]}]}} // Theirs.`)
	must(t, prepareQwen(startOf(t, "qwen", "qwen")))
	holds(t, os.Getenv(qwenSystemVariable), "Bash(curl *)", "audit", "UserPromptSubmit", `"enableFollowupSuggestions":false`)
	if got := os.Getenv(qwenDefaultsVariable); got != theirs+"/system-defaults.json" {
		t.Errorf("it looks for their defaults in %s", got)
	}
}

func TestQwensContainerIsRefused(t *testing.T) {
	forgetLaunch(t)
	put(t, qwenHome()+"/settings.json", `{"tools":{"sandbox":"docker"}}`)
	if err := prepareQwen(startOf(t, "qwen", "qwen")); err == nil || !strings.Contains(err.Error(), qwenSandboxVariable+` = "false"`) {
		t.Errorf("got %v", err)
	}
	t.Setenv(qwenSandboxVariable, "false")
	must(t, prepareQwen(startOf(t, "qwen", "qwen")))
}

func TestQwenIsNotLaunchedWithoutHooks(t *testing.T) {
	forgetLaunch(t)
	t.Chdir(t.TempDir())
	put(t, qwenHome()+"/settings.json", `{"disableAllHooks": true}`)
	if err := prepareQwen(startOf(t, "qwen", "qwen")); err == nil || !strings.Contains(err.Error(), qwenHome()+"/settings.json sets") {
		t.Errorf("got %v", err)
	}
	put(t, ".qwen/settings.json", `{"disableAllHooks": false}`)
	must(t, prepareQwen(startOf(t, "qwen", "qwen")))
}

func TestCopilotResumesPastOnlyTheClaimsOfEndedRuns(t *testing.T) {
	forgetLaunch(t)
	t.Setenv("COPILOT_HOME", t.TempDir())
	dir := filepath.Dir(copilotEvents("s1"))
	for _, name := range []string{"inuse.7.hold", "inuse.7.lock", "inuse.8.hold", "inuse.8.lock"} {
		put(t, filepath.Join(dir, name), "")
	}
	live := flock.New(dir + "/inuse.8.hold")
	must(t, live.Lock())
	defer live.Close()
	s := startOf(t, "copilot", "copilot")
	s.Session = "s1"
	must(t, prepareCopilot(s))
	if left := filesIn(dir, "inuse.*"); len(left) != 2 || filepath.Base(left[1]) != "inuse.8.lock" {
		t.Errorf("the claims are now %q", left)
	}
}
