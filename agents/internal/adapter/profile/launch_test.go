package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox/workspace"
)

// fakeCodex writes a program that answers as `codex app-server` does, having taken all of the hooks of s.
func fakeCodex(t *testing.T, s *start) (program string) {
	var hooks []codexHook
	for name := range s.def.events {
		hooks = append(hooks, codexHook{Key: name, Source: "sessionFlags", Command: s.hookLine(name, envEntries(s.hookEnv())), CurrentHash: "h"})
	}
	program = filepath.Join(t.TempDir(), "codex")
	put(t, program+".answers", fmt.Sprintf(`{"id":1} {"id":2,"result":{"data":[{"hooks":%s}]}}`, encode(hooks)))
	put(t, program, "#!/bin/sh\n"+`cat "$0.answers"; cat >/dev/null`)
	return program
}

// forgetLaunch gives the test a home of its own, and undoes at its end what a launch sets.
func forgetLaunch(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{
		"OPENCODE_CONFIG_CONTENT", geminiHomeVariable, "GEMINI_CLI_TRUSTED_FOLDERS_PATH", "CLAUDE_CONFIG_DIR", geminiSandboxVariable,
		kimiHomeVariable, kimiMark, qwenSandboxVariable, qwenSystemVariable, qwenDefaultsVariable, progressVariable, meterVariable, failureVariable,
	} {
		t.Setenv(name, "")
	}
}

// prepared returns all that a CLI is given as one text: its arguments, the files written for it, and its settings in the environment.
func prepared(t *testing.T, base Base, launch Launch) string {
	forgetLaunch(t)
	s := startOf(t, base, definitionOf(base).program)
	s.Sandbox, s.Agent = "api", "coder"
	s.Mode, s.AllowShell, s.Session, s.Task, s.Draft = launch.Mode, launch.AllowShell, launch.Session, launch.Task, launch.Draft
	if base == codex.name {
		s.args[0] = fakeCodex(t, s)
	}
	must(t, s.def.prepare(s))
	given := strings.Join(s.args[1:], " ") + "\n" + os.Getenv("OPENCODE_CONFIG_CONTENT")
	for _, file := range slices.Concat(filesIn(s.scratch, "*.*"), filesIn(s.Dir, "gemini/.gemini/settings.json"), filesIn(s.Dir, "kimi/config.toml")) {
		content, err := os.ReadFile(file)
		must(t, err)
		given += "\n" + string(content)
	}
	return given
}

func TestWhatEachProfileLaunches(t *testing.T) {
	launches := map[string]Launch{
		"writer":  {Mode: workspace.ReadWrite},
		"resumed": {Mode: workspace.ReadWrite, Session: "s1"},
		"task":    {Mode: workspace.ReadWrite, Task: "do it"},
		"reader":  {Mode: workspace.ReadOnly},
		"shell":   {Mode: workspace.ReadOnly, AllowShell: true},
		"draft":   {Mode: workspace.ReadOnly, Draft: true},
	}
	// For each text, the launches that have it. The others must not.
	const all = "writer resumed task reader shell draft"
	wanted := map[Base]map[string]string{
		"claude": {
			`"disableAllHooks":false`: all, `"disableAgentView":true`: all,
			"--resume s1": "resumed", "--print": "task", "Edit(./**)": "task",
			"--tools Read,Glob,": "reader shell", "--strict-mcp-config": "reader shell", ",Bash,": "shell",
		},
		"codex": {
			"--enable hooks": all, "hooks.state=": all, "resume s1": "resumed", "--no-daemon": "writer resumed reader shell draft",
			"--sandbox workspace-write exec --skip-git-repo-check -\n": "task", "--sandbox read-only": "reader shell",
			"--disable shell_tool": "reader", "args = ['mcp', 'api', 'coder']": "reader",
		},
		"gemini": {
			`"hooksConfig":{"enabled":true}`: all, "--resume=s1": "resumed", "--approval-mode=auto_edit": "task",
			`"adminPolicyPaths"`: "reader shell", `"write_file"`: "reader shell", `"run_shell_command"`: "reader",
		},
		"opencode": {
			`"plugin":["file://`: all, "--session s1": "resumed", "run\n{": "task", `"edit":"deny"`: "reader shell", `"bash":"deny"`: "reader",
		},
		"copilot": {
			"--plugin-dir=": all, "--resume=s1 -C /": "resumed", "--allow-tool=write": "task", "--available-tools=view,": "reader shell",
			",bash,": "shell",
		},
		"qwen": {
			`"showStatusInTitle":true`: all, "--resume=s1": "resumed", "--approval-mode=auto-edit": "task", `"write_file"`: "reader shell",
			`"run_shell_command"`: "reader",
		},
		"pi":   {"--extension /": all, "--fork s1": "resumed", "--print": "task", "--tools read,": "reader shell", ",bash ": "shell"},
		"kimi": {"timeout = 600": all, "--session=s1": "resumed", "--prompt=do it": "task", "'Write'": "reader shell", "'Bash'": "reader"},
	}
	for _, def := range builtIn {
		if def.name.IsCLI() && wanted[def.name] == nil {
			t.Errorf("nothing is wanted of %s", def.name)
		}
		if !def.name.IsCLI() {
			continue
		}
		for kind, launch := range launches {
			t.Run(string(def.name)+"/"+kind, func(t *testing.T) {
				given := prepared(t, def.name, launch)
				for name := range def.events {
					if !strings.Contains(given, name) && (name != statusEvent || launch.Task == "") {
						t.Errorf("the hook %s is not set up in:\n%s", name, given)
					}
				}
				for text, kinds := range wanted[def.name] {
					if want := strings.Contains(kinds, kind); strings.Contains(given, text) != want {
						t.Errorf("having %q should be %v in:\n%s", text, want, given)
					}
				}
			})
		}
	}
}
