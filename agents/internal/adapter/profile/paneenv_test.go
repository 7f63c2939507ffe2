package profile

import (
	"slices"
	"strings"
	"testing"
)

func TestAPaneGetsTheUsersOwnVariablesAndNoOthers(t *testing.T) {
	const geminisGit = "GIT_CONFIG_KEY_1=credential.helper GIT_CONFIG_KEY_2=core.fsmonitor GIT_CONFIG_KEY_3=core.hooksPath " +
		"GIT_CONFIG_KEY_4=core.sshCommand GIT_CONFIG_KEY_5=core.pager GIT_CONFIG_VALUE_5=cat GIT_CONFIG_KEY_6=core.editor " +
		"GIT_CONFIG_KEY_7=sequence.editor GIT_CONFIG_COUNT=8"
	const settings = "ANTHROPIC_API_KEY=k CLAUDE_CODE_OAUTH_TOKEN=k CLAUDE_CODE_USE_VERTEX=1 CLAUDE_CONFIG_DIR=/c CODEX_HOME=/c " +
		"CODEX_API_KEY=k GEMINI_API_KEY=k GEMINI_CLI_HOME=/g OPENCODE_CONFIG=/o " +
		"TMUX_TMPDIR=/t ZELLIJ_CONFIG_DIR=/z KITTY_CONFIG_DIRECTORY=/k"
	for _, test := range []struct{ given, want string }{
		{settings + " CLAUDECODE=1 CODEX_THREAD_ID=t GEMINI_CLI=1 OPENCODE=1 TMUX=/s,1,0 ZELLIJ_PANE_ID=1 KONSOLE_DBUS_WINDOW=/w", settings},
		{"CODEX_THREAD_ID=t NO_COLOR=1 PAGER=cat GIT_PAGER=delta", "GIT_PAGER=delta"},
		{"NO_COLOR=1 PAGER=cat GIT_EDITOR=true AGENT=1", "NO_COLOR=1 PAGER=cat GIT_EDITOR=true AGENT=1"},
		{"CLAUDECODE=1 NO_COLOR=1 GIT_EDITOR=true", "NO_COLOR=1"},
		{"GEMINI_CLI=1 GIT_CONFIG_KEY_0=user.name " + geminisGit, "GIT_CONFIG_KEY_0=user.name GIT_CONFIG_COUNT=1"},
		{"GEMINI_CLI=1 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_COUNT=9", "GIT_CONFIG_KEY_0=user.name GIT_CONFIG_COUNT=9"},
	} {
		given := strings.Fields(test.given)
		if got := PaneEnv(given); !slices.Equal(got, strings.Fields(test.want)) {
			t.Errorf("of %s\na pane gets %q, want %s", test.given, got, test.want)
		}
		if !slices.Equal(given, strings.Fields(test.given)) {
			t.Errorf("the caller's list became %q", given)
		}
	}
}
