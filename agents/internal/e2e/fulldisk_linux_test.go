package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
)

// smallDisks are file systems in a namespace that every command of one user's enters.
type smallDisks struct {
	user *user
	// holder is the pid of the shell that keeps the namespace. It takes orders to resize a disk.
	holder  string
	orders  io.Writer
	answers *bufio.Reader
}

const diskSize = "size=4g"

// onSmallDisks gives every later command of the user's a file system of its own on each folder.
func (u *user) onSmallDisks(dirs ...string) smallDisks {
	u.need("unshare", "nsenter")
	trial := exec.Command("unshare", "--user", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "small", u.temp)
	if out, err := trial.CombinedOutput(); err != nil {
		u.Skipf("this machine lets no user mount: %s", out)
	}
	const script = `for dir; do mkdir -p "$dir" && mount -t tmpfs -o ` + diskSize + ` small "$dir" || exit; done
		echo $$ >../tmp/namespace
		while read -r size dir; do mount --options-mode=ignore -o "remount,$size" "$dir"; echo $?; done`
	enter := []string{"--user", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", script, "sh"}
	holder := exec.Command("unshare", append(enter, dirs...)...)
	holder.Dir = u.project
	orders, err := holder.StdinPipe()
	u.must(err)
	answers, err := holder.StdoutPipe()
	u.must(err)
	u.must(holder.Start())
	pid := strconv.Itoa(u.pidIn("../tmp/namespace"))
	u.prefix = []string{"nsenter", "--user", "--mount", "--preserve-credentials", "--target", pid, "--wd"}
	u.afterwards = func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}
	return smallDisks{u, pid, orders, bufio.NewReader(answers)}
}

// stateOnSmallDisk moves the state to a disk of its own. Its sockets are in /tmp, and stay in sight.
func (u *user) stateOnSmallDisk(others ...string) smallDisks {
	u.moveHome(filepath.Join(u.temp, strings.Repeat("x", 80)))
	return u.onSmallDisks(append(others, u.paths.StateDir)...)
}

// path is how the test itself reaches a file on one of the disks.
func (d smallDisks) path(name string) string { return filepath.Join("/proc", d.holder, "root", name) }

func (d smallDisks) resize(dir, size string) (done bool) {
	fmt.Fprintln(d.orders, size, dir)
	answer, err := d.answers.ReadString('\n')
	d.user.must(err)
	return answer == "0\n"
}

// fill leaves a disk room for so many pages, until free is called.
func (d smallDisks) fill(dir string, pages uint64) (free func()) {
	d.user.eventually("the disk to shrink", func() bool { // That fails if it has been written to meanwhile.
		var disk syscall.Statfs_t
		d.user.must(syscall.Statfs(d.path(dir), &disk))
		return d.resize(dir, fmt.Sprint("nr_blocks=", max(disk.Blocks-disk.Bfree+pages, 1)))
	})
	return func() { d.user.eventually("the disk to grow", func() bool { return d.resize(dir, diskSize) }) }
}

// fillPastReserve fills the state's disk as if another program had also taken the room that baton keeps.
func (d smallDisks) fillPastReserve(pages uint64) (free func()) {
	d.user.must(os.Truncate(d.path(ledger.File(d.user.paths)+"-reserve"), 0))
	return d.fill(d.user.paths.StateDir, pages)
}

// outcomes checks how each turn is on record as having ended.
func (u *user) outcomes(want ...control.Outcome) {
	u.Helper()
	var got []control.Outcome
	for _, turn := range u.turns() {
		got = append(got, turn.Outcome)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		u.Errorf("the turns ended as %v, want %v", got, want)
	}
}

func TestATurnThatEndsOnAFullDiskIsOnRecord(t *testing.T) {
	for _, work := range []string{"true", "echo work >f"} {
		for _, reserve := range []string{"kept", "taken"} {
			t.Run(work+", with the reserve "+reserve, func(t *testing.T) {
				u := newUser(t)
				disks := u.stateOnSmallDisk()
				u.ok("new", "api", consent)
				u.shell("coder")
				u.shell("planner")
				u.ok("give", "api", "coder")
				u.awaitLine("coder")
				u.can("coder", work)
				waiter := u.start("", "turn", "api", "planner", "--", "touch", "early")
				u.awaitLine("coder", "planner")

				var free func()
				if reserve == "kept" {
					free = disks.fill(u.paths.StateDir, 0)
				} else {
					free = disks.fillPastReserve(0)
				}
				u.ok("release", "api")
				waiter.exits(125, "full", "free some space")
				if reserve == "kept" {
					u.crashSupervisor()
					u.awaitLineAfter("ls")
				} else {
					u.start("", "server", "status").exits(0, "in memory alone")
					u.start("", "server", "restart").exits(1, "would lose", "full")
				}
				free()
				u.ok("give", "api", "planner")
				u.awaitLine("planner")
				u.can("planner", "echo plan >g")
				u.ok("server", "restart")

				u.awaitLine("planner")
				u.cannot("coder", "touch late")
				u.ok("release", "api")
				first := map[string]string{"true": "1 coder: ", "echo work >f": "1 coder: added f"}[work]
				u.story(first, "2 planner: ", "3 planner: added g")
				u.outcomes(control.OutcomeOK, control.OutcomeFailed, control.OutcomeOK)
			})
		}
	}
}

func TestAFullDiskDoesNotCostADraftItsMounts(t *testing.T) {
	u := newUser(t)
	disks := u.stateOnSmallDisk()
	s := openStudio(u)
	s.ok("attach", "api", "coder", "--draft")
	free := disks.fill(u.paths.StateDir, 0)
	s.crashSupervisor()
	s.ok("ls")
	free()
	s.ok("attach", "api", "coder", "--draft")
	if coder := agentOf(s.show(), "coder"); coder.Enforcement != control.Kernel {
		t.Errorf("nothing keeps it from writing the checkout: %+v", coder)
	}
}

func TestAFullDiskLosesNothing(t *testing.T) {
	u := newUser(t)
	source := filepath.Join(u.temp, "source")
	disks := u.stateOnSmallDisk(source)
	u.ok("new", "api", consent)
	u.ok("attach", "api", "planner")
	u.shell("coder")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")

	free := disks.fill(u.paths.StateDir, 0)
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	u.write("noise", string(noise))
	u.can("coder", "echo work >f")
	u.ok("release", "api")
	u.start("", "turn", "api", "planner", "--", "touch", "unrecorded").exits(125, "full", "free some space")
	u.start("", "attach", "api", "late").exits(1, "full")
	u.start("", "server", "status").exits(0, "No turn or pane can begin", "full")
	u.holds("f", "work\n")
	free()
	u.turn("planner", "test ! -e unrecorded")
	u.crashSupervisor()
	u.awaitLineAfter("show", "api")
	u.contains(u.ok("turns", "api", "--path", "f"), "coder")

	u.ok("new", "host", source)
	u.start("old", "file", "put", "host", "f").exits(0)
	u.ok("new", "spike", source, "--copy")
	u.start(string(noise), "file", "put", "spike", "f").exits(0)
	free = disks.fill(source, 0)
	u.start("", "flush", "spike").exits(1, "no space left", "free some space")
	u.contains(u.ok("file", "get", "host", "f"), "old")
	free()
	u.ok("flush", "spike")
	if listed := u.ok("file", "ls", "host"); u.ok("file", "get", "host", "f") != string(noise) || listed != "f\n" {
		t.Errorf("the flush left %q", listed)
	}
	for _, name := range []string{"spike", "host", "api"} {
		u.ok("rm", name, "--force")
	}
}
