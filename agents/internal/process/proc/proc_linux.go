package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/unixsock"
)

// Limits says what baton cannot do on this system. Linux has it all.
const Limits = ""

// The ioctls that read and write a terminal's settings, and the most
// that a terminal in line mode keeps of one line.
const (
	GetTermios = unix.TCGETS
	SetTermios = unix.TCSETS
	MaxLine    = 4095
)

// Self returns a path that runs this binary, even once its file has been replaced.
func Self() (string, error) { return "/proc/self/exe", nil }

// SetName sets the name that ps shows, which would be "exe" when run through Self.
func SetName(name string) { _ = os.WriteFile("/proc/self/comm", []byte(name), 0) }

// AdoptOrphans makes this process the parent of descendants that lose their own.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// WithEnv returns the processes that were started with a NAME=value entry.
func WithEnv(entry string) (pids []int) {
	for _, pid := range numberedIn("/proc") {
		if slices.Contains(Environ(pid), entry) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// OpenMountNamespace returns a process's, or nil if that is this process's too. For
// as long as the file is open, no other namespace can have its identity.
func OpenMountNamespace(pid int) *os.File {
	namespace, err := Patiently(func() (*os.File, error) { return os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid)) })
	if err != nil || inMountNamespace(os.Getpid(), namespace) {
		namespace.Close()
		return nil
	}
	return namespace
}

// InMountNamespace returns the processes in a namespace, which may be nil.
func InMountNamespace(namespace *os.File) (pids []int) {
	if namespace == nil {
		return nil
	}
	for pid := range parents() {
		if inMountNamespace(pid, namespace) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func inMountNamespace(pid int, namespace *os.File) bool {
	want, _ := namespace.Stat()
	got, _ := os.Stat(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	return os.SameFile(want, got)
}

// Started returns when a process started, in ticks since boot, or zero if it has gone.
func Started(pid int) uint64 { return StatOf(pid).Started }

// Environ returns the environment that a process started with, if it can be read.
func Environ(pid int) []string { return nulSeparated(Look(pid, "environ")) }

// Args returns a process's command line, or nothing if it has gone.
func Args(pid int) []string { return nulSeparated(Look(pid, "cmdline")) }

// Stopped reports whether a signal or a debugger has stopped a process. It does not wait for
// a file descriptor, since a client asks while its connection may hold the last one.
func Stopped(pid int) bool {
	stat, _ := glance(pid, "stat")
	state := parseStat(stat).State
	return state == "T" || state == "t"
}

func parent(pid int) int { return StatOf(pid).Parent }

// parents maps each live process to its parent.
func parents() map[int]int {
	table := map[int]int{}
	for _, pid := range numberedIn("/proc") {
		if stat := StatOf(pid); stat.live() {
			table[pid] = stat.Parent
		}
	}
	return table
}

var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// listedDescendants costs what the tree has, and not what the host has. Most
// kernels list each thread's children.
func listedDescendants(roots []int) (_ []int, known bool) {
	if !listsChildren() || slices.Contains(roots, 0) {
		return nil, false
	}
	tree, seen := slices.Clone(roots), map[int]bool{}
	for _, pid := range roots {
		seen[pid] = true
	}
	// The roots are read again last: an orphan moves there from a parent not yet read.
	for i, again := 0, true; i < len(tree) || again; i++ {
		parents := roots
		if i < len(tree) {
			parents, again = tree[i:i+1], true
		} else {
			i, again = i-1, false
		}
		for _, child := range children(parents) {
			if !seen[child] {
				tree, seen[child] = append(tree, child), true
			}
		}
	}
	return slices.DeleteFunc(tree[len(roots):], func(pid int) bool { return !Alive(pid) }), true
}

// Alive reports whether a process exists, and is no zombie.
func Alive(pid int) bool { return StatOf(pid).live() }

func children(parents []int) (pids []int) {
	for _, parent := range parents {
		for _, thread := range Numbered(parent, "task") {
			for word := range strings.FieldsSeq(Look(parent, "task/"+strconv.Itoa(thread)+"/children")) {
				pids = append(pids, number(word))
			}
		}
	}
	return pids
}

func peerOf(fd int) (Peer, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	return Peer{PID: int(cred.Pid), UID: int(cred.Uid)}, nil
}

// ReadWithSender readies a socket before anything is sent. read waits for one byte, and
// returns who sent it, by the pid that it has here.
func ReadWithSender(conn *os.File) (read func() (first string, pid int)) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
	}
	return func() (string, int) {
		first, err := unixsock.Receive(conn)
		if err != nil {
			return "", 0
		}
		for _, fd := range first.Files {
			_ = unix.Close(fd)
		}
		sender := 0
		for _, carried := range first.Other {
			if credentials, err := syscall.ParseUnixCredentials(&carried); err == nil {
				sender = int(credentials.Pid)
			}
		}
		return string([]byte{first.Byte}), sender
	}
}

// OwnPID returns the pid that a process knows itself by, which differs inside a sandbox.
func OwnPID(pid int) int {
	status, _ := glance(pid, "status")
	if pids := Field(status, "NSpid"); len(pids) > 0 {
		return number(pids[len(pids)-1])
	}
	return pid
}
