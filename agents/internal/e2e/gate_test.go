package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

// needGate skips where the machine forbids namespaces.
func (u *user) needGate() {
	u.Helper()
	abilities, err := u.observer.Abilities(u.Context(), nil)
	if u.must(err); abilities.Enforcement != control.Kernel {
		u.Skipf("this machine has no gate: %s", abilities.Reason)
	}
}

// shell attaches an agent whose pane is a shell.
func (u *user) shell(agent string, flags ...string) {
	u.Helper()
	u.ok(slices.Concat([]string{"attach", "api", agent}, flags, []string{"--", "sh"})...)
}

// types runs a line in an agent's shell, and reports whether that succeeded.
func (u *user) types(agent, line string) bool {
	u.Helper()
	mark := rand.Text()[:8]
	u.ok("pane", "send", "api", agent, "{ "+line+"\n} && r=yes || r=no; echo "+mark+"-$r $((6*7))"+mark, "--enter")
	u.ok("pane", "wait", "api", agent, "--text", "42"+mark, "--timeout", patience.String())
	return strings.Contains(u.ok("pane", "read", "api", agent), mark+"-yes")
}

func (u *user) cannot(agent string, lines ...string) {
	u.Helper()
	for _, line := range lines {
		if u.types(agent, "("+line+")") {
			u.Errorf("%s could run %s", agent, line)
		}
	}
}

func (u *user) can(agent, line string) {
	u.Helper()
	if !u.types(agent, line) {
		u.Errorf("%s could not run %s:\n%s", agent, line, u.ok("pane", "read", "api", agent))
	}
}

func onlyTheHolderWrites(u *user) {
	u.write("f", "old\n")
	u.must(os.Chmod(filepath.Join(u.project, "f"), 0o666))
	u.shell("coder")
	u.shell("reviewer", "--mode", "read_only")
	u.ok("pane", "open", "api", "dev")
	writes := []string{"echo x >f", "echo x >$PWD/new", "chmod 600 f", "rm f", "mkdir d", "touch f", "mount -o remount,bind,rw $PWD"}
	u.cannot("coder", writes...)
	u.can("coder", "echo x >${TMPDIR:-/tmp}/scratch")
	u.can("dev", "echo operator >g")

	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.can("coder", "echo coder >f")
	u.cannot("reviewer", writes...)
	u.can("reviewer", "grep -q coder f")
	u.ok("take", "api", "--now")
	u.ok("release", "api")
	u.awaitLine("coder")
	u.can("coder", "echo resumed >>f")
	u.ok("release", "api")
	u.cannot("coder", "echo late >f")

	u.can("coder", `baton turn api coder -- sh -c 'echo nested >>f'`)
	u.cannot("coder", "echo late >f")
	u.holds("f", "coder\nresumed\nnested\n")
	for _, agent := range u.show().Agents {
		if agent.Enforcement != control.Kernel {
			u.Errorf("%+v is not behind a gate", agent)
		}
	}
}

func TestOnlyTheHolderCanWrite(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	onlyTheHolderWrites(u)
}

// inUserNamespace makes every baton command of a user's run as uid, in a user
// namespace of its own, which a program that the test starts keeps open.
func (u *user) inUserNamespace(uid int, setup string) {
	u.Helper()
	u.need("unshare", "nsenter")
	script := setup + "; echo $$ >namespace; exec sleep 999"
	holder := exec.Command("unshare", "--user", "--keep-caps", fmt.Sprint("--map-user=", uid), fmt.Sprint("--map-group=", uid), "sh", "-c", script)
	holder.Dir = u.project
	if out, err := exec.Command("unshare", "--user", "--map-root-user", "true").CombinedOutput(); err != nil {
		u.Skipf("this machine has no user namespaces: %s", out)
	}
	u.must(holder.Start())
	u.prefix = []string{"nsenter", "--user", "--preserve-credentials", "--target", strconv.Itoa(u.pidIn("namespace"))}
	u.afterwards = func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}
}

