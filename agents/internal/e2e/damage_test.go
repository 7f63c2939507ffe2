package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// forgive empties the supervisor's log, in a test that gave it cause to complain.
func (u *user) forgive() { u.must(os.Truncate(wire.ServerLog(u.paths), 0)) }

// keptAside checks that a damaged file is there, as it was, and that baton says so.
func (u *user) keptAside(path string, content []byte) {
	u.Helper()
	found, _ := filepath.Glob(path + ".damaged-*[0-9]")
	if len(found) != 1 {
		u.Fatalf("%s was set aside as %q", path, found)
	}
	if kept, _ := os.ReadFile(found[0]); !bytes.Equal(kept, content) {
		u.Errorf("%s was changed", found[0])
	}
	u.start("", "server", "status").exits(0, filepath.Base(found[0]))
}

func TestADamagedLedgerIsSetAside(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"Junk":     func([]byte) []byte { return []byte("this is not a database, but it may be somebody's") },
		"Emptied":  func([]byte) []byte { return nil },
		"CutShort": func(whole []byte) []byte { return whole[:len(whole)/2] },
		"APageLost": func(whole []byte) []byte {
			clear(whole[len(whole)-4096:])
			return whole
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t)
			u.needGate()
			u.write("mine", "kept")
			u.shell("coder")
			u.ok("give", "api", "coder")
			u.awaitLine("coder")
			writer, path := u.show().Panes[0].PID, ledger.File(u.paths)
			u.crashSupervisor()
			u.editLedger("PRAGMA wal_checkpoint(TRUNCATE)")
			whole, err := os.ReadFile(path)
			u.must(err)
			damaged := damage(whole)
			u.must(os.WriteFile(path, damaged, 0o600))

			u.start("", "ls").exits(1, path, "set aside", fmt.Sprintf("coder (pid %d)", writer), "baton new api", "again")
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/cwd/late", writer), nil, 0o644); !errors.Is(err, syscall.EROFS) {
				t.Errorf("the agent should run on, unable to write, and a write through its mount gave %v", err)
			}
			u.ok("ls")
			u.start("", "server", "status").exits(0, "Still running", "coder")

			u.ok("new", "api", consent)
			u.keptAside(path, damaged)
			u.cannot("coder", "touch late", "baton signal start && touch late")
			u.ok("attach", "api", "coder", "--mode", "read_write")
			u.can("coder", fmt.Sprintf("test $$ = %d && baton turn api coder -- touch again", writer))
			u.story("1 coder: added again")
			u.holds("mine", "kept")
			u.forgive()
		})
	}
}

func TestANewerLedgerIsLeftAlone(t *testing.T) {
	u := withSandbox(t)
	u.ok("server", "stop")
	formats, err := filepath.Glob("../daemon/ledger/migrations/*.sql")
	u.must(err)
	u.editLedger("PRAGMA user_version = 99")
	u.start("", "ls").exits(1, "format 99", "upgrade baton")
	u.editLedger(fmt.Sprint("PRAGMA user_version = ", len(formats)))
	u.contains(u.ok("ls"), "api")
	u.forgive()
}

func TestADamagedRegistryIsSetAsideAndEndsNobody(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	u.ok("new", "spike", "--copy")
	u.start("work", "file", "put", "spike", "unflushed").exits(0)
	u.ok("stop", "spike", "--no-flush")
	u.crashSupervisor()
	path, damaged := filepath.Join(u.paths.StateDir, "providers", "local", "registry.json"), []byte(`{"version":1,"sandb`)
	u.must(os.WriteFile(path, damaged, 0o600))

	u.can("coder", "true")
	u.keptAside(path, damaged)
	u.ok("flush", "spike")
	u.holds("unflushed", "work")
	u.ok("rm", "spike")
	if left, _ := os.ReadDir(filepath.Join(u.paths.StateDir, "roots", "copy")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAStaleSocketAndALongStatePathAreNoObstacle(t *testing.T) {
	u := newUser(t)
	u.moveHome(filepath.Join(u.temp, strings.Repeat("long [path] ", 15), strings.Repeat("é", 60)))
	u.must(u.paths.MakeDirs())
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: wire.ServerSocket(u.paths), Net: "unix"})
	u.must(err)
	listener.SetUnlinkOnClose(false)
	listener.Close()
	u.ok("new", "api", consent)
	u.shell("coder")

	u.crashSupervisor()
	u.must(os.Remove(wire.ServerSocket(u.paths)))
	u.must(os.WriteFile(wire.ServerSocket(u.paths), nil, 0o600))
	u.can("coder", "baton turn api coder -- touch f")
}

