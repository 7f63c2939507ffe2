package launch

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/process/keeper"
	_ "github.com/baton/baton/agents/internal/process/keeper/entry" // The test binary is the keeper.
	"github.com/baton/baton/sandbox/workspace"
)

// A draftShell is sh under a real keeper, in a draft of a checkout that has a large ignored folder.
type draftShell struct {
	*shop
	request  Request
	keeper   Keeper
	statuses chan keeper.Status
	orders   int64
	input    *os.File
	output   *bufio.Reader
}

const install = "mkdir deps; truncate -s 20M deps/large; "

func newDraftShell(t *testing.T, setup backend.Setup, cooperative bool) *draftShell {
	if _, err := exec.LookPath("bwrap"); err != nil && setup.Can().Guests {
		t.Skip(err)
	}
	s := &draftShell{shop: newShop(t, ""), statuses: make(chan keeper.Status, 100)}
	s.host.Keepers = processes{"/proc/self/exe", s.opts.Paths}
	if err := s.host.Probe(); err != nil {
		t.Skip(err)
	}
	r := s.shop.request(setup)
	s.request = r
	s.user("git init -q; printf 'deps\\nmore\\n' >.gitignore; " + install + "echo 1 >deps/version")
	provider, err := provision.Provisioner{Paths: s.opts.Paths}.Site(r.Sandbox).Open()
	must(t, err)
	w, err := workspace.New(workspace.Options{
		ID: "shop", Provider: provider, SandboxID: r.Sandbox.ProviderID, TTL: time.Hour,
		Drafts: workspace.DraftOptions{Dir: t.TempDir(), Cooperative: cooperative},
	})
	must(t, err)
	must(t, w.Start(t.Context()))
	t.Cleanup(func() { must(t, w.Stop(context.Background(), workspace.StopOptions{})) })
	r.Draft, err = w.Draft(t.Context(), workspace.NewAgent("ann"), workspace.DraftPolicy{})
	must(t, err)
	r.Agent, r.Port, r.Args = writer, 4100, []string{"sh"}
	s.request = r

	theirInput, input, err := os.Pipe()
	must(t, err)
	output, theirOutput, err := os.Pipe()
	must(t, err)
	s.input, s.output = input, bufio.NewReader(output)
	plan := s.plan(r)
	s.keeper, err = s.Start(&plan, &keeper.Stdio{In: theirInput, Out: theirOutput, Err: theirOutput})
	must(t, err)
	theirInput.Close()
	theirOutput.Close()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.keeper.Follow(false, s)
	}()
	t.Cleanup(func() {
		s.keeper.End(keeper.CauseOrdered, "")
		s.keeper.Dismiss()
		<-ended
		s.keeper.Close()
		input.Close()
		output.Close()
	})
	s.keeper.Prepare(plan.Spec)
	s.keeper.Start()
	return s
}

func (s *draftShell) Heard(status keeper.Status, _ *os.File) { s.statuses <- status }
func (*draftShell) LostTouch(error)                          {}

func (s *draftShell) user(script string) {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = s.request.Sandbox.Root
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func (s *draftShell) says(script, want string) {
	s.t.Helper()
	_, err := fmt.Fprintf(s.input, "%s; printf '\\0'\n", script)
	must(s.t, err)
	said, err := s.output.ReadString(0)
	if err != nil {
		s.t.Fatalf("%s: the shell ended after %q: %v", script, said, err)
	}
	equal(s.t, script, strings.Join(strings.Fields(strings.TrimSuffix(said, "\x00")), " "), want)
}

func (s *draftShell) catchUp() {
	s.t.Helper()
	_, err := s.request.Draft.CatchUp(s.t.Context(), workspace.CatchUpOptions{})
	must(s.t, err)
	s.setGate(true)
}

// setGate returns once the keeper has obeyed, or its program has ended.
func (s *draftShell) setGate(open bool) {
	s.t.Helper()
	s.orders++
	s.keeper.SetGate(open, s.orders)
	for status := range s.statuses {
		if status.GateOrder == s.orders || status.Done {
			equal(s.t, "what went wrong", status.GateGap+status.Detail, "")
			return
		}
	}
}

func TestKeeperMountsItsDraftAfresh(t *testing.T) {
	for _, setup := range []backend.Setup{{Provider: "local"}, {Provider: "bwrap", Home: "/home/guest"}} {
		t.Run(string(setup.Provider), func(t *testing.T) {
			s := newDraftShell(t, setup, false)
			s.says("echo $BATON_PORT; echo a >deps/mine; echo a >mine; cat deps/version; test -e deps/added", "4100 1")
			s.user("test ! -e deps/mine; test ! -e mine; echo 2 >deps/new; mv deps/new deps/version; echo u >deps/added")
			s.catchUp()
			s.says("cat deps/version deps/added deps/mine", "2 u a")

			// The program keeps the old overlay in use, while the checkout's folder is replaced and gets a neighbour.
			s.says("exec 7<deps/version; cd deps", "")
			s.user("rm -r deps; " + install + "mv deps more; " + install + "echo 3 >deps/version")
			s.catchUp()
			s.says("echo b >late; cd ..; cat - deps/version <&7; ls deps more", "2 3 deps: large late mine version more: large")

			s.user("rm -r more")
			s.catchUp()
			s.says("ls; grep -c /deps /proc/self/mountinfo", "deps mine 1")

			s.setGate(false)
			s.says("echo c >mine; cat mine", "c")
		})
	}
}

func TestKeeperMountsItsDraftOnACheckoutThatWasReplaced(t *testing.T) {
	s := newDraftShell(t, backend.Setup{Provider: "local"}, false)
	s.says("echo a >mine", "")
	s.user(`here=$(pwd -P); cp -a "$here" "$here.new"; echo 2 >"$here.new/deps/version"; rm -rf "$here"; mv "$here.new" "$here"`)
	s.catchUp()
	s.says(`cd "$PWD"; cat mine deps/version`, "a 2")
}

func TestKeeperRunsACooperativeDraftInItsOwnFolder(t *testing.T) {
	s := newDraftShell(t, backend.Setup{Provider: "local"}, true)
	tree := s.request.Draft.Place().Tree
	s.says("echo $PWD; echo 2 >deps/version", tree)
	s.catchUp()
	equal(t, "the draft's version", contentOf(t, filepath.Join(tree, "deps/version")), "2\n")
	s.user("grep -qx 1 deps/version")
}

// Root needs no user namespace, so it would miss what that forbids.
func TestDraftsKeeperAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // The other tests have run as one. This is no skip, since CI fails on those.
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^TestKeeperMounts", "-test.v")
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "HOME=/nonexistent"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4321, Gid: 4321}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	} else if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
}
