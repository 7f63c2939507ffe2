package e2e

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/proc"
)

// withFewDescriptors runs a command after `ulimit -n`.
func (u *user) withFewDescriptors(limit int, args ...string) *job {
	prefix := u.prefix
	defer func() { u.prefix = prefix }()
	u.prefix = append(slices.Clip(prefix), "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh")
	return u.start("", args...)
}

// starve leaves a running process so many descriptors more than it has open, until feed is called.
func starve(pid int, spare uint64) (feed func()) {
	var limit unix.Rlimit
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil || unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit) != nil {
		return func() {}
	}
	started := proc.Started(pid)
	_ = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(len(open)) + spare, Max: limit.Max}, nil)
	return func() {
		if proc.Started(pid) == started {
			_ = unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil)
		}
	}
}

func TestTooFewDescriptorsAreRefusedAndEndNobody(t *testing.T) {
	u := withSandbox(t)
	for i := range 30 {
		u.ok("attach", "api", fmt.Sprint("a", i), "--", "sh")
	}
	before := u.show().Panes
	u.crashSupervisor()
	for _, limit := range []int{16, 32, 128} {
		u.withFewDescriptors(limit, "ls").exits(1, "cannot start the supervisor", "ulimit")
	}

	// With just enough, all that it lets in works, and it refuses the rest.
	u.withFewDescriptors(300, "ls").exits(0)
	opened := 0
	for u.command("pane", "open", "api", fmt.Sprint("p", opened)).Run() == nil {
		opened++
	}
	u.start("", "pane", "open", "api", "more").exits(1, "may open 300 files", "ulimit")
	u.ok("give", "api", "a0")
	u.awaitLine("a0")
	u.can("a0", "touch f")
	u.ok("release", "api")
	u.story("1 a0: added f")
	for _, pane := range before {
		u.isStill(pane.Name, pane.PID)
	}
	u.forgive()
}

func TestASupervisorThatHangsIsReplaced(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	coder, hung := u.show().Panes[0].PID, u.supervisorPID()
	// It runs, but can accept no connection.
	u.must(unix.Prlimit(hung, unix.RLIMIT_NOFILE, &unix.Rlimit{}, nil))
	u.start("", "server", "restart").exits(0, "waiting: the supervisor has not answered for")
	if alive(hung) {
		t.Error("it is still there")
	}
	u.isStill("coder", coder)
	u.forgive()
}
