package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// traceSupervisor starts a supervisor under strace, and returns a function that waits for its end and reads the trace.
func (u *user) traceSupervisor(options ...string) (trace func() string) {
	u.Helper()
	u.ok("server", "stop")
	return u.traceNextSupervisor(options...)
}

// traceNextSupervisor is traceSupervisor for when none is running.
func (u *user) traceNextSupervisor(options ...string) (trace func() string) {
	u.Helper()
	u.need("strace")
	if out, err := exec.Command("strace", "-o", os.DevNull, "true").CombinedOutput(); err != nil {
		u.Skipf("strace does not work here: %s", out)
	}
	file, prefix := filepath.Join(u.temp, "trace"), u.prefix
	u.prefix = slices.Concat(prefix, []string{"strace", "-f", "-y", "-qq", "-o", file}, options)
	tracer := u.command("ls")
	u.prefix = prefix
	u.must(tracer.Start())
	u.eventually("the traced supervisor", func() bool {
		_, err := u.observer.List(u.Context())
		return err == nil
	})
	return func() string {
		u.must(tracer.Wait())
		data, err := os.ReadFile(file)
		u.must(err)
		return string(data)
	}
}

// dieAtRename has strace kill the supervisor in place of its first rename in a folder.
func (u *user) dieAtRename(folder string) (dead func() string) {
	return u.traceSupervisor("-P", folder, "-e", "inject=/^renameat:error=EIO:signal=KILL")
}

func TestAFlushReachesTheDiskBeforeItsRecord(t *testing.T) {
	u := newUser(t)
	u.inProject("mkdir edited emptied; echo old >edited/a; echo old >emptied/a")
	u.ok("new", "api", "--copy", consent)
	u.inSandbox("api", "echo new >edited/a; rm emptied/a; mkdir -p new/deep; ln -s a new/deep/link")
	root := u.show().Root
	trace := u.traceSupervisor("-e", "trace=fsync,syncfs,/^renameat,unlinkat,symlinkat")
	u.ok("flush", "api")
	u.ok("server", "stop")

	calls := strings.Split(trace(), "\n")
	last := func(call, folder string) int {
		for i, line := range slices.Backward(calls) {
			if strings.Contains(line, " "+call) && strings.Contains(line, folder+">") {
				return i
			}
		}
		t.Fatalf("no %s in %s:\n%s", call, folder, strings.Join(calls, "\n"))
		return 0
	}
	recorded := last("renameat", "/sync")
	for folder, change := range map[string]string{"edited": "renameat", "emptied": "unlinkat", "new/deep": "symlinkat"} {
		folder = filepath.Join(u.project, folder)
		if synced := last("fsync", folder); synced < last(change, folder) || synced > recorded {
			t.Errorf("%s was not synced between its change and the record", folder)
		}
	}
	if max(last("fsync", u.project), last("fsync", u.project+"/new"), last("syncfs", root)) > recorded {
		t.Error("the new folders, or the copy's own files, were synced after the record")
	}
}

func TestARestoredCallReachesTheDiskBeforeItsStateSaysReady(t *testing.T) {
	u := newUser(t)
	u.ok("call", "--user", "alice", consent, "--", "touch", "work")
	trace := u.traceSupervisor("-e", "trace=syncfs,/^renameat")
	u.ok("call", "--user", "alice", consent, "--", "cat", "work")
	u.ok("server", "stop")
	if before, _, saved := strings.Cut(trace(), "/states>"); !saved || !regexp.MustCompile(`syncfs.*baton-root-`).MatchString(before) {
		t.Errorf("the state was not saved after a sync of the root:\n%s", before)
	}
}

func TestAKilledFlushLeavesNothingOnceItIsRunAgain(t *testing.T) {
	u := unprivileged(t)
	u.inProject("mkdir ro; echo old >ro/a; chmod 555 ro")
	u.ok("new", "api", "--copy", consent)
	u.inSandbox("api", "echo new >ro/a")
	dead := u.dieAtRename(filepath.Join(u.project, "ro"))
	u.start("", "flush", "api").exits(1)
	dead()
	u.contains(u.inProject("ls -A ro"), ".baton-")

	u.ok("flush", "api")
	if folder, copied := u.inProject(describeTree), u.inSandbox("api", describeTree); folder != copied {
		t.Errorf("the folder has\n%s\nand the copy\n%s", folder, copied)
	}
}

func TestAKilledUndoLeavesNoStagingFile(t *testing.T) {
	u := withSandbox(t, "coder")
	u.inProject("mkdir src; echo old >src/a")
	u.turn("coder", "echo new >src/a")
	turn := regexp.MustCompile(`(?m)^(\d+) +coder`).FindStringSubmatch(u.ok("turns", "api"))[1]
	dead := u.dieAtRename(filepath.Join(u.project, "src"))
	u.start("", "undo", "api", turn).exits(1)
	dead()
	u.contains(u.inProject("ls -A src"), ".baton-")

	u.ok("turns", "api")
	if names := u.inProject("ls -A src"); names != "a\n" {
		t.Errorf("src holds %q", names)
	}
}
