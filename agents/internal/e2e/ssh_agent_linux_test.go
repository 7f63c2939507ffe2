package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// sshAgent starts a real agent, whose one key has name for its comment. end ends it as a logout does.
func (u *user) sshAgent(name string) (socket string, end func()) {
	u.Helper()
	u.need("ssh-agent", "ssh-add", "ssh-keygen")
	dir, err := os.MkdirTemp("/tmp", "ssh-") // The user's own folder is too long for a socket.
	u.must(err)
	socket = filepath.Join(dir, "agent")
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	u.must(agent.Start())
	end = func() {
		_ = agent.Process.Signal(syscall.SIGTERM)
		_ = agent.Wait()
		u.must(os.RemoveAll(dir))
	}
	u.Cleanup(end)
	key := filepath.Join(dir, "key")
	u.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", key).Run())
	u.eventually("the agent to take its key", func() bool { return exec.Command("env", "SSH_AUTH_SOCK="+socket, "ssh-add", key).Run() == nil })
	return socket, end
}

// from returns the user in a login that has this agent. The user's other commands have none.
func (u *user) from(socket string) *user {
	login := *u
	login.env = append([]string{"SSH_AUTH_SOCK=" + socket}, u.env...)
	return &login
}

func hasKey(name string) string { return "ssh-add -l | grep -qw " + name }

func TestAPaneReachesTheSSHAgentOfTheLatestLogin(t *testing.T) {
	u := withSandbox(t)
	first, endFirst := u.sshAgent("first")
	second, _ := u.sshAgent("second")
	third, endThird := u.sshAgent("third")
	deploy, _ := u.sshAgent("deploy")
	u.settings("[profiles.deployer]\ncommand = ['sh']\nenv = { SSH_AUTH_SOCK = '" + deploy + "' }")
	u.from(first).ok("attach", "api", "coder", "--", "sh")
	u.from(first).ok("attach", "api", "deployer", "--profile", "deployer")
	u.shell("keyless")
	u.can("coder", hasKey("first"))

	endFirst()
	u.from(second).ok("ls")
	u.from(first).ok("ls")
	u.can("deployer", "baton ls && "+hasKey("deploy"))
	u.can("coder", "baton ls && "+hasKey("second"))
	u.can("keyless", `test -z "${SSH_AUTH_SOCK+set}"`)

	u.from(third).terminal(80, 24, "open", "api", "--watch").sees("coder").press("q").exits(0)
	u.can("coder", hasKey("second"))

	u.contains(u.from(third).ok("exec", "api", "--", "printenv", "SSH_AUTH_SOCK"), third)
	u.can("coder", hasKey("third"))
	endThird()
	u.eventually("the login before to be back", func() bool { return u.types("coder", hasKey("second")) })

	u.crashSupervisor()
	u.can("coder", hasKey("second"))
}

func TestALandingsCheckReachesTheSSHAgentOfTheLatestLogin(t *testing.T) {
	u := withSandbox(t)
	first, endFirst := u.sshAgent("first")
	second, _ := u.sshAgent("second")
	u.ok("attach", "api", "coder", "--draft", "--check", hasKey("second"))
	u.ok("take", "api")
	turn := u.from(first).start("", "turn", "api", "coder", "--", "sh", "-c", "echo x >f")
	u.awaitLine("operator", "coder")
	endFirst()
	u.from(second).ok("release", "api")
	turn.exits(0)
	u.holds("f", "x\n")
}

func TestBwrapGetsTheSSHAgentOnlyIfItIsLetIn(t *testing.T) {
	u := withBwrap(t)
	letIn, _ := u.sshAgent("letin")
	later, _ := u.sshAgent("later")
	u.begin()
	u.from(letIn).ok("pane", "open", "api", "closed", "--", "sh")
	u.can("closed", `test -z "${SSH_AUTH_SOCK+set}" && test ! -e `+letIn+` && test -z "$(find /run/baton -name ssh-agent)"`)

	u.settings("[providers.bwrap]\nenv = ['SSH_AUTH_SOCK']\nread = ['" + filepath.Dir(letIn) + "']")
	u.from(letIn).ok("pane", "open", "api", "open", "--", "sh")
	u.from(later).ok("ls")
	u.can("open", hasKey("letin"))
}
