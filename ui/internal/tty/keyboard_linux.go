package tty

import (
	"errors"
	"io"
	"os"

	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"
)

// A listener waits for input in the runtime's poller. A thread that blocked instead would hold a processor, and
// the goroutines queued on it, until the runtime noticed. The terminal's own file is shared with the shell and must
// stay blocking, so the poller gets an epoll instance that watches it.
type listener struct{ *os.File }

func newListener() (cancelreader.CancelReader, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, unix.Stdin, &unix.EpollEvent{Events: unix.EPOLLIN}), unix.SetNonblock(epoll, true))
	if err != nil {
		unix.Close(epoll)
		return nil, err
	}
	return listener{os.NewFile(uintptr(epoll), "keyboard")}, nil
}

func (l listener) Read(p []byte) (n int, err error) {
	raw, _ := l.SyscallConn()
	closed := raw.Read(func(epoll uintptr) (done bool) {
		var ready int
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			if ready, err = unix.EpollWait(int(epoll), make([]unix.EpollEvent, 1), 0); ready > 0 {
				n, err = unix.Read(unix.Stdin, p)
			}
		}
		return ready != 0 && !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case closed != nil:
		return 0, cancelreader.ErrCanceled
	case n == 0 && err == nil:
		return 0, io.EOF
	}
	return max(n, 0), err
}

func (l listener) Cancel() bool { return l.Close() == nil }
