// Package proc finds and signals host processes.
package proc

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Ancestors returns pid's parent, that one's parent, and so on.
func Ancestors(pid int) []int {
	var chain []int
	for pid = parent(pid); pid > 1 && !slices.Contains(chain, pid); pid = parent(pid) {
		chain = append(chain, pid)
	}
	return chain
}

// Descendants returns the live processes below roots, each after its parent.
func Descendants(roots ...int) []int {
	if tree, known := listedDescendants(roots); known {
		return tree
	}
	children := map[int][]int{}
	for pid, parent := range parents() {
		if !slices.Contains(roots, pid) {
			children[parent] = append(children[parent], pid)
		}
	}
	tree := slices.Clone(roots)
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
		delete(children, tree[i])
	}
	return tree[len(roots):]
}

// Signal signals each process in order. One that has gone is no error.
func Signal(pids []int, signals ...syscall.Signal) {
	for _, pid := range pids {
		for _, signal := range signals {
			if pid > 1 && pid != os.Getpid() {
				_ = syscall.Kill(pid, signal)
			}
		}
	}
}

// Freeze stops what list returns, and then whatever that forked meanwhile. It
// returns them in the order in which they were stopped.
func Freeze(list func() []int) (stopped []int) {
	seen := map[int]bool{}
	for {
		fresh := slices.DeleteFunc(list(), func(pid int) bool { return seen[pid] })
		if len(fresh) == 0 {
			return stopped
		}
		Signal(fresh, syscall.SIGSTOP)
		for _, pid := range fresh {
			seen[pid] = true
		}
		stopped = append(stopped, fresh...)
	}
}

// Umask returns this process's umask. Reading it means setting it for an instant,
// so that is done once, and to a value that exposes nothing.
var Umask = sync.OnceValue(func() int {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return mask
})

// CloseInherited closes what a shell passed down besides stdio, such as a lock
// file or a pipe, which a daemon would otherwise keep open for good.
func CloseInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Go opens all of its own with close-on-exec.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

// Peer is the process at the other end of a socket.
type Peer struct {
	PID, UID int
}

// PeerOf asks the kernel who connected.
func PeerOf(conn syscall.Conn) (peer Peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return Peer{}, err
	}
	if closed := raw.Control(func(fd uintptr) { peer, err = peerOf(int(fd)) }); closed != nil {
		return Peer{}, closed
	}
	return peer, err
}

// Patiently repeats try for as long as it fails for want of a file descriptor. To give up would
// be to report that a process is not there, and callers act on that.
func Patiently[T any](try func() (T, error)) (T, error) {
	for {
		found, err := try()
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) {
			return found, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// ReadUntrusted returns the start of a regular file, or nothing. It never blocks, although an agent could put a FIFO there.
func ReadUntrusted(path string, most int64) []byte { return readUntrusted(path, most, false) }

// ReadUntrustedEnd is like [ReadUntrusted], for the end of the file.
func ReadUntrustedEnd(path string, most int64) []byte { return readUntrusted(path, most, true) }

func readUntrusted(path string, most int64, atEnd bool) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if atEnd {
		_, _ = file.Seek(max(info.Size()-most, 0), io.SeekStart)
	}
	data, _ := io.ReadAll(io.LimitReader(file, most))
	return data
}
