package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

const testImage = "localhost/busybox:test"

// A contained user has the engine or the cluster that .ci/engines/with has started.
type contained struct {
	isolated
	// host is set for Docker and Podman, and kubeconfig for a cluster.
	host, kubeconfig string
}

func withEngine(t *testing.T) *contained {
	u := &contained{host: os.Getenv("BATON_TEST_DOCKER"), kubeconfig: os.Getenv("BATON_TEST_KUBE")}
	if u.host+u.kubeconfig == "" {
		t.Skip("no engine is named: run this under .ci/engines/with")
	}
	u.user = newUser(t)
	if u.host != "" {
		u.flags, u.env = []string{"--provider", "docker", "--image", testImage, "--copy"}, append(u.env, "DOCKER_HOST="+u.host)
	} else {
		u.flags, u.env = []string{"--provider", "kube", "--image", testImage}, append(u.env, "KUBECONFIG="+u.kubeconfig)
	}
	u.afterwards = func() {
		if left := u.parts(); len(left) > 0 {
			u.Errorf("the engine still has %q", left)
		}
	}
	return u
}

// engine runs docker or kubectl.
func (u *contained) engine(args ...string) string {
	u.Helper()
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", u.kubeconfig, "--cache-dir", u.temp}, args...)...)
	if u.host != "" {
		cmd = exec.Command("docker", append([]string{"--host", u.host}, args...)...)
	}
	out, err := cmd.Output()
	if failed, exited := err.(*exec.ExitError); exited { //nolint:errorlint // Output does not wrap it.
		u.Fatalf("%q: %s", cmd.Args, failed.Stderr)
	}
	u.must(err)
	return string(out)
}

// parts lists this user's containers or pods, and then volumes.
func (u *contained) parts() (names []string) {
	u.Helper()
	machine, _ := os.ReadFile("/etc/machine-id")
	if len(machine) == 0 {
		name, _ := os.Hostname()
		machine = []byte(name)
	}
	registries, _ := filepath.Glob(filepath.Join(u.paths.StateDir, "providers", u.flags[1], "*"))
	for _, dir := range registries {
		label := "baton.owner=" + fmt.Sprintf("%x", sha256.Sum256(append(slices.Clone(machine), dir...)))[:16]
		if u.host == "" {
			names = append(names, strings.Fields(u.engine("get", "pods", "--selector", label, "--output", "name"))...)
			continue
		}
		names = append(names, strings.Fields(u.engine("ps", "--all", "--filter", "label="+label, "--format", "{{.Names}}"))...)
		names = append(names, strings.Fields(u.engine("volume", "ls", "--quiet", "--filter", "label="+label))...)
	}
	return names
}

func TestEngine(t *testing.T) {
	for name, check := range onEveryIsolatedProvider {
		t.Run(name, func(t *testing.T) { check(withEngine(t).isolated) })
	}
	if os.Getenv("BATON_TEST_DOCKER") == "" {
		return
	}
	for _, name := range []string{"TurnsAreRecordedAndUndone", "AReaderCannotWrite", "FilesOutlastExpiryAndAStop"} {
		t.Run("InPlace/"+name, func(t *testing.T) {
			u := withEngine(t)
			u.flags = slices.DeleteFunc(u.flags, func(flag string) bool { return flag == "--copy" })
			onEveryIsolatedProvider[name](u.isolated)
		})
	}
}

func TestEngineRunsAsAnOrdinaryUser(t *testing.T) {
	u := withEngine(t)
	check := u.afterwards
	u.inUserNamespace(1000, "true")
	leave := u.afterwards
	u.afterwards = func() {
		leave()
		check()
	}
	u.begin()
	u.contains(u.sh("echo x >b; stat -c %u a b"), "1000\n1000\n")
	if u.host != "" {
		u.must(os.Chmod(u.temp, 0o777)) // To the engine, this user's folders are root's.
		u.ok("new", "here", u.temp, "--provider", "docker", "--image", testImage)
		u.ok("exec", "here", "--", "touch", "mine")
		info, err := os.Stat(filepath.Join(u.temp, "mine"))
		if u.must(err); info.Sys().(*syscall.Stat_t).Uid != 1000 {
			t.Errorf("the file is %+v", info.Sys())
		}
	}
}

func TestEngineSaysWhenAWriterIsCooperative(t *testing.T) {
	u := withEngine(t)
	u.begin()
	u.start("", "attach", "api", "coder", "--", "sh").exits(0, "cooperative", "cannot be switched")
	u.start("", "attach", "api", "coder", "--mode", "read_only").exits(0, "cooperative", "restart that")
	u.ok("pane", "restart", "api", "coder")
	u.cannot("coder", "echo x >a")
	u.start("", "attach", "api", "coder").exits(0, "(kernel)")
	u.start("", "attach", "api", "helper", "--profile", "claude").exits(1, "needs baton inside", "baton mcp")
}

