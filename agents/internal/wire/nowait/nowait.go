// Package nowait reads and writes files that never block, without telling Go's scheduler. An ordinary
// system call in an idle process wakes the runtime's monitor thread, which was a quarter of a key's CPU.
package nowait

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// Socket returns conn's stream, whose calls wait only in the runtime's poller.
func Socket(conn net.Conn) io.ReadWriter {
	if file, ok := conn.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			return socket{raw}
		}
	}
	return conn
}

type socket struct{ raw syscall.RawConn }

func (s socket) Read(p []byte) (n int, err error) {
	closed := s.raw.Read(func(fd uintptr) (done bool) {
		n, err = Read(fd, p)
		return !errors.Is(err, syscall.EAGAIN)
	})
	switch {
	case closed != nil:
		return 0, closed
	case n == 0 && err == nil && len(p) > 0:
		return 0, io.EOF
	}
	return n, err
}

func (s socket) Write(p []byte) (sent int, err error) {
	closed := s.raw.Write(func(fd uintptr) (done bool) {
		for err = nil; sent < len(p) && err == nil; {
			var n int
			n, err = Write(fd, p[sent:])
			sent += n
		}
		return !errors.Is(err, syscall.EAGAIN)
	})
	if closed != nil {
		return sent, closed
	}
	return sent, err
}