func TestTheGateNeedsNoPrivilege(t *testing.T) {
	u := newUser(t)
	u.inUserNamespace(1000, "true")
	u.ok("new", "api", consent)
	u.needGate()
	u.contains(u.ok("exec", "api", "--", "grep", "CapEff", "/proc/self/status"), "0000000000000000")
	onlyTheHolderWrites(u)
	u.contains(u.ok("turn", "api", "coder", "--", "sh", "-c", "id -u; grep CapEff /proc/self/status"), "1000\n", "0000000000000000")
}

func TestWithNoNamespacesAgentsAreCooperativeAndSayWhy(t *testing.T) {
	u := newUser(t)
	u.inUserNamespace(1000, "echo 0 >/proc/sys/user/max_user_namespaces")
	u.ok("new", "api", consent)
	u.start("", "attach", "api", "coder").exits(0, "cooperative: this host allows no more user namespaces", "sysctl user.max_user_namespaces")
	u.turn("coder", "echo x >f")
	u.holds("f", "x\n")
	u.start("", "attach", "api", "reviewer", "--mode", "read_only", "--allow-shell").exits(1, "could write")
}

func TestAGateCanBeSwitchedOff(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder", "--gate", "off")
	u.can("coder", "echo x >f")
	u.contains(u.ok("show", "api"), "cooperative: its gate is switched off")
	u.start("", "attach", "api", "coder", "--gate", "on").exits(0, "cooperative: sh began while its gate was off")
	u.ok("pane", "restart", "api", "coder")
	u.cannot("coder", "echo y >f")
	u.contains(u.ok("show", "api", "--json"), `"enforcement":"kernel"`)
}

func TestLeftoversLiveOnWithoutWriteAccess(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	u.turn("coder", "("+untilFile("go")+"; (echo late >f); echo $? >"+u.temp+"/tried; sleep 999) >/dev/null 2>&1 &")
	u.ok("give", "api", "coder") // Not even its agent's next turn lets it write.
	u.awaitLine("coder")
	u.write("go", "")
	u.awaitFile("../tmp/tried", "2\n")
	if left := u.show().Survivors; len(left) != 1 || left[0].CanWrite {
		t.Errorf("survivors: %+v", left)
	}
	u.holds("f", "")
}

func TestALeftoverWithAFileOpenIsEndedOnceSomebodyWaits(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.needGate()
	script := "exec 2>/dev/null; sleep 999 >server.log & echo $! >writer; sleep 999 >/dev/null & echo $! >quiet; until [ -e server.log ]; do :; done"
	u.start("", "turn", "api", "coder", "--", "sh", "-c", script).exits(0, "has server.log open for writing")
	writer, quiet := u.pidIn("writer"), u.pidIn("quiet")
	if turn := u.show().Turn; turn == nil || turn.Phase != control.PhaseRelease || len(turn.OpenWriters) != 1 || turn.OpenWriters[0].PID != writer {
		t.Fatalf("the turn is %+v", turn)
	}
	u.turn("planner", fmt.Sprintf("! kill -0 %d && kill -0 %d", writer, quiet))
	u.contains(u.ok("log", "api"), "ended a leftover that kept the gate open: sleep")
}

func TestALeftoverWithAMountOfItsOwnIsEnded(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	u.need("unshare")
	u.turn("coder", "unshare -Urm sh -c 'echo $$ >nested; exec sleep 999' >/dev/null 2>&1 & until [ -s nested ]; do :; done")
	if alive(u.pidIn("nested")) {
		t.Error("it outlived the turn, and can write")
	}
	u.contains(u.ok("log", "api"), "has a writable mount of its own")
}