func TestEngineRefusesAnImageThatItCannotUse(t *testing.T) {
	u := withEngine(t)
	u.write("a", "one\n")
	// Nothing listens on that port.
	u.start("", slices.Concat([]string{"new", "api"}, u.flags, []string{"--image", "localhost:1/missing"})...).exits(1, "localhost:1/missing", "check its name")
	u.start("", slices.Concat([]string{"new", "api"}, u.flags, []string{"--image", "localhost/no-shell:test"})...).exits(1, "has no sh")
	if left := u.parts(); len(left) > 0 {
		t.Errorf("the engine has %q", left)
	}
	u.begin("--image", "localhost/sh-tar:test")
	if len(u.parts()) == 0 {
		t.Error("the sandbox's parts are not found, so no test would see a stray")
	}
	u.turn("coder", "echo two >a")
	u.ok("stop", "api")
	u.holds("a", "two\n")
}

func TestEngineNamesAnOutOfMemoryKill(t *testing.T) {
	u := withEngine(t)
	u.begin("--memory", "48MB", "--cpus", "0.9")
	u.contains(u.sh("cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu.max || :"), "90000")
	u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo two >a; exec tail /dev/zero").exits(137, "lack of memory", "48 MiB", "--memory")
	u.contains(u.ok("log", "api"), "lack of memory")
	u.has("a", "two\n")
}

func TestEngineSurvivesADeletedContainer(t *testing.T) {
	u := withEngine(t)
	u.begin()
	u.turn("coder", "echo two >a; echo new >b")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", ": >/tmp/began; sleep 999")
	u.awaitBegan()
	u.pane("log", "echo up; sleep 999")
	u.paneShows("log", "up")
	if parts := u.parts(); u.host == "" {
		u.engine("delete", "--now", parts[0])
	} else {
		u.engine("kill", parts[0])
		u.engine("rm", "--force", parts[0])
		u.engine(append([]string{"volume", "rm"}, parts[1:]...)...)
	}
	j.exits(125, "deleted")
	u.await("the loss to show", func(sb control.Sandbox) bool {
		return sb.State == control.SandboxUnavailable && strings.Contains(sb.Problem, "deleted")
	})
	u.start("", "turn", "api", "coder", "--", "true").exits(125, "deleted", "baton start api")
	u.await("the pane to end", func(sb control.Sandbox) bool { return sb.Panes[0].State == control.PaneExited })
	if shown, err := u.observer.ReadPane(t.Context(), "api", "log", control.ReadPaneOptions{Unwrap: true}); strings.Count(shown, "baton start api") != 1 || strings.Contains(shown, "may still") {
		t.Errorf("the pane shows %q, %v", shown, err)
	}
	u.start("", "flush", "api").exits(1, "deleted", "back to the last checkpoint")
	u.start("", "rm", "api").exits(1, "--force")
	u.contains(u.ok("why", "api"), "deleted", "baton start api")
	u.holds("a", "one\n")

	u.ok("start", "api")
	u.ok("flush", "api")
	u.holds("a", "two\n")
	u.holds("b", "new\n")
}

// A link carries the engine's connections, and can be cut.
type link struct {
	mu    sync.Mutex
	conns []net.Conn
	// budget is how many bytes one connection may carry before all are cut, or zero.
	budget int
	down   bool
	// flow is locked while nothing gets through, although no connection closes.
	flow sync.RWMutex
}

func (l *link) hang() (resume func()) {
	l.flow.Lock()
	return sync.OnceFunc(l.flow.Unlock)
}

func (l *link) set(budget int, down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.budget, l.down = budget, down; down {
		for _, conn := range l.conns {
			conn.Close()
		}
	}
}

func (l *link) carry(to, from net.Conn) {
	for buffer, total := make([]byte, 32<<10), 0; ; {
		n, err := from.Read(buffer)
		l.flow.RLock()
		total += n
		l.flow.RUnlock()
		l.mu.Lock()
		cut := l.budget > 0 && total > l.budget
		l.mu.Unlock()
		if cut {
			l.set(0, true)
		}
		if _, failed := to.Write(buffer[:n]); errors.Is(err, io.EOF) {
			_ = to.(interface{ CloseWrite() error }).CloseWrite()
			return
		} else if err != nil || failed != nil {
			to.Close()
			return
		}
	}
}

