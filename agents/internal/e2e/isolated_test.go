package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

// An isolated user has the sandbox "api" on a provider other than local.
type isolated struct {
	*user
	// flags make such a sandbox.
	flags []string
}

// begin makes the sandbox on a project with one file, and attaches the writer coder.
func (u isolated) begin(more ...string) {
	u.Helper()
	u.write("a", "one\n")
	u.start("", slices.Concat([]string{"new", "api"}, u.flags, more)...).exits(0, "isolated by")
	u.ok("attach", "api", "coder")
}

func (u isolated) sh(script string) string {
	u.Helper()
	return u.ok("exec", "api", "--", "sh", "-c", script)
}

// has checks a file in the sandbox, wherever that keeps it.
func (u isolated) has(name, content string) {
	u.Helper()
	if got := u.ok("file", "get", "api", name); got != content {
		u.Errorf("%s holds %q, want %q", name, got, content)
	}
}

// awaitBegan waits for a script to make /tmp/began.
func (u isolated) awaitBegan() {
	u.Helper()
	u.sh(untilFile("/tmp/began"))
	if u.show().Provider != "bwrap" {
		u.awaitRelay()
	}
}

// awaitRelay waits until baton has heard from the container that coder's command runs, which can be after
// that has written a file. Until then, an interrupt or a lost connection counts as a start that failed.
func (u isolated) awaitRelay() {
	u.Helper()
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	defer cancel()
	relays := func(p control.Process) bool { return p.Agent == "coder" && strings.HasPrefix(p.Args, "the relay of ") }
	for processes, err := range u.observer.Processes(ctx, "api") {
		if u.must(err); slices.ContainsFunc(processes, relays) {
			return
		}
	}
	u.Fatal("baton never knew of coder's command")
}

// lasting is a script whose processes hold a FIFO open, so that ended can tell when all are gone.
const lasting = "exec 3<>/tmp/alive; (setsid env -i sleep 999 &); : >/tmp/began; "

func (u isolated) startLasting(args ...string) *job {
	u.Helper()
	u.sh("rm -f /tmp/began /tmp/alive; mkfifo /tmp/alive")
	j := u.start("", append(args, "--", "sh", "-c", lasting+"sleep 999")...)
	u.awaitBegan()
	return j
}

// ended checks at once, since whatever ended the command has returned.
func (u isolated) ended() {
	u.Helper()
	u.sh("exec 3<>/tmp/alive 4</tmp/alive 3>&-; timeout 5 cat <&4")
}

