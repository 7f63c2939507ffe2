package tty

import (
	"errors"
	"io"
	"os"
	"unsafe"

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
	err = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, unix.Stdin, &unix.EpollEvent{Events: unix.EPOLLIN})
	if err := errors.Join(err, unix.SetNonblock(epoll, true)); err != nil {
		unix.Close(epoll)
		return nil, err
	}
	return listener{os.NewFile(uintptr(epoll), "keyboard")}, nil
}

func (l listener) Read(p []byte) (n int, err error) {
	raw, _ := l.SyscallConn()
	closed := raw.Read(func(epoll uintptr) (done bool) {
		n, err = readIfReady(epoll, p)
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case closed != nil:
		return 0, cancelreader.ErrCanceled
	case n == 0 && err == nil:
		return 0, io.EOF
	}
	return n, err
}

// readIfReady makes raw calls, since in an idle process any other wakes the runtime's monitor thread.
func readIfReady(epoll uintptr, p []byte) (int, error) {
	var event unix.EpollEvent
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&event)), 1, 0, 0, 0)
	if errno == 0 && n == 0 {
		return 0, unix.EAGAIN
	}
	if errno == 0 {
		n, _, errno = unix.RawSyscall(unix.SYS_READ, uintptr(unix.Stdin), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	}
	switch errno {
	case 0:
		return int(n), nil
	case unix.EINTR:
		return readIfReady(epoll, p)
	}
	return 0, errno
}

func (l listener) Cancel() bool { return l.Close() == nil }
