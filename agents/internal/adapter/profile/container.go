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

// A sandboxOption is how Gemini CLI and its fork Qwen Code are told to start anew in a container.
type sandboxOption struct {
	// variable is the environment variable that sets the option.
	variable string
	// folder is the name of the CLI's own folder, such as ".gemini", and home is the user's home.
	folder, home string
	// settingsFiles may set the option too. The strongest comes first.
	settingsFiles []string
}

// refuse fails if the option is on: in the container the CLI has no hooks, and a mount of the workspace
// that no gate covers. To switch it off unasked would take away a protection that the user has chosen.
func (o sandboxOption) refuse(s *start) error {
	switch kind, source := o.chosen(s); {
	case kind == "" || kind == "0" || kind == "false":
		return os.Setenv(o.variable, "false") // The variable outranks any setting that is changed later.
	case runtime.GOOS == "darwin" && slices.Contains([]string{"1", "true", "sandbox-exec"}, kind): // That is no container.
		return nil
	default:
		return fmt.Errorf("%s asks for its sandbox, where it would run no hooks and write past the gate: "+
			`set env = { %s = "false" } under [profiles.%s] in config.toml. To isolate it, use `+"`baton new --provider bwrap`",
			source, o.variable, s.Profile.Name)
	}
}

// chosen returns which sandbox the CLI would choose, and what asks for it.
func (o sandboxOption) chosen(s *start) (kind, source string) {
	if kind = strings.TrimSpace(os.Getenv(o.variable)); kind != "" {
		return strings.ToLower(kind), o.variable
	}
	file, text := o.envFile()
	assignment := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + o.variable + `[ \t]*=[ \t"']*([\w-]+)`)
	if found := assignment.FindSubmatch(text); found != nil {
		return strings.ToLower(string(found[1])), file
	}
	switch {
	case s.has("--no-sandbox"):
		return "", ""
	case s.has("--sandbox", "-s"):
		return cmp.Or(s.valueOf("--sandbox", "-s"), "true"), "--sandbox"
	}
	value, file := settingIn(o.settingsFiles, "tools", "sandbox")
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

// envFile returns the nearest .env, which is the one that the CLI reads.
func (o sandboxOption) envFile() (file string, text []byte) {
	var dirs []string
	for dir, _ := os.Getwd(); !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range append(dirs, o.home) {
		for _, name := range []string{o.folder + "/.env", ".env"} {
			if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
				return filepath.Join(dir, name), text
			}
		}
	}
	return "", nil
}
