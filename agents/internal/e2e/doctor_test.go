package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// withOwnPath gives the user a PATH on which no real agent can be found: it has only
// baton, a few system tools, and what [user.installs] adds.
func withOwnPath(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	tools := filepath.Join(u.temp, "bin")
	u.must(os.Mkdir(tools, 0o755))
	for _, name := range []string{"sh", "cat", "sleep", "touch", "seq"} {
		path, err := exec.LookPath(name)
		u.must(err)
		u.must(os.Symlink(path, filepath.Join(tools, name)))
	}
	u.env = append(u.env, "PATH="+binDir+":"+tools)
	return u
}

func (u *user) installs(name, script string) {
	u.Helper()
	u.writeProgram(filepath.Join(u.temp, "bin", name), script)
}

func TestDoctorFindsAgentsAndSaysHowToGetTheRest(t *testing.T) {
	u := withOwnPath(t)
	// Each answers only once the other has begun.
	u.installs("claude", "touch claude; "+untilFile("codex")+`; printf '2.1.9 (Claude Code)\033[2J\n'`)
	u.installs("codex", "touch codex; "+untilFile("claude")+`; printf 'node \033[2Jis too old\n' >&2; exit 1`)
	u.installs("mine", "touch ran")
	u.settings("[profiles.mine]\ncommand = ['mine']\n[profiles.builtin]\nurl = 'http://127.0.0.1:1/v1'\nmodel = 'm'\nkey_env = 'MY_KEY'")
	u.contains(u.ok("doctor"), "✓ settings", "✓ supervisor", "enforcement", "✓ claude       2.1.9  ", `failed (node \x1b[2Jis too old)`,
		"npm install -g @google/gemini-cli", "MY_KEY, is not set", "✓ mine", "✓ local")

	var report struct {
		Enforcement string
		Agents      []struct {
			Name, Version string
			Available     bool
		}
	}
	u.must(json.Unmarshal([]byte(u.ok("doctor", "--json")), &report))
	var available []string
	for _, agent := range report.Agents {
		if agent.Available {
			available = append(available, agent.Name+agent.Version)
		}
	}
	if strings.Join(available, " ") != "claude2.1.9 mine" || (report.Enforcement != "kernel" && report.Enforcement != "cooperative") {
		t.Errorf("got %+v", report)
	}
	if _, err := os.Stat(filepath.Join(u.project, "ran")); err == nil {
		t.Error("doctor ran a program that it does not know")
	}
}

func TestDoctorGivesUpOnASilentAgent(t *testing.T) {
	u := withOwnPath(t)
	u.installs("gemini", "sleep 999 & echo $! >pid; wait")
	u.contains(u.ok("doctor"), "gave no answer within")
	u.eventually("its child to end", func() bool { return !alive(u.pidIn("pid")) })
}

func TestDoctorReportsWhatItCanWhenBroken(t *testing.T) {
	u := withOwnPath(t)
	u.installs("codex", "echo codex-cli 0.5.0.") // GitHub Copilot CLI ends its version with a full stop.
	u.settings("\nthme = 'dark'")
	u.contains(u.start("", "doctor").exits(1), `config.toml:2: unknown setting "thme"`, "✓ supervisor", "✓ codex        0.5.0  ", "✗ claude")

	u.write("file", "")
	blocked := *u
	blocked.env = append(blocked.env, "BATON_HOME="+filepath.Join(u.project, "file"))
	u.contains(blocked.start("", "doctor").exits(1), "✗ supervisor", "BATON_HOME", "✓ codex        0.5.0")
}

func TestConfigCheck(t *testing.T) {
	u := newUser(t)
	u.contains(u.start("", "config", "check").exits(0, "these are the defaults"), "ctrl+]")
	u.settings("ttl = '90m'\n[profiles.work]\nbase = 'Claude'\nenv.KEY = 'hush'\nurl = 'http://me:hush@localhost/v1'")
	for _, out := range []string{u.ok("config", "check"), u.ok("config", "check", u.paths.ConfigFile, "--json")} {
		if u.contains(out, "1h30m", "claude", "KEY"); strings.Contains(out, "hush") {
			t.Errorf("a secret is printed:\n%s", out)
		}
	}
	u.write("other.toml", "history = -1")
	u.start("", "config", "check", "other.toml").exits(1, "other.toml:1: history is -1")
	u.start("", "config", "check", "missing.toml").exits(1, "there is no file")
	u.write("other.toml", "[agents.reviewer]\nmode = 'Read-Only'")
	u.contains(u.ok("config", "check", "other.toml", "--json"), `"trust":"untrusted"`, `"name":"project"`, `"mode":"read_only"`, `"steps":[]`)
	u.contains(u.ok("server", "status"), "not running")
}
