package profile

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o700))
}

func holds(t *testing.T, path string, parts ...string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	for _, part := range parts {
		if !strings.Contains(string(content), part) {
			t.Errorf("%s lacks %q:\n%s", path, part, content)
		}
	}
}

func startOf(t *testing.T, base Base, args ...string) *start {
	return &start{Launch: Launch{Profile: Profile{Base: base}, Dir: t.TempDir()}, def: definitionOf(base), args: args, baton: "baton", scratch: t.TempDir()}
}

func TestSettingsKeepWhatTheyDoNotUnderstand(t *testing.T) {
	s, err := parseSettings([]byte(`{ // "a"
		"url": "http://x/*y*/,]", /* b */ "big": 12345678901234567890, "hooks": {"Stop": [1,],}, "ui": null}`))
	must(t, err)
	s.push(encode(2), "hooks", "Stop")
	s.set(encode(true), "ui", "title")
	if got, want := string(encode(s)), `{"big":12345678901234567890,"hooks":{"Stop":[1,2]},"ui":{"title":true},"url":"http://x/*y*/,]"}`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, bad := range []string{"null", "[]", "{"} {
		if _, err := parseSettings([]byte(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestHookLinesSurviveAnyPathAndAnEndNeverExits2(t *testing.T) {
	s := startOf(t, "claude")
	s.baton = filepath.Join(t.TempDir(), "it's $HOME \"`x`\\", "baton")
	put(t, s.baton, "#!/bin/sh\nprintf '%s|' \"$@\"; exit 2")
	for name, want := range map[string]int{"UserPromptSubmit": exitRefusal, "Stop": exitWarning} {
		line := s.hookLine(name, []string{"A=$(b) 'c'"})
		cmd := exec.Command("sh", "-c", line)
		out, _ := cmd.Output()
		if string(out) != "__hook|claude|"+name+"|A=$(b) 'c'|" || cmd.ProcessState.ExitCode() != want || strings.Contains(line, "$HOME") {
			t.Errorf("%s printed %q and exited %d", line, out, cmd.ProcessState.ExitCode())
		}

		var parsed struct{ Hooks []hookGroup }
		must(t, toml.Unmarshal([]byte(codexOverride("hooks", []hookGroup{hookCommand{Command: line}.group()})[1]), &parsed))
		if got := parsed.Hooks[0].Hooks[0].Command; got != line {
			t.Errorf("Codex would run %s", got)
		}
	}
}

func TestClaudeKeepsTheUsersOwnSettingsFlag(t *testing.T) {
	s := startOf(t, "claude", "claude", "--settings", `{"model":"theirs","disableAllHooks":false}`, "--resume", "old", "--verbose")
	s.Session = "new"
	must(t, prepareClaude(s))
	file := filepath.Join(s.scratch, "settings.json")
	if want := []string{"claude", "--verbose", "--resume", "new", "--settings", file}; !slices.Equal(s.args, want) {
		t.Errorf("got %q, want %q", s.args, want)
	}
	holds(t, file, `"model":"theirs"`, `"disableAllHooks":false`, `"timeout":86460,"onFailure":"block"`)
}

func TestCodexIsNotLaunchedWithoutItsHooks(t *testing.T) {
	for script, want := range map[string]string{
		`echo 'no such command' >&2`: "no such command",
		`echo '{"id":1} {"id":2,"result":{"data":[{"hooks":[{"key":"k","source":"project"}]}]}}'; cat >/dev/null`: "took 0 of baton's",
	} {
		if err := prepareCodex(startOf(t, "codex", "sh", "-c", script)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGeminisHomeIsTheUsersButForItsSettings(t *testing.T) {
	theirs, ours := t.TempDir(), filepath.Join(t.TempDir(), "gemini")
	in := func(home, name string) string { return filepath.Join(home, ".gemini", name) }
	put(t, in(theirs, "settings.json"), "theirs")
	put(t, in(theirs, "state.json"), "old")
	must(t, carryGeminiHome(theirs, ours, []byte("merged")))
	holds(t, in(ours, "state.json"), "old")

	put(t, in(ours, "oauth_creds.json"), "a login made in the pane")
	put(t, in(ours, "settings.json"), "a theme chosen in the pane")
	must(t, os.Remove(in(ours, "state.json")))
	put(t, in(ours, "state.json"), "replaced by a rename")
	must(t, carryGeminiHome(theirs, ours, []byte("merged")))
	holds(t, in(theirs, "oauth_creds.json"), "a login")
	holds(t, in(ours, "settings.json"), "a theme")
	holds(t, in(ours, "state.json"), "replaced")

	must(t, os.Chtimes(in(theirs, "state.json"), time.Time{}, time.Now().Add(time.Hour)))
	must(t, carryGeminiHome(theirs, ours, []byte("changed")))
	holds(t, in(ours, "settings.json"), "changed")
	holds(t, in(ours, "state.json"), "old")
	holds(t, in(theirs, "settings.json"), "theirs")
}

func TestOnlyTheScratchOfDeadLaunchesIsCleared(t *testing.T) {
	dir, dead := t.TempDir(), exec.Command("true")
	must(t, dead.Run())
	for _, pid := range []int{dead.Process.Pid, os.Getppid()} {
		put(t, filepath.Join(scratchOf(dir, pid), "settings.json"), "")
	}
	_, err := makeScratch(dir)
	must(t, err)
	if exists(scratchOf(dir, dead.Process.Pid)) || !exists(scratchOf(dir, os.Getppid())) {
		t.Errorf("left %q", filesIn(dir, "*"))
	}
}

func TestAProfileThatCannotResumeStartsAfresh(t *testing.T) {
	addMadeUp(t)
	dir := t.TempDir()
	t.Setenv(config.HomeVariable, dir)
	put(t, dir+"/madeup-cli", "#!/bin/sh\ncat >\"$0.saw\"")
	p := Profile{Base: "madeup", Command: []string{dir + "/madeup-cli"}}
	must(t, runCLI(definitionOf(p.Base), Launch{Profile: p, Session: "earlier", Task: "the task", Dir: dir}))
	holds(t, dir+"/madeup-cli.saw", "the task")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
