package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// geminiSetting returns the JSON of a setting in a group, and the file that it is from.
func geminiSetting(home, group, name string) (value, file string) {
	for _, file := range geminiSettingsFiles(home) {
		var inner settings
		if json.Unmarshal(settingsIn(file)[group], &inner) == nil && inner[name] != nil {
			return string(inner[name]), file
		}
	}
	return "", ""
}

const geminiSandboxVariable = "GEMINI_SANDBOX"

// refuseGeminiSandbox is for the container in which Gemini CLI would start anew: without its hooks, and with a mount of
// the workspace that no gate covers. To switch that off unasked would take away a protection that the user has chosen.
func refuseGeminiSandbox(s *start, home string) error {
	switch kind, source := geminiSandbox(s, home); {
	case kind == "" || kind == "0" || kind == "false":
		return os.Setenv(geminiSandboxVariable, "false") // That outranks whatever comes to ask for one later.
	case runtime.GOOS == "darwin" && slices.Contains([]string{"1", "true", "sandbox-exec"}, kind): // That is no container.
		return nil
	default:
		return fmt.Errorf("%s asks for its sandbox, where it would run no hooks and write past the gate: "+
			`set env = { %s = "false" } under [profiles.%s] in config.toml. To isolate it, use `+"`baton new --provider bwrap`",
			source, geminiSandboxVariable, s.Profile.Name)
	}
}

// geminiSandbox returns which sandbox Gemini CLI would choose, and what asks for it.
func geminiSandbox(s *start, home string) (kind, source string) {
	if kind = strings.TrimSpace(os.Getenv(geminiSandboxVariable)); kind != "" {
		return strings.ToLower(kind), geminiSandboxVariable
	}
	file, text := geminiEnvFile(home)
	if found := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + geminiSandboxVariable + `[ \t]*=[ \t"']*([\w-]+)`).FindSubmatch(text); found != nil {
		return strings.ToLower(string(found[1])), file
	}
	switch {
	case s.has("--no-sandbox"):
		return "", ""
	case s.has("--sandbox", "-s"):
		return cmp.Or((&start{args: slices.Clone(s.args)}).take("--sandbox", "-s"), "true"), "--sandbox"
	}
	value, file := geminiSetting(home, "tools", "sandbox")
	var table struct {
		Enabled bool
		Command string
	}
	if json.Unmarshal([]byte(value), &table) != nil {
		return strings.Trim(value, `"`), file
	}
	if !table.Enabled {
		return "", ""
	}
	return cmp.Or(table.Command, "true"), file
}

// geminiEnvFile returns the one .env that Gemini CLI reads.
func geminiEnvFile(home string) (file string, text []byte) {
	var dirs []string
	for dir, _ := os.Getwd(); !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range append(dirs, home) {
		for _, name := range []string{".gemini/.env", ".env"} {
			if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name), text
			}
		}
	}
	return "", nil
}

// keepGeminiHooksOff disables each hook by its name, if the user has switched them all off. It returns a name for baton's that stays on.
func keepGeminiHooksOff(merged settings, home string) (ours string) {
	var names []string
	if enabled, _ := geminiSetting(home, "hooksConfig", "enabled"); enabled == "false" {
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

// geminiExtensionHooks names the hooks as Gemini CLI will, which finds the extensions through the home that baton makes.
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
