package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/agents/control"
)

// firstRelease is the commit that was released first.
const firstRelease = "5296233f3bbf33f05cf32c5e4ab730c993bb4f61"

// released returns the binary of a commit. That never changes, so it is built once and kept beside CI's tools.
func (u *user) released(commit string) string {
	u.Helper()
	u.need("git", "tar")
	if said, err := exec.Command("git", "-C", moduleRoot, "cat-file", "-e", commit+"^{commit}").CombinedOutput(); err != nil {
		u.Skipf("this is no full clone, and lacks the released commit %.7s: %s", commit, said)
	}
	cache, err := os.UserCacheDir()
	u.must(err)
	binary := filepath.Join(cache, "baton-ci", "release-"+commit, "baton")
	const script = `[ ! -x "$3" ] || exit 0
		git archive --output "$2/source.tar" "$1"; cd "$2"; tar -xf source.tar
		go build -buildvcs=false -o "$3.$$" .; mv "$3.$$" "$3"`
	builder := exec.Command("sh", "-ec", script, "sh", commit, u.TempDir(), binary)
	builder.Dir = moduleRoot
	if said, err := builder.CombinedOutput(); err != nil {
		u.Fatalf("build %.7s: %v\n%s", commit, err, said)
	}
	return binary
}

// installsBaton replaces bin/baton as a package does, and has the user run that.
func (u *user) installsBaton(binary string) {
	u.Helper()
	u.inHome(fmt.Sprintf("mkdir -p bin; cp %q bin/next; mv bin/next bin/baton", binary))
	u.runsBinary(u.installedBaton())
}

func (u *user) isSupervisedBy(binary string) {
	u.Helper()
	u.inHome(fmt.Sprintf("cmp /proc/%d/exe %q", u.supervisorPID(), binary))
}

func TestAgentsOfTheFirstReleaseOutliveAnUpgradeToThis(t *testing.T) {
	u := newUser(t)
	release, today := u.released(firstRelease), filepath.Join(binDir, "baton")
	u.installsBaton(release)
	u.inProject("git init -q; git config user.name Me; git config user.email me@example.com; echo old >f; git add f; git commit -qm first")
	u.ok("new", "api", consent)
	u.needGate()
	u.isSupervisedBy(release)

	hooked := u.fakeOf("claude")
	hooked.launch()
	u.attachPromptable("prompted", `echo prompted >"$1"`)
	u.paneShows("prompted", "❯")
	u.shell("reader", "--mode", "read_only")
	u.can("reader", "echo read $(cat f)")
	u.ok("attach", "api", "holder")
	u.ok("attach", "api", "waiter")
	holder := u.start("", "turn", "api", "holder", "--", "sh", "-c", "exec >f; echo half; "+untilFile("../tmp/go")+"; echo rest")
	u.awaitFile("f", "half\n")
	waiter := u.start("", "turn", "api", "waiter", "--", "cp", "f", "seen")
	u.awaitLine("holder", "waiter")
	u.can("coder", `(hook UserPromptSubmit '{"prompt":"go"}'; echo $? >$HOME/tmp/exit) & :`)
	u.awaitLine("holder", "waiter", "coder")
	before, screen := u.show(), u.ok("pane", "read", "api", "reader")

	u.installsBaton(today)
	u.ok("server", "restart")
	u.isSupervisedBy(today)
	u.awaitLine("holder", "waiter", "coder")
	if got := u.ok("pane", "read", "api", "reader"); got != screen {
		t.Errorf("the reader's screen was\n%s\nand is now\n%s", screen, got)
	}
	u.paneShows("coder", "hook UserPromptSubmit")
	u.cannot("reader", "touch early")
	u.cannot("coder", "touch early")

	u.write("../tmp/go", "")
	holder.exits(0)
	waiter.exits(0)
	u.holds("seen", "half\nrest\n")
	u.awaitFile("../tmp/exit", "0\n")
	u.can("coder", "echo mine >hooked")
	hooked.sends(hooked.end, `{}`, 0)
	u.awaitLine("")
	u.lastTurn(control.OutcomeOK, "go")
	u.ok("undo", "api", "1")
	u.holds("f", "old\n")

	// The release had none of these.
	u.contains(u.ok("prompt", "api", "prompted", "asked", "--wait"), answerTo("asked"))
	u.ok("attach", "api", "drafter", "--draft")
	u.turn("drafter", "cp seen landed")
	u.ok("commit", "api", "2", "6", "-m", "Across the upgrade")
	u.contains(u.git("show", "--format=%s", "--name-only"), "Across the upgrade\n\nlanded\nseen\n")
	u.story("1 holder: modified f", "2 waiter: added seen", "3 coder: added hooked", "4 operator: modified f",
		"5 prompted: added asked", "6 drafter: added landed")
	u.outcomes(slices.Repeat([]control.Outcome{control.OutcomeOK}, 6)...)

	after := u.show()
	for _, was := range before.Panes {
		if is := paneOf(after, was.Name); is.State != control.PaneRunning || is.PID != was.PID || !alive(was.PID) {
			t.Errorf("the pane %+v is now %+v", was, is)
		}
	}
}
