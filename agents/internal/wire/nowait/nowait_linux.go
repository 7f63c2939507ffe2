package nowait

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Read reads from a non-blocking file.
func Read(fd uintptr, p []byte) (int, error) { return call(unix.SYS_READ, fd, p) }

// Write writes as much as a non-blocking file has room for.
func Write(fd uintptr, p []byte) (int, error) { return call(unix.SYS_WRITE, fd, p) }

func call(trap, fd uintptr, p []byte) (int, error) {
	n, _, errno := unix.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
