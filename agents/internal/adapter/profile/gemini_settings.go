package profile

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// geminiSettingsFiles lists the files that Gemini CLI merges, strongest first. home is the user's own.
func geminiSettingsFiles(home string) []string {
	system := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		system = "/Library/Application Support/GeminiCli/settings.json"
	}
	system = cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), system)
	defaults := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json"))
	return []string{system, geminiProjectSettings, filepath.Join(home, ".gemini/settings.json"), defaults}
}

const geminiProjectSettings = ".gemini/settings.json"

const geminiSandboxVariable = "GEMINI_SANDBOX"

func geminiSandbox(home string) sandboxOption {
	return sandboxOption{variable: geminiSandboxVariable, folder: ".gemini", home: home, settingsFiles: geminiSettingsFiles(home)}
}

// keepGeminiHooksOff is for a user who has switched all hooks off, which baton must undo: it disables each of
// theirs by name instead. It returns a name for baton's hooks that is not among those.
func keepGeminiHooksOff(merged settings, home string) (ours string) {
	var names []string
	if enabled, _ := settingIn(geminiSettingsFiles(home), "hooksConfig", "enabled"); enabled == "false" {
		for _, file := range geminiSettingsFiles(home) {
			names = append(names, geminiHookNames(file)...)
		}
		names = append(names, geminiExtensionHooks(home)...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		merged.push(encode(name), "hooksConfig", "disabled")
	}
	for ours = "baton"; slices.Contains(names, ours); {
		ours += "'s"
	}
	return ours
}

// geminiHookNames lists the hooks in a file. One with no name goes by its command.
func geminiHookNames(file string) (names []string) {
	var events map[string][]hookGroup
	_ = json.Unmarshal(settingsIn(file)["hooks"], &events) // What has another form is skipped, there as here.
	for _, groups := range events {
		for _, group := range groups {
			for _, hook := range group.Hooks {
				names = append(names, cmp.Or(hook.Name, hook.Command))
			}
		}
	}
	return names
}

// geminiExtensionHooks lists the extensions' hooks under the names that Gemini CLI will give them.
// A name may hold the extension's path, which Gemini CLI sees through the stand-in home.
func geminiExtensionHooks(home string) (names []string) {
	workspace, _ := os.Getwd()
	for _, dir := range filesIn(home, ".gemini/extensions/*") {
		seenAs := filepath.Join("${"+geminiHomeVariable+"}", ".gemini/extensions", filepath.Base(dir))
		var linked string
		install := settingsIn(filepath.Join(dir, ".gemini-extension-install.json"))
		if string(install["type"]) == `"link"` && json.Unmarshal(install["source"], &linked) == nil {
			dir, seenAs = linked, linked
		}
		expand := strings.NewReplacer("${extensionPath}", seenAs, "${workspacePath}", workspace, "${/}", "/", "${pathSeparator}", "/")
		for _, name := range geminiHookNames(filepath.Join(dir, "hooks/hooks.json")) {
			names = append(names, expand.Replace(name))
		}
	}
	return names
}
