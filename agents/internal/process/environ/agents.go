package environ

import (
	"fmt"
	"slices"
	"strconv"
)

// traces are what an agent CLI adds to the environment of the commands that it runs.
// A CLI that finds its own there takes itself for a child of that session.
type traces struct {
	// session are patterns for the names that describe that run of the CLI. The first is always there.
	session []string
	// forced are NAME=value entries that suit a command with nobody to answer it. A user may have
	// set the same, so they count only beside the first of session.
	forced []string
	// gitConfig are the settings that it adds after the user's own GIT_CONFIG_KEY_n.
	gitConfig []string
}

// The names are listed one by one, since each CLI's settings and keys have the same prefix.
var agentTraces = []traces{
	{
		session: []string{
			"CLAUDECODE", "AI_AGENT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_SESSION_ID", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT",
			"CLAUDE_PLUGIN_DATA", "CLAUDE_JOB_DIR", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SESSION_ID",
			"CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_CODE_SESSION_KIND", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_CHILD_NOTES_DIR",
			"CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_PERSONS_COREDUMP_FILTER", "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
		},
		forced: []string{"GIT_EDITOR=true", "COREPACK_ENABLE_AUTO_PIN=0", "NoDefaultCurrentDirectoryInExePath=1"},
	},
	{
		session: []string{
			"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_VERSION", "CODEX_MANAGED_BY_*",
			"CODEX_MANAGED_PACKAGE_ROOT", "CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		},
		forced: []string{
			"NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "LC_ALL=C.UTF-8", "LC_CTYPE=C.UTF-8",
			"CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS=1",
		},
	},
	{
		session: []string{"GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD"},
		forced: []string{
			"GEMINI_CLI_NO_RELAUNCH=true", "PAGER=cat", "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=",
			"GH_PROMPT_DISABLED=1", "GCM_INTERACTIVE=never", "DISPLAY=", "DBUS_SESSION_BUS_ADDRESS=",
			"GIT_CONFIG_SYSTEM=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		},
		gitConfig: []string{
			"credential.helper", "core.fsmonitor", "core.hooksPath", "core.sshCommand", "core.pager", "core.editor", "sequence.editor",
		},
	},
	{session: []string{"OPENCODE", "OPENCODE_PID"}, forced: []string{"AGENT=1"}},
}

func (t traces) removeFrom(env []string) []string {
	if Get(env, t.session[0]) != "" {
		env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(t.forced, entry) })
		env = withoutGitConfig(env, t.gitConfig)
	}
	return Without(env, t.session...)
}

// withoutGitConfig removes keys from the settings that git reads in the environment, if they are the last there.
func withoutGitConfig(env, keys []string) []string {
	const countName = "GIT_CONFIG_COUNT"
	count, _ := strconv.Atoi(Get(env, countName))
	own := count - len(keys)
	if len(keys) == 0 || own < 0 {
		return env
	}
	added := []string{countName}
	for i, key := range keys {
		keyName, valueName := fmt.Sprint("GIT_CONFIG_KEY_", own+i), fmt.Sprint("GIT_CONFIG_VALUE_", own+i)
		if Get(env, keyName) != key {
			return env
		}
		added = append(added, keyName, valueName)
	}
	env = Without(env, added...)
	if own > 0 {
		env = append(env, fmt.Sprint(countName, "=", own))
	}
	return env
}
