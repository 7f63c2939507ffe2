package pane

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A master is the supervisor's end of a PTY. The pane's mutex guards it.
//
// It is usually an os.File, which the runtime's poller watches. In a flood of output, each 4 KB would then wake
// a thread in vain, which is a quarter of the flood's cost. Only closing the file takes it out of the poller,
// so for the length of a flood it is replaced by bare, a plain copy of its descriptor.
type master struct {
	file *os.File // nil in a flood
	raw  syscall.RawConn
	bare int
}

func newMaster(file *os.File) (master, error) {
	raw, err := file.SyscallConn()
	return master{file: file, raw: raw}, err
}

// control calls f, unless the master has been closed.
func (m *master) control(f func(fd uintptr)) {
	if m.file == nil {
		f(uintptr(m.bare))
	} else {
		_ = m.raw.Control(f)
	}
}

// unwatch replaces the file by a bare descriptor, and reports whether one was free. Nobody may be using the file.
func (m *master) unwatch() bool {
	var copied int
	err := os.ErrClosed
	m.control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err == nil {
		m.file.Close()
		*m = master{bare: copied}
	}
	return err == nil
}

// watched returns the master as a file, on which one can wait.
func (m *master) watched() *os.File {
	if m.file == nil {
		*m, _ = newMaster(os.NewFile(uintptr(m.bare), "pty")) // Only a nil file fails.
	}
	return m.file
}
