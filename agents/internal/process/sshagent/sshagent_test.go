package sshagent

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/internal/process/environ"
)

// A rig names sockets by their paths in a folder, and counts time in seconds.
type rig struct {
	*testing.T
	*Logins
	dir string
}

func newRig(t *testing.T) *rig {
	dir, err := os.MkdirTemp("/tmp", "") // A test's own folder is too long for a socket.
	r := &rig{T: t}
	r.must(err)
	r.dir, _ = filepath.EvalSymlinks(dir)
	r.Logins = Open(r.dir)
	t.Cleanup(func() {
		r.Close()
		r.must(os.RemoveAll(dir))
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) listen(name string) *net.UnixListener {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: r.path(name), Net: "unix"})
	r.must(err)
	r.Cleanup(func() { listener.Close() })
	return listener
}

func (r *rig) offer(name string, since int64) {
	r.Offer(Login{r.path(name), time.Unix(since, 0)}, func() bool { return true })
}

func (r *rig) leadsTo(name string) {
	r.Helper()
	if got, _ := os.Readlink(r.link); got != r.path(name) {
		r.Errorf("the link leads to %q, want %s", got, name)
	}
}

func TestTheNewestClientWithALiveAgentWins(t *testing.T) {
	r := newRig(t)
	r.listen("desk")
	r.listen("remote")
	r.listen("profile")
	killed := r.listen("killed")
	killed.SetUnlinkOnClose(false)
	killed.Close()
	r.offer("desk", 1)
	r.offer("remote", 2)
	r.offer("desk", 1)
	r.leadsTo("remote")

	r.offer("ended", 3)
	r.offer("killed", 4)
	r.offer("ssh-agent", 5)
	r.Offer(Login{r.path("profile"), time.Unix(6, 0)}, func() bool { return false })
	r.Offer(Login{"", time.Unix(7, 0)}, func() bool { return true })
	r.leadsTo("remote")

	r.offer("desk", 8)
	r.offer("desk", 1)
	r.offer("remote", 2)
	r.leadsTo("desk")
}

func TestTheEndOfALoginGoesBackToTheOneBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.listen("desk")
		remote := r.listen("remote")
		r.offer("desk", 1)
		r.offer("remote", 2)
		time.Sleep(5 * recheck / 2)
		remote.Close()
		time.Sleep(recheck)
		r.leadsTo("desk")
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.watch.Stop() {
			t.Error("it goes on watching with nothing to go back to")
		}
	})
}

func TestAnAgentThatStartsLateIsReached(t *testing.T) {
	r := newRig(t)
	r.offer("late", 1)
	if r.listen("late"); !listens(r.link) {
		t.Error("the link does not lead to it")
	}
}

func TestOnlyALoginsSocketIsReplaced(t *testing.T) {
	r := newRig(t)
	r.listen("desk")
	r.listen("chosen")
	r.offer("desk", 1)
	r.offer("ended", 2)
	for name, want := range map[string]string{"desk": "ssh-agent", "ended": "ssh-agent", "ssh-agent": "ssh-agent", "chosen": "chosen"} {
		if got := environ.Get(r.Following([]string{Variable + "=" + r.path(name)}), Variable); got != r.path(want) {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
	for _, none := range [][]string{{"A=b"}, {Variable + "="}} {
		if got := r.Direct(r.Following(none)); !slices.Equal(got, none) {
			t.Errorf("%q became %q", none, got)
		}
	}
	if got := r.Direct([]string{Variable + "=" + r.link}); !slices.Equal(got, []string{Variable + "=" + r.path("desk")}) {
		t.Errorf("a sandbox is given %q", got)
	}
}

func TestALinkThatCannotBeMadeIsNotHandedOut(t *testing.T) {
	r := newRig(t)
	r.listen("desk")
	r.must(os.Mkdir(r.link, 0o700))
	r.offer("desk", 1)
	if env := []string{Variable + "=" + r.path("desk")}; !slices.Equal(r.Following(env), env) {
		t.Errorf("the program is given %q", r.Following(env))
	}
}

func TestAUsersOwnLinkMakesNoLoop(t *testing.T) {
	r := newRig(t)
	r.listen("desk")
	deep := strings.Repeat("d", 120) // The agent's real path is too long to dial.
	r.must(os.Rename(r.path("desk"), r.path(deep)))
	r.listen("older")
	r.offer("older", 1)
	r.must(os.Symlink(deep, r.path("own")))
	r.offer("own", 2)
	r.must(os.Remove(r.path("own")))
	r.must(os.Symlink(r.link, r.path("own")))
	r.offer("own", 3)
	r.leadsTo(deep)
}

func TestTheNextSupervisorKnowsTheLatestLogin(t *testing.T) {
	r := newRig(t)
	r.listen("desk")
	r.listen("remote")
	r.offer("remote", 2)
	r.Close()
	r.Logins = Open(r.dir)
	r.offer("desk", 1)
	r.leadsTo("remote")
}