func (u *user) moveHome(home string) {
	u.paths, u.env[0] = config.PathsIn(home), "BATON_HOME="+home
	u.observer = control.NewClient(control.Options{Paths: u.paths})
}

func TestAStoppedClientHoldsNobodyUp(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.pane("flood", "echo ready; "+untilFile("go")+"; seq 300000; echo flooded; sleep 999")
	s := u.terminal(120, 36, "open", "api", "flood").sees("ready")
	follower := u.start("", "log", "api", "--follow")
	u.ok("take", "api")
	waiter := u.start("", "turn", "api", "planner", "--", "touch", "planned")
	u.awaitLine(control.Operator, "planner")
	stopped := []*os.Process{s.cmd.Process, follower.Process, waiter.Process}
	for _, client := range stopped {
		u.must(client.Signal(syscall.SIGSTOP))
	}

	u.write("go", "")
	u.ok("release", "api")
	u.paneShows("flood", "flooded")
	u.turn("coder", "test -e planned")
	u.ok("server", "restart")
	u.turn("coder", "true")
	for _, client := range stopped {
		u.must(client.Signal(syscall.SIGCONT))
	}
	waiter.exits(0)
	s.sees("flooded")
	_ = follower.Process.Kill() // The restart may have ended it.
	_ = follower.Wait()
}

func TestARootThatIsDeletedInATurnCanBeRestored(t *testing.T) {
	u := newUser(t)
	root := filepath.Join(u.temp, "root")
	u.must(os.Mkdir(root, 0o755))
	u.ok("new", "api", root, consent)
	u.ok("attach", "api", "coder")
	u.turn("coder", "echo work >f")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo >"+u.project+"/began; "+untilFile(u.project+"/go"))
	u.awaitFile("began", "\n")
	u.must(os.RemoveAll(root))
	u.write("go", "")
	j.exits(0)
	u.start("", "turn", "api", "coder", "--", "true").exits(125, root, "bring the folder back")

	u.must(os.Mkdir(root, 0o755))
	u.ok("restore", "api", "1")
	u.holds("../tmp/root/f", "work\n")
}

// awaitLineAfter runs a command that starts the supervisor, and waits for the lock to be free.
func (u *user) awaitLineAfter(args ...string) {
	u.Helper()
	u.ok(args...)
	u.awaitLine("")
}

func TestAnotherUserReachesNeitherTheSocketNorTheState(t *testing.T) {
	u := newUser(t)
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	// Nothing above baton's own folders keeps the stranger out, and the socket is among them.
	home, err := os.MkdirTemp("/tmp", "baton-")
	u.must(errors.Join(err, os.Chmod(home, 0o755)))
	u.afterwards = func() { u.must(os.RemoveAll(home)) }
	u.moveHome(home)
	u.ok("new", "api")
	binary := filepath.Join(u.paths.Home, "baton")
	u.must(exec.Command("cp", filepath.Join(binDir, "baton"), binary).Run())
	stranger := func(args ...string) string {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", u.env, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		said, err := cmd.CombinedOutput()
		if err == nil {
			t.Errorf("a stranger could run %q: %s", args, said)
		}
		return string(said)
	}
	u.contains(stranger("cat", ledger.File(u.paths)), "Permission denied")
	u.contains(stranger("ls", u.paths.SocketDir()), "Permission denied")
	u.contains(stranger(binary, "ls"), "permission denied")

	// Nor does it help if the owner opens the folders by mistake.
	for _, path := range []string{u.paths.StateDir, u.paths.SocketDir(), wire.ServerSocket(u.paths)} {
		u.must(os.Chmod(path, 0o777))
	}
	u.contains(stranger(binary, "ls"), "another user")
}

func TestNoAcknowledgedChangeIsLostInACrash(t *testing.T) {
	u := withSandbox(t)
	var jobs []*job
	for i := range 20 {
		jobs = append(jobs, u.start("", "attach", "api", fmt.Sprint("agent", i)))
	}
	u.await("the first to be attached", func(sb control.Sandbox) bool { return len(sb.Agents) > 0 })
	u.crashSupervisor()
	for i, j := range jobs {
		if j.Wait() == nil {
			u.contains(u.ok("show", "api"), fmt.Sprint("agent", i, " "))
		} else {
			u.contains(j.stderr.String(), "run the command again")
		}
	}
}
