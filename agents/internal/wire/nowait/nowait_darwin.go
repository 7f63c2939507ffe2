package nowait

import "golang.org/x/sys/unix"

// Read reads from a non-blocking file. macOS supports only the ordinary calls, through its C library.
func Read(fd uintptr, p []byte) (int, error) {
	n, err := unix.Read(int(fd), p)
	return max(n, 0), err
}

// Write writes as much as a non-blocking file has room for.
func Write(fd uintptr, p []byte) (int, error) {
	n, err := unix.Write(int(fd), p)
	return max(n, 0), err
}
