package e2e

import (
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/agents/control"
)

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
	u.contains(u.ok("why", "api"), "cannot be reached", "127.0.0.1", "comes back by itself")
	resume()
	_ = j.Wait() // The engine may be back in time for it, or not.
	u.await("the sandbox to be back", func(sb control.Sandbox) bool { return sb.State == control.SandboxRunning })
	u.turn("coder", "echo two >a")
	u.has("a", "two\n")
}
