package profile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

// baton needs hooks even where the user has set disableAllHooks, and Claude Code has no switch for single hooks. But it
// can be told to take hooks from plugins only. So baton's become a plugin, and the other plugins that have any are left out.

// claudeHooksAreOff reports whether the user has set disableAllHooks. The strongest of their settings that
// mentions it decides, beginning with given, which is their own --settings.
func (s *start) claudeHooksAreOff(given []byte) (off bool) {
	texts := [][]byte{given}
	for _, file := range s.claudeSettingsFiles() {
		text, _ := os.ReadFile(file)
		texts = append(texts, text)
	}
	for _, text := range texts {
		if all, _ := parseSettings(text); json.Unmarshal(all["disableAllHooks"], &off) == nil {
			break
		}
	}
	return off
}

// An administrator's managed settings override the flag that keeps the user's hooks off, so baton then refuses.
// Some managed settings are in no file. claudeCanary catches those: it is a hook among the ordinary settings,
// so it runs only if the user's hooks would too, and it refuses the prompt.
const (
	claudeNotAlone = "baton needs hooks, and cannot keep yours off under managed settings: remove disableAllHooks from your own"
	claudeCanary   = "echo '" + claudeNotAlone + "' >&2; exit 2"
)

var claudeManagedDir = func() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}()

func claudeIsManaged() bool {
	files := append(filesIn(claudeManagedDir, "managed-settings.d/*.json"),
		filepath.Join(claudeManagedDir, "managed-settings.json"), filepath.Join(claudeHome(), "remote-settings.json"))
	return slices.ContainsFunc(files, func(file string) bool { return len(settingsIn(file)) > 0 })
}

// runClaudeHooksAlone installs baton's hooks as a plugin, and changes ours so that no other hook runs.
func (s *start) runClaudeHooksAlone(ours settings) error {
	if claudeIsManaged() {
		return errors.New(claudeNotAlone)
	}
	plugin, hooks := filepath.Join(s.scratch, "plugin"), settings{}
	s.addHooks(hooks, time.Second)
	for name, content := range map[string][]byte{".claude-plugin/plugin.json": []byte(`{"name":"baton"}`), "hooks/hooks.json": encode(hooks)} {
		file := filepath.Join(plugin, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return err
		}
	}
	s.add("--plugin-dir", plugin, "--managed-settings", `{"strictPluginOnlyCustomization":["hooks"]}`)
	delete(ours, "hooks")
	ours.push(encode(hookCommand{Type: "command", Command: claudeCanary}.group()), "hooks", "UserPromptSubmit")
	for _, id := range claudePluginsWithHooks() {
		ours.set(encode(false), "enabledPlugins", id)
	}
	return nil
}

func claudePluginsWithHooks() (ids []string) {
	var installed struct {
		Plugins map[string][]struct{ InstallPath string }
	}
	text, _ := os.ReadFile(filepath.Join(claudeHome(), "plugins/installed_plugins.json"))
	_ = json.Unmarshal(text, &installed)
	for id, copies := range installed.Plugins {
		for _, plugin := range copies {
			manifest := settingsIn(filepath.Join(plugin.InstallPath, ".claude-plugin/plugin.json"))
			if manifest["hooks"] != nil || len(filesIn(plugin.InstallPath, "hooks/hooks.json")) > 0 {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
