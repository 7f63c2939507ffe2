package pane

import (
	"syscall"
	"unsafe"
)

// readReady reads a non-blocking descriptor without telling the runtime, whose monitor would keep waking to see if that blocks.
func readReady(fd uintptr, buffer []byte) (int, error) {
	n, _, errno := syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
