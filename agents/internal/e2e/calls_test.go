package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

func (u *user) call(script string, key ...string) *job {
	u.Helper()
	return u.start("", slices.Concat([]string{"call", consent}, key, []string{"--", "sh", "-c", script})...)
}

func (u *user) list() (all []control.Sandbox) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.ok("ls", "--json")), &all))
	return all
}

// waitsFor is a script that says that it runs, and goes on once the test writes a file.
func (u *user) waitsFor(name string) string {
	return fmt.Sprintf("echo $$ >%s/running; %s", u.project, untilFile(filepath.Join(u.project, name)))
}

func TestEachKeyKeepsItsOwnFilesBetweenCalls(t *testing.T) {
	u := newUser(t)
	u.start("", "call", "--user", "u1", "--", "true").exits(125, consent)
	u.call("true", "--scope", "team").exits(2, "no scope")
	u.call("true", "--scope", "session", "--user", "u1").exits(2, "--session")
	u.call("true", "--network", "none").exits(125, "network")

	var jobs []*job
	for i := range 12 {
		jobs = append(jobs, u.call("n=$(cat n 2>/dev/null); echo ${n}x >n; exit 3", "--user", []string{"u\xff", "u\xfe"}[i%2]))
	}
	for _, j := range jobs {
		j.exits(3)
	}
	u.ok("server", "stop")
	u.call("echo lost >n").exits(0)
	for want, key := range map[string][]string{"xxxxxx\n": {"--user", "u\xff"}, "none\n": {"--user", "u\xff", "--session", "s", "--scope", "session"}} {
		if got := u.call("cat n || echo none", key...).exits(0); got != want {
			t.Errorf("%q has %q, want %q", key, got, want)
		}
	}
	if roots, _ := os.ReadDir(filepath.Join(u.paths.StateDir, "roots", "call")); len(roots)+len(u.list()) > 0 {
		t.Errorf("the calls left %v and %+v", roots, u.list())
	}
}

func TestACallIsOnViewAndOutlivesTheSupervisor(t *testing.T) {
	u := newUser(t)
	first := u.call("echo one >f; "+u.waitsFor("go")+"; echo two >>f", "--user", "u1")
	u.pidIn("running")
	s := u.terminal(120, 36).sees("New sandbox").insist(escape, "New sandbox").sees("call:u1-", "3 Turn 1", "A call is running here")
	s.seesNo("bind").press("w").sees("✓acquire ✓start ✓bind ●run").press(escape)
	u.call("true", "--user", "u1", "--wait", "0").exits(124)

	u.crashSupervisor()
	second := u.call("cat f", "--user", "u1")
	u.write("go", "")
	first.exits(0)
	if got := second.exits(0); got != "one\ntwo\n" {
		t.Errorf("the next call read %q", got)
	}
	s.sees("No sandboxes yet").press("q").exits(0)
}

func TestAFailedSnapshotStaysInSightAndLosesNothing(t *testing.T) {
	u := newUser(t)
	j := u.call("echo kept >f; "+u.waitsFor("go")+"; exit 7", "--user", "u1")
	u.pidIn("running")
	obstacle := filepath.Join(u.paths.StateDir, "calls", "snapshots")
	u.must(os.WriteFile(obstacle, nil, 0o600))
	u.write("go", "")
	j.exits(7, "the stop step failed", "the workspace is kept")
	u.contains(u.ok("log", u.list()[0].Name, "--json"), `"kind":"failure"`)

	u.must(os.Remove(obstacle))
	u.contains(u.call("cat f", "--user", "u1").exits(0), "kept")
	if all := u.list(); len(all) > 0 {
		t.Errorf("still listed: %+v", all)
	}
}

func TestACallerThatFindsTheNextSupervisorLateHearsOfAFailedSnapshot(t *testing.T) {
	u := newUser(t)
	j := u.call("echo kept >f; "+u.waitsFor("go"), "--user", "u1")
	u.pidIn("running")
	u.must(j.Process.Signal(syscall.SIGSTOP))
	defer func() { _ = j.Process.Signal(syscall.SIGCONT) }()
	u.crashSupervisor()
	u.must(os.WriteFile(filepath.Join(u.paths.StateDir, "calls", "snapshots"), nil, 0o600))
	u.write("go", "")
	u.ok("ls")
	u.eventually("the snapshot to fail", func() bool { return strings.Contains(u.ok("log", u.list()[0].Name), "the stop step failed") })
	u.must(j.Process.Signal(syscall.SIGCONT))
	j.exits(0, "the stop step failed")
}

func TestStoppingACallStillSavesItsFiles(t *testing.T) {
	u := newUser(t)
	j := u.call("echo kept >f; "+u.waitsFor("never"), "--scope", "global")
	u.pidIn("running")
	u.ok("stop", u.list()[0].Name)
	j.exits(125, "was stopped")
	u.contains(u.call("cat f", "--scope", "global").exits(0), "kept")
}
