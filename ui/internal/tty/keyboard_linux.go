package tty

import (
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"
)

// A listener waits for input in the runtime's poller. A thread that blocked instead would hold a processor, and
// the goroutines queued on it, until the runtime noticed.
type listener struct{ *os.File }

// newListener opens the terminal a second time, since the shell shares the file that it is given, which must stay blocking.
// A read of the second file never blocks, even if another program has taken the input that woke it.
func newListener(terminal *os.File) (cancelreader.CancelReader, error) {
	own, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", terminal.Fd()), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil { // After su, the terminal is another user's. A thread then waits for it, as on macOS.
		return cancelreader.NewReader(terminal)
	}
	return listener{own}, nil
}

func (l listener) Read(p []byte) (int, error) {
	var n int
	var errno unix.Errno
	raw, _ := l.SyscallConn()
	closed := raw.Read(func(fd uintptr) (done bool) {
		n, errno = rawRead(fd, p)
		return errno != unix.EAGAIN
	})
	switch {
	case closed != nil:
		return 0, cancelreader.ErrCanceled
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// rawRead reads without telling the scheduler, since in an idle process that would wake the runtime's monitor thread.
func rawRead(fd uintptr, p []byte) (int, unix.Errno) {
	for {
		n, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}

func (l listener) Cancel() bool { return l.Close() == nil }