// onEveryIsolatedProvider is what users can do on all three alike.
var onEveryIsolatedProvider = map[string]func(isolated){
	"TurnsAreRecordedAndUndone": func(u isolated) {
		u.begin()
		u.turn("coder", "echo two >a; mkdir d; echo new >d/b; ln -s a link")
		u.turn("coder", "echo later >c")
		u.contains(u.ok("diff", "api", "1"), "-one", "+two", "d/b")
		u.ok("undo", "api", "1")
		u.contains(u.sh("cat a c; ls"), "one\nlater\na\nc\n")
		u.start("in", "turn", "api", "coder", "--", "sh", "-c", "cat >&2; exit 3").exits(3, "in")
		u.start("", "turn", "api", "coder", "--", "no-such-program").exits(125, `"no-such-program"`)
		u.ok("fork", "api", "twin", "--at", "1")
		u.contains(u.ok("exec", "twin", "--", "cat", "a", "d/b"), "two\nnew\n")
	},

	"TheHostIsHidden": func(u isolated) {
		u.settings("providers.bwrap.env = ['LET_*']\nproviders.docker.env = ['LET_*']\nproviders.kube.env = ['LET_*']")
		u.env = append(u.env, "SECRET=hidden", "LET_IN=it's\nhere")
		u.write("../secret", "hidden")
		u.begin()
		u.contains(u.sh(`echo "$PWD $BATON_SANDBOX [$SECRET] $LET_IN"; grep CapEff /proc/self/status`), "/workspace api [] it's\nhere\n", "0000000000000000")
		for _, path := range []string{filepath.Dir(u.project) + "/secret", u.paths.StateDir, u.paths.SocketDir() + "/server", "/var/run/secrets"} {
			u.start("", "exec", "api", "--", "sh", "-c", `test -e "$0"`, path).exits(1)
		}
		u.start("", "exec", "api", "--", "sh", "-c", "grep -qs baton-serve[r] /proc/*/comm").exits(1)
		u.start("", "allow", "api", consent).exits(1, "isolated")
	},

	"AReaderCannotWrite": func(u isolated) {
		u.begin()
		u.shell("reviewer", "--mode", "read_only")
		u.cannot("reviewer", "echo x >a", "chmod 600 a", "rm -f a", "mkdir d", "mount -o remount,bind,rw /workspace")
		u.turn("coder", "echo two >a")
		u.can("reviewer", "grep -q two a && echo x >/tmp/notes")
		for _, agent := range u.show().Agents {
			if agent.Enforcement != control.Kernel {
				u.Errorf("%+v is not bound by the kernel", agent)
			}
		}
	},

	"NothingOutlastsATurn": func(u isolated) {
		u.begin()
		u.sh("mkfifo /tmp/alive")
		u.turn("coder", lasting)
		u.ended()

		j := u.startLasting("turn", "api", "coder")
		u.ok("release", "api", "--force")
		u.ended()
		j.exits(125)

		j = u.startLasting("turn", "api", "coder")
		u.must(syscall.Kill(-j.Process.Pid, syscall.SIGKILL)) // The client, its keeper and any relay.
		_ = j.Wait()
		u.turn("coder", "true")
		u.ended()

		u.start("", "turn", "api", "coder", "--timeout", "2s", "--", "sh", "-c", lasting+"trap '' TERM; sleep 999").exits(124)
		u.ended()
	},

	"AnInterruptReachesTheCommand": func(u isolated) {
		u.begin()
		j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "trap 'exit 7' INT; : >/tmp/began; while :; do sleep 0.05; done")
		u.awaitBegan()
		u.must(syscall.Kill(-j.Process.Pid, syscall.SIGINT))
		j.exits(7)
	},

	"ACommandEndsWithItsReader": func(u isolated) {
		u.begin()
		const script = `{ baton exec api -- sh -c "$0" 2>&3; echo "exit $?" >&3; } | head -n 1 >/dev/null`
		for program, want := range map[string]string{"yes": "exit 141", "trap '' PIPE; yes 2>/dev/null": "exit 1"} {
			cmd := exec.CommandContext(u.Context(), "sh", "-c", "exec 3>&1; "+script, program)
			cmd.Env, cmd.Dir = u.env, u.project
			// In a container the second is ended, with 143.
			if out, err := cmd.Output(); err != nil || !strings.HasPrefix(string(out), want) {
				u.Errorf("%s: got %q, %v", program, out, err)
			}
		}
	},

	"ATakeoverPausesTheHolder": func(u isolated) {
		u.begin()
		j := u.start("", "turn", "api", "coder", "--", "sh", "-c", ": >/tmp/began; "+untilFile("/tmp/go")+"; echo coder >>a")
		u.awaitBegan()
		u.ok("take", "api", "--now")
		u.sh(": >/tmp/go; sleep 0.3; echo operator >>a") // A holder that ran on would write first.
		u.ok("release", "api")
		j.exits(0)
		u.has("a", "one\noperator\ncoder\n")
	},

	"PanesFollowTheirSizeAndOutliveTheSupervisor": func(u isolated) {
		u.begin()
		u.ok("pane", "open", "api", "shell", "--size", "91x27")
		u.can("shell", `[ "$(stty size)" = "27 91" ] && kept=yes`)
		u.ok("pane", "send", "api", "shell", "echo $((1+1))began; sleep 999", "--enter")
		u.ok("pane", "wait", "api", "shell", "--text", "2began")
		u.ok("pane", "send", "api", "shell", "\x03")
		u.crashSupervisor()
		u.can("shell", `[ $kept = yes ]`)

		s := u.terminal(120, 36, "open", "api", "shell").sees("isolated", "TYPING")
		s.press("while [ \"$(stty size)\" = '27 91' ]; do sleep 0.05; done; echo $((6*7))resized", enter).sees("42resized")
		u.sh("mkfifo /tmp/alive")
		u.can("shell", lasting+"true")
		u.ok("pane", "close", "api", "shell")
		u.ended()
	},

	"ACommandGetsTheCallersTerminal": func(u isolated) {
		u.begin()
		s := u.terminal(100, 30, "turn", "api", "coder", "--", "sh", "-c", "trap 'echo caught' INT; stty size </dev/tty; until [ -n \"$word\" ]; do read word; done; echo $word >a; exit 4")
		s.sees("30 100").press("\x03").sees("caught").press("typed", enter).exits(4)
		u.has("a", "typed\n")
	},

	"MCPToolsWork": func(u isolated) {
		u.begin()
		c := u.mcp("coder")
		c.does("write_file", `{"path":"b","content":"needle\n"}`)
		c.does("execute", `{"command":"pwd; cat b"}`, "/workspace", "needle")
		c.does("read_file", `{"path":"b"}`, "needle")
	},

	"CallsKeepTheirFiles": func(u isolated) {
		call := slices.Concat([]string{"call", "--user", "u1"}, slices.DeleteFunc(slices.Clone(u.flags), func(flag string) bool { return flag == "--copy" }))
		call = append(call, "--", "sh", "-c", "mkdir -p node_modules; echo x >>node_modules/n; cat node_modules/n")
		u.ok(call...)
		u.contains(u.ok(call...), "x\nx\n")
		u.contains(u.ok("ls", "--json"), "[]")
	},

	"FilesOutlastExpiryAndAStop": func(u isolated) {
		u.write("a", "one\n")
		u.ok(slices.Concat([]string{"new", "api", "--ttl", "3s"}, u.flags)...)
		u.keepAwake("shell")
		u.can("shell", "echo two >a; mkdir node_modules; echo m >node_modules/m; chmod 0 node_modules/m")
		u.ok("pane", "close", "api", "shell")
		u.await("expiry", func(sb control.Sandbox) bool { return sb.State == control.SandboxExpired })
		u.ok("start", "api")
		u.keepAwake("later")
		u.contains(u.sh("chmod 600 node_modules/m; cat a node_modules/m"), "two\nm\n")
		u.ok("stop", "api")
		u.holds("a", "two\n")
	},

	"ATeamFileNamesIt": func(u isolated) {
		table := "[sandbox]\nname = 'api'\n"
		for i, flag := range u.flags {
			if flag == "--copy" {
				table += "copy = true\n"
			} else if name, is := strings.CutPrefix(flag, "--"); is {
				table += name + " = '" + u.flags[i+1] + "'\n"
			}
		}
		u.write("baton.toml", table+"[agents.coder]\n[steps.build]\nagent = 'coder'\ncommand = ['sh', '-c', 'pwd >built']\n")
		u.ok("up", "--trust")
		u.ok("run", "go")
		u.has("built", "/workspace\n")
	},

	"DoctorKnowsIt": func(u isolated) {
		var report struct{ Providers []control.Provider }
		u.env = append(u.env, "PATH="+binDir+":"+systemPath) // No agent CLI of this machine's is run.
		u.must(json.Unmarshal([]byte(u.ok("doctor", "--json")), &report))
		i := slices.IndexFunc(report.Providers, func(p control.Provider) bool { return p.Name == u.flags[1] })
		if i < 0 || !report.Providers[i].Available || !slices.Contains(report.Providers[i].Enforces, control.KeepsReadOnly) {
			u.Errorf("the providers are %+v", report.Providers)
		}
	},
}

