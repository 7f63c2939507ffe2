package e2e

import (
	"strings"
	"testing"
)

func TestConfigCheckGivesTheErrorsOfUp(t *testing.T) {
	u := withOwnPath(t)
	u.settings("[profiles.idle]\nargs = ['-v']\n[profiles.shell]\ncommand = ['sh']\n[profiles.batch]\nheadless = ['sh', '{task}']\n" +
		"[profiles.local]\nbase = 'builtin'\nurl = 'localhost:11434'\nmodel = 'm'")
	const step = "\n[steps.s]\nagent = 'a'"
	for file, want := range map[string]string{
		"[agents.a]\nprofile = 'nosuch'":                                           `baton.toml:1: agent a: there is no profile "nosuch"`,
		"[agents.z]\nprofile = 'codex'\n[agents.a]\nprofile = 'nosuch'":            "baton.toml:3: agent a: there is no profile",
		"[agents.a]\nprofile = 'builtin'":                                          "has no endpoint",
		"[agents.a]\nprofile = 'local'":                                            "must be an http or https URL",
		"[agents.a]\nprofile = 'idle'\ncommand = ['sh']":                           "has nothing to run",
		"[agents.a]\nprofile = 'batch'\ncommand = ['-v']":                          "has no command to add that to",
		"[agents.a]\nprofile = 'shell'" + step:                                     "step s: the profile shell cannot take a prompt",
		"[agents.a]\nprofile = 'batch'" + step + "\nprompt = '" + longPrompt + "'": "put it in a file",
		"[agents.a]\ncommand = ['npm run dev']":                                    "give each word its own quotes",
		"[agents.a]\ncommand = ['']":                                               "an empty word",
		"[agents.a]\n[sandbox]\nimage = 'debian'":                                  "baton.toml:2: sandbox project: the local provider runs",
		"[agents.a]\n[sandbox]\nnetwork = 'none'":                                  "share the host's network",
		"[agents.a]\n[sandbox]\nprovider = 'bwrap'\ncpus = 2":                      "sets no limits",
		"[agents.a]\nprofile = 'claude'\n[sandbox]\nprovider = 'docker'":           "needs baton inside the sandbox",
	} {
		u.write("baton.toml", file)
		check := u.start("", "config", "check", "baton.toml")
		check.exits(1, want)
		u.start("", "up", "--trust", consent).exits(1, check.stderr.String())
	}
	u.contains(u.ok("server", "status"), "not running")
}

var longPrompt = strings.Repeat("word ", 30_000)

func TestConfigCheckOnlyWarnsOfWhatThisMachineLacks(t *testing.T) {
	u := withOwnPath(t)
	u.write("baton.toml", "[agents.a]\nprofile = 'Codex'\n[services.dev]\ncommand = ['npm', 'start']")
	u.start("", "config", "check", ".").exits(0,
		"baton.toml:1: agent a: codex is not installed", `baton.toml:3: service dev: there is no program "npm"`)
	u.contains(u.ok("server", "status"), "not running")
}

func TestConfigCheckFindsAProfileThatCannotRun(t *testing.T) {
	u := withOwnPath(t)
	for settings, want := range map[string]string{
		"[profiles.mine]\nargs = ['-v']":       "has nothing to run",
		"[profiles.mine]\nheadless = ['mine']": "{task}",
		"[profiles.builtin]\nmodel = 'm'":      "has no endpoint",
	} {
		u.settings(settings)
		u.start("", "config", "check").exits(1, "config.toml: ", want)
	}
}

func TestConfigCheckShowsWhatCheckpointsIgnore(t *testing.T) {
	u := newUser(t)
	u.contains(u.ok("config", "check", "--json"), `"ignore":[]`)
	u.settings("checkpoints.ignore = ['*.log', 'out/']")
	u.contains(u.ok("config", "check", "--json"), `"ignore":["*.log","out/"]`)
	u.contains(u.ok("config", "check"), "checkpoints.ignore", "*.log")
}
