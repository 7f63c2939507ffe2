package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// upgradeTo puts a copy of baton in a folder for that version, points the link bin/baton at it, and
// removes every other version. The copy ends with the version, which tells it from the others.
func (u *user) upgradeTo(version string) {
	u.Helper()
	u.inHome(fmt.Sprintf(`mkdir -p bin versions; rm -rf versions/*; mkdir versions/%[1]s
		{ cat %[2]q; printf %[1]s; } >versions/%[1]s/baton; chmod +x versions/%[1]s/baton; ln -sfn ../versions/%[1]s/baton bin/baton`,
		version, filepath.Join(binDir, "baton")))
	u.runsBinary(u.installedBaton())
}

// installedBaton is bin/baton in the user's home.
func (u *user) installedBaton() string { return filepath.Join(filepath.Dir(u.project), "bin", "baton") }

func TestRunningAgentsOutliveAnUpgrade(t *testing.T) {
	t.Parallel()
	// hooked is the binary that the fake's hooks name.
	const hooked = `"$(claude_line Stop | cut -d"'" -f2)"`
	check := func(u *user, flags ...string) {
		f := u.fakeOf("claude")
		u.upgradeTo("v1")
		u.ok(append([]string{"new", "api"}, flags...)...)
		u.needGate()
		u.ok("attach", "api", "coder", "--profile", f.base, "--", f.program(), f.base)
		u.can("coder", "mkdir -p ~/tmp")
		takesATurn := func(prompt string) {
			u.Helper()
			f.sends(f.start, `{"prompt":"`+prompt+`"}`, 0)
			u.can("coder", "echo "+prompt+" >f")
			f.sends(f.end, `{}`, 0)
			u.awaitLine("")
			u.lastTurn(control.OutcomeOK, prompt)
		}

		u.upgradeTo("v2")
		takesATurn("upgraded")
		u.ok("pane", "restart", "api", "coder") // The old supervisor starts a keeper, and the agent.
		takesATurn("relaunched")
		u.terminal(80, 24, "turn", "api", "coder", "--", "echo", "relayed").sees("relayed").exits(0)
		u.mcp("coder").does("execute", `{"command":"echo executed"}`, "executed")
		u.ok("release", "api")

		u.ok("server", "restart")
		u.can("coder", `[ "$(tail -c2 `+hooked+`)" = v2 ]`)
		takesATurn("restarted")
	}
	t.Run("local", func(t *testing.T) { check(newUser(t), consent) })
	t.Run("bwrap", func(t *testing.T) {
		u := withBwrap(t)
		u.settings(fmt.Sprintf("providers.bwrap.read = [%q]", filepath.Dir(fake{user: u.user}.program())))
		check(u.user, u.flags...)
	})
}

func TestAnOpenWorkbenchStartsASupervisorAfterAnUpgrade(t *testing.T) {
	u := newUser(t)
	u.upgradeTo("v1")
	u.ok("new", "api", consent)
	s := u.terminal(80, 24).sees("No panes are open")
	u.upgradeTo("v2")
	u.crashSupervisor()
	u.eventually("the new version to supervise", func() bool {
		status, _ := u.observer.ServerStatus(u.Context())
		binary, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", status.PID))
		return strings.HasSuffix(binary, "/v2/baton")
	})
	u.pane("job", "echo $((6*7)) is shown; cat")
	s.sees("42 is shown").press("q").exits(0)
}

func TestAPaneDoesNotInheritItsCallersAgentOrTerminal(t *testing.T) {
	u := withSandbox(t)
	u.settings("[profiles.own]\ncommand = ['sh']\nenv = { CLAUDE_CODE_ENTRYPOINT = 'chosen' }")
	u.env = append(u.env, "CLAUDECODE=1", "CLAUDE_CODE_ENTRYPOINT=cli", "GIT_EDITOR=true", "TMUX_PANE=%1", "CLAUDE_CODE_USE_BEDROCK=1")
	u.ok("attach", "api", "coder", "--profile", "own")
	const values = `"$CLAUDECODE,$CLAUDE_CODE_ENTRYPOINT,$GIT_EDITOR,$TMUX_PANE,$CLAUDE_CODE_USE_BEDROCK"`
	u.can("coder", "[ "+values+" = ,chosen,,,1 ]")
	// A command on the caller's own streams does speak to that agent, and that terminal.
	u.contains(u.ok("exec", "api", "--", "sh", "-c", "echo "+values), "1,cli,true,%1,1")
}
