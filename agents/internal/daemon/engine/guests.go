package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// A Guest is who is inside bubblewrap. The socket that it came by says so, since that is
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

// guestListener accepts from the sockets of all guests.
type guestListener struct {
	conns  chan GuestConn
	closed chan struct{}
	close  func()
}

func newGuestListener() *guestListener {
	l := &guestListener{conns: make(chan GuestConn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// Guests returns a listener whose connections are each a [GuestConn].
func (e *Engine) Guests() net.Listener { return e.guests }

func (l *guestListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *guestListener) Close() error {
	l.close()
	return nil
}

func (*guestListener) Addr() net.Addr { return &net.UnixAddr{Name: "guests", Net: "unix"} }

// listenLocked returns the folder of an agent's socket. The folder is what a sandbox
// mounts, so that the next supervisor's socket appears there too.
func (e *Engine) listenLocked(b *box, agent string) (dir string, err error) {
	sum := sha256.Sum256(fmt.Append(nil, b.Name, "\x00", agent))
	dir = filepath.Join(e.opts.Paths.SocketDir(), fmt.Sprintf("g-%x", sum[:7]))
	socket := filepath.Join(dir, filepath.Base(wire.ServerSocket(config.PathsIn(wire.GuestHome))))
	if listener := b.live.sockets[dir]; listener != nil {
		if _, err := os.Lstat(socket); err == nil {
			return dir, nil
		}
		listener.Close() // Somebody has deleted its socket.
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	_ = os.Remove(socket) // Listening says what is wrong, if it stays.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return "", err
	}
	b.live.sockets[dir] = listener
	go e.guests.serve(listener, Guest{b.Name, agent})
	return dir, nil
}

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

// closeSockets follows the end of every program.
func (l *live) closeSockets() {
	for dir, listener := range l.sockets {
		listener.Close()
		_ = os.Remove(dir)
	}
}

// RemakeSockets has the keepers and the guests' listeners make their sockets anew, where those are missing.
func (e *Engine) RemakeSockets() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.boxes {
		for _, p := range b.programs {
			e.listenForLocked(b, p)
			if _, err := os.Lstat(keeper.Socket(e.opts.Paths, p.Keeper)); err != nil && !p.empty() {
				keeper.AskToListen(p.KeeperPID)
			}
		}
	}
}