func TestWhatIsUnavailableOrCannotBeHonouredSaysWhy(t *testing.T) {
	u := newUser(t)
	for _, refused := range []struct {
		flags  []string
		code   int
		saying string
	}{
		{[]string{"--provider", "docker"}, 1, "no engine answers at unix://"},
		{[]string{"--provider", "kube"}, 1, "names no cluster: set KUBECONFIG"},
		{[]string{"--provider", "vagrant"}, 2, "use local, bwrap, docker, kube"},
		{[]string{"--memory", "1G"}, 1, "resource limits: not supported"},
		{[]string{"--provider", "bwrap", "--cpus", "1"}, 1, "resource limits: not supported"},
		{[]string{"--provider", "bwrap", "--image", "debian"}, 1, "takes no image"},
		{[]string{"--provider", "docker", "--namespace", "dev"}, 1, "use --provider kube"},
		{[]string{"--provider", "docker", "--memory", "512"}, 2, "512MB"},
		{[]string{"--provider", "docker", "--cpus", "-1"}, 2, "0.5"},
		{[]string{"..", "--provider", "docker"}, 1, "could get out of the sandbox"},
	} {
		u.start("", append([]string{"new", "api"}, refused.flags...)...).exits(refused.code, refused.saying)
	}
	u.env = append(u.env, "DOCKER_HOST=ftp://127.0.0.1")
	u.start("", "new", "api", "--provider", "docker", "--copy").exits(1, "unix://, tcp:// or ssh://")
	u.contains(u.ok("ls", "--json"), "[]")
}