func TestTheOperatorDecidesAboutAnAgentThatKeepsAFileOpen(t *testing.T) {
	u := withSandbox(t, "planner")
	u.needGate()
	u.shell("coder")
	hold := func() {
		u.ok("give", "api", "coder")
		u.awaitLine("coder")
		u.can("coder", "exec 7>>notes.md")
	}
	hold()
	waiter := u.start("", "turn", "api", "planner", "--", "true")
	u.awaitLine("coder", "planner")
	u.start("", "release", "api").exits(1, "has notes.md open for writing", "--force")
	u.can("coder", "exec 7>&-")
	waiter.exits(0)

	hold()
	u.start("", "release", "api").exits(1, "notes.md")
	s := u.terminal(80, 24).sees("has notes.md open").press("e").sees("End what keeps coder's gate open?").press("y")
	s.sees("The turn is free", "kernel-locked").press("q").exits(0)
	if pane := u.show().Panes[0]; pane.State != control.PaneExited {
		t.Errorf("the agent goes on: %+v", pane)
	}
	u.lastTurn(control.OutcomeRevoked, "")
}

func TestGatesStandAsTheyWereThroughACrash(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder")
	u.shell("planner")
	u.ok("give", "api", "coder")
	u.ok("give", "api", "planner")
	u.awaitLine("coder", "planner")
	u.crashSupervisor()
	u.can("coder", "echo one >f")
	u.cannot("planner", "echo x >f")
	u.ok("release", "api")
	u.awaitLine("planner")
	u.cannot("coder", "echo x >f")
	u.can("planner", "echo two >>f")
	u.holds("f", "one\ntwo\n")
}

func TestTheGateFollowsAFolderThatIsReplaced(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("coder")
	turnAndAfter := func(content string) {
		u.ok("give", "api", "coder")
		u.awaitLine("coder")
		u.can("coder", "cd "+u.project+" && echo "+content+" >f")
		u.ok("release", "api")
		u.cannot("coder", "echo late >f")
		u.holds("f", content+"\n")
	}
	u.must(os.Rename(u.project, u.project+".old"))
	u.must(os.Mkdir(u.project, 0o755))
	turnAndAfter("new")
	u.must(os.RemoveAll(u.project))
	u.must(os.Rename(u.project+".old", u.project))
	turnAndAfter("old")
}

func TestAReplacedFolderIsGatedForAReaderToo(t *testing.T) {
	u := withSandbox(t)
	u.needGate()
	u.shell("reviewer", "--mode", "read_only")
	u.must(os.Remove(u.project))
	u.must(os.Mkdir(u.project, 0o755))
	u.eventually("the gate to be back", func() bool { return !u.types("reviewer", "test -w "+u.project) })
	u.cannot("reviewer", "echo x >"+u.project+"/f")
}

func TestAnEndedTurnStaysEndedThroughACrash(t *testing.T) {
	u := withSandbox(t, "planner")
	u.needGate()
	u.ok("attach", "api", "coder", "--", "sh", "-c", "sh; echo a launcher")
	u.can("coder", "true")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.can("coder", "exec 7>>notes.md")
	u.start("", "detach", "api", "coder").exits(1, "notes.md")
	u.crashSupervisor()
	waiter := u.start("", "turn", "api", "planner", "--", "true")
	u.eventually("the file to be named", func() bool {
		sb := u.show()
		return len(sb.Queue) == 1 && sb.Turn.Phase == control.PhaseRelease && len(sb.Turn.OpenWriters) == 1 && sb.Turn.OpenWriters[0].Agent
	})
	u.can("coder", "exec 7>&-")
	waiter.exits(0)
}

func TestADeadKeepersProcessesEndEvenWithoutItsMarker(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.needGate()
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "(env -i sh -c 'echo $$ >bare; exec sleep 999' >/dev/null 2>&1 &); echo $PPID >keeper; exec sleep 999")
	bare := u.pidIn("bare")
	u.await("the supervisor to have heard of it", func(sb control.Sandbox) bool { return sb.Turn != nil })
	u.ok("exec", "api", "--", "true")
	u.must(syscall.Kill(u.pidIn("keeper"), syscall.SIGKILL))
	j.exits(125)
	u.eventually("it to be ended", func() bool { return !alive(bare) })
}
