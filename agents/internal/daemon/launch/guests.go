package launch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// A Guest is who is inside a sandbox such as bubblewrap's. The socket that it came by says so, since that is
// the only one that it can reach.
type Guest struct {
	Sandbox string
	// Agent is empty for a program of the operator's, which may only look.
	Agent string
}

// A GuestConn is a connection from a [Guest].
type GuestConn struct {
	*net.UnixConn
	Guest Guest
}

// Guests returns a listener whose connections are each a [GuestConn].
func (h *Host) Guests() net.Listener { return h.guests }

// guestListener accepts from the sockets of all guests.
type guestListener struct {
	conns   chan GuestConn
	closed  chan struct{}
	closing sync.Once
}

func newGuestListener() *guestListener {
	return &guestListener{conns: make(chan GuestConn), closed: make(chan struct{})}
}

func (l *guestListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *guestListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (*guestListener) Addr() net.Addr { return &net.UnixAddr{Name: "guests", Net: "unix"} }

func (l *guestListener) serve(listener *net.UnixListener, guest Guest) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // Descriptors have run out, for now.
			time.Sleep(100 * time.Millisecond)
			continue
		}
		select {
		case l.conns <- GuestConn{conn, guest}:
		case <-l.closed:
			conn.Close()
		}
	}
}

// Listen opens an agent's socket, unless it is open, and returns its folder. The folder is what a
// sandbox mounts, so that the next supervisor's socket appears there too.
func (l *Launcher) Listen(agent string) (dir string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	sum := sha256.Sum256(fmt.Append(nil, l.sandbox, "\x00", agent))
	dir = filepath.Join(l.host.paths.SocketDir(), fmt.Sprintf("g-%x", sum[:7]))
	socket := filepath.Join(dir, filepath.Base(wire.ServerSocket(config.PathsIn(wire.GuestHome))))
	if listener := l.sockets[dir]; listener != nil {
		if _, err := os.Lstat(socket); err == nil {
			return dir, nil
		}
		listener.Close() // Somebody has deleted its socket.
	}
	if err := l.makeDirLocked(dir); err != nil {
		return "", err
	}
	_ = os.Remove(socket) // Listening says what is wrong, if it stays.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return "", err
	}
	l.sockets[dir] = listener
	go l.host.guests.serve(listener, Guest{l.sandbox, agent})
	return dir, nil
}

// CloseSockets closes the guests' sockets. Call it once every program of the sandbox has ended.
func (l *Launcher) CloseSockets() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for dir, listener := range l.sockets {
		listener.Close()
		_ = os.Remove(dir)
	}
	clear(l.sockets)
}

// TakeEndNote removes the note with which a guest signals a turn's end, with that outcome, while no supervisor can hear.
// It returns what the note says, and whether there was one.
func (l *Launcher) TakeEndNote(agent string, outcome control.Outcome) (report []byte, found bool) {
	const longest = 4 << 20
	note := filepath.Join(l.AgentDir(agent), wire.EndNoteFor(string(outcome)))
	// The guest could make it a FIFO, or a link to a file of the host's.
	if file, err := os.OpenFile(note, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0); err == nil {
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			report, _ = io.ReadAll(io.LimitReader(file, longest))
		}
	}
	return report, os.Remove(note) == nil
}
