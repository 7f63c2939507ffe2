package e2e

import (
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

func TestALaunchThatWaitsForItsProviderHoldsUpNobody(t *testing.T) {
	u := withBwrap(t)
	u.begin()
	u.ok("new", "web", u.temp, consent)
	u.ok("attach", "web", "coder")
	registry := flock.New(filepath.Join(u.paths.StateDir, "providers", "bwrap", "registry.lock"))
	u.must(registry.Lock())
	defer registry.Close()

	waiting := u.start("", "exec", "api", "--", "sh", "-c", "echo ran >f")
	// The socket for the command is made just before its provider is asked.
	u.eventually("the command to reach its provider", func() bool {
		sockets, _ := filepath.Glob(filepath.Join(u.paths.SocketDir(), "g-*", "*"))
		return len(sockets) > 0
	})
	u.contains(u.ok("ls"), "api", "web")
	u.ok("turn", "web", "coder", "--", "true")
	u.ok("attach", "api", "late", "--mode", "read_only")
	if u.read("f") != "" {
		t.Fatal("the command did not wait")
	}
	u.must(registry.Unlock())
	waiting.exits(0)
	u.holds("f", "ran\n")
}