// throughLink makes the user reach the engine as one on another machine.
func (u *contained) throughLink() *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	u.must(err)
	l, network, address := &link{}, "unix", strings.TrimPrefix(u.host, "unix://")
	if u.env = append(u.env, "DOCKER_HOST=tcp://"+listener.Addr().String()); u.host == "" {
		network, address = "tcp", "127.0.0.1:443"
		config, err := os.ReadFile(u.kubeconfig)
		u.must(err)
		u.write("../kubeconfig", strings.Replace(string(config), address, listener.Addr().String(), 1))
		u.env = append(u.env, "KUBECONFIG=../kubeconfig")
	}
	check := u.afterwards
	u.afterwards = func() {
		listener.Close()
		check()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial(network, address)
			l.mu.Lock()
			if l.conns = append(l.conns, near); err != nil || l.down {
				near.Close()
			} else {
				l.conns = append(l.conns, far)
				go l.carry(far, near)
				go l.carry(near, far)
			}
			l.mu.Unlock()
		}
	}()
	return l
}

func TestEngineSurvivesACutConnection(t *testing.T) {
	u := withEngine(t)
	l := u.throughLink()
	const size, half = 4 << 20, 2 << 20
	big := make([]byte, size)
	_, _ = rand.Read(big)
	u.write("big", string(big))
	if u.host != "" {
		u.start("", "new", "api", "--provider", "docker", "--image", testImage).exits(1, "work on a copy")
	}

	// What a cut seed leaves goes when the engine is next used.
	l.set(half, false)
	u.start("", append([]string{"new", "api"}, u.flags...)...).exits(1, "127.0.0.1")
	l.set(0, false)
	u.begin()

	l.set(half, false)
	u.start(strings.Repeat("x", size), "file", "put", "api", "a").exits(1, "127.0.0.1")
	l.set(0, false)
	u.await("the sandbox to be back", func(sb control.Sandbox) bool { return sb.State == control.SandboxRunning })
	u.ok("start", "api")
	u.has("a", "one\n")
	u.eventually("the draft to go", func() bool { return u.sh("ls -A") == "a\nbig\n" })

	u.sh("echo more >>big")
	l.set(half, false)
	u.start("", "flush", "api").exits(1, "127.0.0.1")
	u.start("", "stop", "api").exits(1, "127.0.0.1")
	u.holds("big", string(big))
	u.start("", "flush", "api").exits(1, "127.0.0.1")
	l.set(0, false)
	u.ok("start", "api")
	if log := u.ok("log", "api"); strings.Contains(log, "expired") {
		t.Errorf("a stop that failed passes for an expiry:\n%s", log)
	}

	// A stopped copy's files need no engine.
	u.sh("mkdir d; ln -s ../a d/link; rm a")
	u.ok("stop", "api", "--no-flush")
	l.set(0, true)
	u.start("", "rm", "api").exits(1, "unflushed work in 4 paths")
	u.ok("flush", "api")
	u.holds("big", string(big)+"more\n")
	if target, err := os.Readlink(filepath.Join(u.project, "d/link")); target != "../a" {
		t.Errorf("the link leads to %q, %v", target, err)
	}
	u.ok("rm", "api")
}

func TestEngineGrantsNoTurnWhileACutOffWriterMayRun(t *testing.T) {
	u := withEngine(t)
	l := u.throughLink()
	u.begin()
	j := u.startLasting("turn", "api", "coder")
	l.set(0, true)
	j.exits(125, "may still be running")
	u.ok("give", "api", "coder")
	u.contains(u.ok("log", "api"), "no turn begins until")
	for range 2 { // Each supervisor has to leave the chase to the next.
		u.ok("server", "restart")
		u.await("the outage to show", func(sb control.Sandbox) bool { return sb.State == control.SandboxUnavailable })
	}
	u.start("", "start", "api").exits(1, "127.0.0.1", "comes back by itself")
	if why := u.ok("why", "api"); strings.Contains(why, "baton start") {
		t.Errorf("a start cannot help:\n%s", why)
	}
	if sb := u.show(); sb.Turn == nil || sb.Turn.Phase == control.PhaseRun {
		t.Errorf("the turn is %+v", sb.Turn)
	}
	l.set(0, false)
	u.awaitLine("coder")
	u.await("the sandbox to be back", func(sb control.Sandbox) bool { return sb.State == control.SandboxRunning })
	u.ended()
}

func TestEngineThatHangsIsNamed(t *testing.T) {
	u := withEngine(t)
	l := u.throughLink()
	u.begin()
	resume := l.hang()
	defer resume()
	j := u.start("", "turn", "api", "coder", "--", "true")
	u.await("the hang to show", func(sb control.Sandbox) bool { return sb.State == control.SandboxUnavailable })
	u.contains(u.ok("why", "api"), "cannot be reached", "127.0.0.1", "Bring its engine back")
	resume()
	_ = j.Wait() // The engine may be back in time for it, or not.
	u.await("the sandbox to be back", func(sb control.Sandbox) bool { return sb.State == control.SandboxRunning })
	u.turn("coder", "echo two >a")
	u.has("a", "two\n")
}
