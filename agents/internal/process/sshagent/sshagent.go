// Package sshagent keeps a link that leads to the ssh agent of the latest login, for programs that outlive the login that started them.
//
// A link needs no process, so it works on while no supervisor runs, and an agent that asks who is calling sees ssh itself.
package sshagent

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/proc"
)

// Variable names an agent's socket.
const Variable = "SSH_AUTH_SOCK"

const (
	maxLogins = 64
	// recheck is how soon the end of a login is noticed. A connection to its agent would tell at once, but would hold up the logout.
	recheck = time.Second
)

// A Login is the agent of a client that runs under no keeper.
type Login struct {
	Socket string
	// Since is when that client began. Logins are ordered by it and not by their latest
	// request, so that the link does not flip between two open workbenches.
	Since time.Time
}

// Logins are the logins that a supervisor knows. It is safe for concurrent use.
type Logins struct {
	link string

	mu sync.Mutex
	// known has the latest first.
	known  []Login
	watch  *time.Timer
	closed bool
}

// Open takes over the link in the sockets' folder, as the last supervisor has left it.
func Open(socketDir string) *Logins {
	ls := &Logins{link: filepath.Join(socketDir, "ssh-agent")}
	if info, err := os.Lstat(ls.link); err == nil {
		socket, _ := os.Readlink(ls.link)
		ls.known = []Login{{socket, info.ModTime()}}
	}
	return ls
}

// Close leaves the link as it is.
func (ls *Logins) Close() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.closed = true
}

// Offer adds a login, unless it is known. outside must confirm that its client runs under no keeper, and is asked only for a new login.
func (ls *Logins) Offer(login Login, outside func() bool) {
	sameSocket := func(known Login) bool { return known.Socket == login.Socket }
	ls.mu.Lock()
	old := slices.ContainsFunc(ls.known, func(known Login) bool { return known.Socket == login.Socket && known.Since.Equal(login.Since) })
	ls.mu.Unlock()
	if old || !filepath.IsAbs(login.Socket) || login.Socket == ls.link || !outside() {
		return
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if i := slices.IndexFunc(ls.known, sameSocket); i >= 0 && ls.known[i].Since.After(login.Since) {
		return
	}
	ls.known = append(slices.DeleteFunc(ls.known, sameSocket), login)
	slices.SortStableFunc(ls.known, func(a, b Login) int { return b.Since.Compare(a.Since) })
	ls.known = ls.known[:min(len(ls.known), maxLogins)]
	_ = ls.pointLocked() // Following tries again, and hands out no link that it cannot make.
}

// Following returns env with the link in place of a known login's socket. It leaves env alone
// if that has another socket, or none, since somebody has chosen that.
func (ls *Logins) Following(env []string) []string {
	socket := environ.Get(env, Variable)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if !slices.ContainsFunc(ls.known, func(known Login) bool { return known.Socket == socket }) || ls.pointLocked() != nil {
		return env
	}
	return append(environ.Without(env, Variable), Variable+"="+ls.link)
}

// Direct returns env with the present agent's own socket in place of the link, for a sandbox, which cannot see that.
func (ls *Logins) Direct(env []string) []string {
	if environ.Get(env, Variable) != ls.link {
		return env
	}
	socket, _ := os.Readlink(ls.link)
	return append(environ.Without(env, Variable), Variable+"="+socket)
}

// pointLocked points the link at the latest agent that listens. If none does, it takes the latest, which may come back.
func (ls *Logins) pointLocked() error {
	if ls.closed {
		return os.ErrClosed
	}
	next := ls.link + ".new"
	stage := func(socket string) error {
		_ = os.Remove(next)
		return os.Symlink(socket, next)
	}
	for _, login := range ls.known {
		// A shell in a pane may point a link of the user's at this one, so this one must never lead through that.
		socket, err := filepath.EvalSymlinks(login.Socket)
		if err != nil {
			continue
		}
		if err := stage(socket); err != nil {
			return err
		}
		if listens(next) { // The socket's own path may be too long to dial.
			ls.watchLocked(socket)
			return os.Rename(next, ls.link)
		}
	}
	latest, err := filepath.EvalSymlinks(ls.known[0].Socket)
	if err != nil {
		latest = ls.known[0].Socket
	}
	if err := stage(latest); err != nil {
		return err
	}
	ls.watchLocked(latest)
	return os.Rename(next, ls.link)
}

// listens is false for another user's socket, such as one at the path that an ended login had in /tmp.
func listens(socket string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return false
	}
	defer conn.Close()
	peer, err := proc.PeerOf(conn)
	return err != nil || peer.UID == os.Geteuid() || peer.UID == 0 || os.Geteuid() == 0
}

// watchLocked points the link anew when a socket is gone, for as long as there is another to go back to.
func (ls *Logins) watchLocked(socket string) {
	if ls.watch != nil {
		ls.watch.Stop()
	}
	present, _ := os.Stat(socket)
	isAnother := func(known Login) bool {
		other, err := os.Stat(known.Socket)
		return err == nil && !os.SameFile(present, other)
	}
	if present == nil || !slices.ContainsFunc(ls.known, isAnother) {
		return
	}
	ls.watch = time.AfterFunc(recheck, func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		if _, err := os.Stat(ls.link); err != nil {
			_ = ls.pointLocked() // The next client tries again.
		} else if !ls.closed {
			ls.watchLocked(socket)
		}
	})
}
