// Package unixsock has Unix stream sockets as files, which are non-blocking and closed on exec.
//
// It is for keepers, which cannot import net: that package is initialised after nearly all others.
package unixsock

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"syscall"
)

// Listen makes a socket at path. Closing it leaves the path in place.
func Listen(path string) (*os.File, error) {
	return open("listen on", path, func(fd int) error {
		if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
			return err
		}
		return syscall.Listen(fd, math.MaxInt16) // The kernel lowers it to its limit.
	})
}

// Dial connects to the socket at path. It does not wait for a listener whose queue is full.
func Dial(path string) (*os.File, error) {
	return open("dial", path, func(fd int) error { return syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}) })
}

func open(op, path string, attach func(fd int) error) (*os.File, error) {
	fd, err := closedOnExec(func() (int, error) { return syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0) })
	if err == nil {
		if err = syscall.SetNonblock(fd, true); err == nil {
			err = attach(fd)
		}
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		_ = syscall.Close(fd)
	}
	return nil, &os.PathError{Op: op, Path: path, Err: err}
}

// closedOnExec keeps forks out between the making of a descriptor and its flag, which macOS cannot set at once.
func closedOnExec(create func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := create()
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	return fd, err
}

// Pair returns two connected sockets. theirs is for a child, and blocks.
func Pair() (ours, theirs *os.File, err error) {
	var fds [2]int
	if _, err = closedOnExec(func() (_ int, err error) {
		if fds, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0); err == nil {
			syscall.CloseOnExec(fds[1])
		}
		return fds[0], err
	}); err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = Adopt(fds[0]); err != nil {
		return nil, nil, errors.Join(err, syscall.Close(fds[0]), theirs.Close())
	}
	return ours, theirs, nil
}

// Adopt takes over a descriptor, such as an inherited one, if it is a socket.
func Adopt(fd int) (*os.File, error) {
	if _, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE); err != nil {
		return nil, os.NewSyscallError("getsockopt", err)
	}
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// Accept waits for a connection.
func Accept(listener *os.File) (*os.File, error) {
	var fd int
	err := await(listener, syscall.RawConn.Read, func(listener int) (err error) {
		fd, err = closedOnExec(func() (int, error) {
			fd, _, err := syscall.Accept(listener)
			return fd, err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	conn, err := Adopt(fd)
	if err != nil {
		_ = syscall.Close(fd)
	}
	return conn, err
}

// A Message is one byte, and what the kernel carries with it.
type Message struct {
	Byte byte
	// Files are descriptors, which the receiver must close. Lost means that it had no room for one.
	Files []int
	Lost  bool
	// Other is the rest, such as the sender's credentials.
	Other []syscall.SocketControlMessage
}

// Send sends one byte, and copies of some descriptors.
func Send(conn *os.File, b byte, files ...int) error {
	var rights []byte
	if len(files) > 0 {
		rights = syscall.UnixRights(files...)
	}
	return await(conn, syscall.RawConn.Write, func(fd int) error { return syscall.Sendmsg(fd, []byte{b}, rights, nil, 0) })
}

// maxControl has room for a descriptor, or for credentials.
const maxControl = 16

// Receive waits for one byte.
func Receive(conn *os.File) (m Message, err error) {
	data, control := make([]byte, 1), make([]byte, syscall.CmsgSpace(maxControl))
	err = await(conn, syscall.RawConn.Read, func(fd int) error {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		n, length, flags, _, err := syscall.Recvmsg(fd, data, control, 0)
		if err != nil || n == 0 {
			return cmp.Or(err, io.EOF)
		}
		m = Message{Byte: data[0], Lost: flags&syscall.MSG_CTRUNC != 0}
		carried, _ := syscall.ParseSocketControlMessage(control[:length])
		for _, c := range carried {
			files, err := syscall.ParseUnixRights(&c)
			if err != nil {
				m.Other = append(m.Other, c)
			}
			for _, file := range files {
				syscall.CloseOnExec(file)
			}
			m.Files = append(m.Files, files...)
		}
		return nil
	})
	return m, err
}

// await repeats call for as long as the socket is not ready. It heeds deadlines, and ends when the socket is closed.
func await(socket *os.File, when func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	waited := when(raw, func(fd uintptr) bool {
		for err = call(int(fd)); errors.Is(err, syscall.EINTR); {
			err = call(int(fd))
		}
		return !errors.Is(err, syscall.EAGAIN)
	})
	return cmp.Or(waited, err)
}
