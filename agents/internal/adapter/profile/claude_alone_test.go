package profile

import (
	"slices"
	"strings"
	"testing"
)

func TestClaudesHooksRunAloneOnlyIfTheUsersAreOff(t *testing.T) {
	const off, on = `{"disableAllHooks":true,"statusLine":{"command":"theirs"}}`, `{"disableAllHooks":false}`
	for name, c := range map[string]struct {
		files map[string]string
		alone bool
	}{
		"by the user":       {map[string]string{".claude/settings.json": off}, true},
		"by the repository": {map[string]string{".claude/settings.json": on, "project/.claude/settings.json": off}, true},
		"and on again":      {map[string]string{".claude/settings.json": off, "project/.claude/settings.local.json": on}, false},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, c.files)
			withoutAnAdministrator(t)
			s := startOf(t, "claude", "claude")
			must(t, prepareClaude(s))
			if slices.Contains(s.args, "--plugin-dir") != c.alone || (ownStatusLine(s.scratch) == "") != c.alone {
				t.Errorf("it runs %q, with the status line %q", s.args, ownStatusLine(s.scratch))
			}
		})
	}
}

func withoutAnAdministrator(t *testing.T) {
	was := claudeManagedDir
	claudeManagedDir = t.TempDir()
	t.Cleanup(func() { claudeManagedDir = was })
}

func TestClaudeIsNotLaunchedIfItsHooksCannotBeKeptOff(t *testing.T) {
	inProject(t, map[string]string{".claude/settings.json": `{"disableAllHooks":true}`})
	withoutAnAdministrator(t)
	put(t, claudeManagedDir+"/managed-settings.json", `{"model":"theirs"}`)
	if err := prepareClaude(startOf(t, "claude", "claude")); err == nil || !strings.Contains(err.Error(), "remove disableAllHooks") {
		t.Errorf("got %v", err)
	}
}
