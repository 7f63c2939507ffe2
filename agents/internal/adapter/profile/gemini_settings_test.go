package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox/workspace"
)

// inProject runs the test in an empty project, with files that are named from the home above it.
func inProject(t *testing.T, files map[string]string) {
	forgetLaunch(t)
	home := os.Getenv("HOME")
	t.Setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", filepath.Join(home, "system/settings.json"))
	must(t, os.Mkdir(filepath.Join(home, "project"), 0o700))
	t.Chdir(filepath.Join(home, "project"))
	for name, content := range files {
		put(t, filepath.Join(home, name), content)
	}
}

func TestGeminisOwnSandboxIsRefusedWhereverItIsAskedFor(t *testing.T) {
	const on, off = `{"tools":{"sandbox":"docker"}}`, `{"tools":{"sandbox":false}}`
	for name, c := range map[string]struct {
		variable, flags string
		files           map[string]string
		// blamed is what the refusal names, if there is one.
		blamed string
	}{
		"nowhere":           {},
		"the variable":      {variable: "Podman", blamed: geminiSandboxVariable},
		"the flag":          {flags: "--sandbox=docker", blamed: "--sandbox"},
		"the user":          {files: map[string]string{".gemini/settings.json": on}, blamed: "/.gemini/settings.json"},
		"the repository":    {files: map[string]string{"project/.gemini/settings.json": on, ".gemini/settings.json": off}, blamed: ".gemini/"},
		"the administrator": {files: map[string]string{"system/system-defaults.json": on}, blamed: "system-defaults.json"},
		"a table":           {files: map[string]string{".gemini/settings.json": `{"tools":{"sandbox":{"enabled":true,"command":"lxc"}}}`}, blamed: "json"},
		"a .env":            {files: map[string]string{"project/.env": "A=1\nexport GEMINI_SANDBOX=\"docker\"\n"}, blamed: "project/.env"},
		"a comment":         {files: map[string]string{"project/.env": "# GEMINI_SANDBOX=docker\n"}},
		"a table, off":      {files: map[string]string{".gemini/settings.json": `{"tools":{"sandbox":{"command":"docker"}}}`}},
		"the flag, off":     {flags: "--sandbox=false", files: map[string]string{".gemini/settings.json": on}},
		"the advice":        {variable: "false", flags: "-s", files: map[string]string{".gemini/settings.json": on}},
	} {
		t.Run(name, func(t *testing.T) {
			inProject(t, c.files)
			t.Setenv(geminiSandboxVariable, c.variable)
			switch err := prepareGemini(startOf(t, "gemini", strings.Fields("gemini "+c.flags)...)); {
			case c.blamed == "" && (err != nil || os.Getenv(geminiSandboxVariable) != "false"):
				t.Errorf("got %v, with the variable %q", err, os.Getenv(geminiSandboxVariable))
			case c.blamed != "" && (err == nil || !strings.Contains(err.Error(), c.blamed) || !strings.Contains(err.Error(), "asks for its sandbox")):
				t.Errorf("got %v, want a refusal that names %s", err, c.blamed)
			}
		})
	}
}

func TestAReadersPolicyJoinsTheUsersOwnFlag(t *testing.T) {
	inProject(t, nil)
	s := startOf(t, "gemini", "gemini", "--admin-policy", "theirs")
	s.Mode = workspace.ReadOnly
	must(t, prepareGemini(s))
	if want := []string{"gemini", "--admin-policy", "theirs", "--admin-policy=" + s.scratch + "/read-only.toml"}; !slices.Equal(s.args, want) {
		t.Errorf("got %q, want %q", s.args, want)
	}
}

func TestAHookThatIsOffStaysOffUnderBatonsName(t *testing.T) {
	inProject(t, map[string]string{
		".gemini/settings.json":         `{"hooksConfig":{"enabled":false,"disabled":["old"]}}`,
		"project/.gemini/settings.json": `{"hooks":{"disabled":["x"],"BeforeTool":[{"hooks":[{"name":"baton","command":"a"},{"command":"b"}]}]}}`,
	})
	must(t, prepareGemini(startOf(t, "gemini", "gemini")))
	holds(t, os.Getenv(geminiHomeVariable)+"/.gemini/settings.json", `"disabled":["old","b","baton"],"enabled":true`, `"name":"baton's"`)
}
