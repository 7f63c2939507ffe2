package supervisor

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/baton/baton/agents/internal/wire"
)

// relistenAfter lets whoever deletes the socket finish with its folder. It is also the pause between tries.
const relistenAfter = 100 * time.Millisecond

// A listener is the supervisor's socket, which it makes anew whenever somebody deletes it.
type listener struct {
	opts   Options
	socket string
	// remade is called after each new socket.
	remade  func()
	watcher *fsnotify.Watcher

	mu      sync.Mutex
	current *net.UnixListener
	closed  bool
}

// listen makes the socket. The caller holds the lock that makes this the only supervisor.
func listen(opts Options, remade func()) (*listener, error) {
	l := &listener{opts: opts, socket: wire.ServerSocket(opts.Paths), remade: remade}
	var err error
	if l.watcher, err = fsnotify.NewWatcher(); err != nil {
		opts.Log.Error("the socket cannot be watched, so it stays away if it is deleted", "error", err)
	}
	if err := l.bindLocked(); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	if l.watcher != nil {
		go l.watch()
	}
	return l, nil
}

func (l *listener) bindLocked() error {
	if err := os.Remove(l.socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fresh, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.socket, Net: "unix"})
	if err != nil {
		return err
	}
	if old := l.current; old != nil {
		old.SetUnlinkOnClose(false)
		old.Close()
	}
	l.current = fresh
	if l.watcher != nil {
		// The socket is watched and not its folder, where every turn makes and removes another.
		if err := l.watcher.Add(l.socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.opts.Log.Error("the socket cannot be watched, so it stays away if it is deleted", "error", err)
		}
	}
	return nil
}

// watch makes the socket anew each time that it is deleted, until the listener is closed.
func (l *listener) watch() {
	for open := true; open && l.restore(); {
		select {
		case _, open = <-l.watcher.Events:
		case _, open = <-l.watcher.Errors:
		}
	}
}

// restore tries until the socket is there. It reports false if the supervisor has given way instead.
func (l *listener) restore() bool {
	for logged := false; l.isMissing(); {
		time.Sleep(relistenAfter)
		if _, err := os.Lstat(wire.ServerLock(l.opts.Paths)); errors.Is(err, fs.ErrNotExist) {
			l.giveWay()
			return false
		}
		if err := l.bindAgain(); err == nil {
			l.remade()
		} else if !logged && !errors.Is(err, net.ErrClosed) {
			l.opts.Log.Error("the deleted socket cannot be made anew, so no client gets through until a retry works", "error", err)
			logged = true
		}
	}
	return true
}

func (l *listener) isMissing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := os.Lstat(l.socket)
	return !l.closed && errors.Is(err, fs.ErrNotExist)
}

func (l *listener) bindAgain() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return net.ErrClosed
	}
	if err := l.opts.Paths.MakeDirs(); err != nil {
		return err
	}
	return l.bindLocked()
}

// giveWay follows the deletion of the lock, as when the whole state is deleted. The next command
// starts another supervisor, so this one must not come back. Its programs run on, as after a crash.
func (l *listener) giveWay() {
	l.opts.Log.Error("the supervisor's socket and lock were deleted")
	if l.opts.exit != nil {
		l.opts.exit()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		current := l.now()
		conn, err := current.Accept()
		if !errors.Is(err, net.ErrClosed) || l.now() == current {
			return conn, err
		}
	}
}

func (l *listener) now() *net.UnixListener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *listener) Addr() net.Addr { return l.now().Addr() }

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.watcher != nil {
		l.watcher.Close()
	}
	if l.current == nil {
		return nil
	}
	return l.current.Close()
}
