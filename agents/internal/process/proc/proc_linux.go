package proc

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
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
	all, _ := Patiently(procfs.AllProcs)
	for _, process := range all {
		if env, err := Patiently(process.Environ); err == nil && slices.Contains(env, entry) {
			pids = append(pids, process.PID)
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

// look reads one of a process's files in /proc. It returns the zero value if the process has gone.
func look[T any](pid int, read func(procfs.Proc) (T, error)) T {
	return glance(pid, func(process procfs.Proc) (T, error) {
		return Patiently(func() (T, error) { return read(process) })
	})
}

// glance is look for a caller that would rather have no answer than wait for a file descriptor.
func glance[T any](pid int, read func(procfs.Proc) (T, error)) (found T) {
	if process, err := procfs.NewProc(pid); err == nil {
		found, _ = read(process)
	}
	return found
}

// Started returns when a process started, in ticks since boot, or zero if it has gone.
func Started(pid int) uint64 { return look(pid, procfs.Proc.Stat).Starttime }

// Environ returns the environment that a process started with, if it can be read.
func Environ(pid int) []string { return look(pid, procfs.Proc.Environ) }

// Args returns a process's command line, or nothing if it has gone.
func Args(pid int) []string { return look(pid, procfs.Proc.CmdLine) }

// Stopped reports whether a signal or a debugger has stopped a process. It does not wait for
// a file descriptor, since a client asks while its connection may hold the last one.
func Stopped(pid int) bool {
	state := glance(pid, procfs.Proc.Stat).State
	return state == "T" || state == "t"
}

// parent does without procfs, which scans every field: each request asks this of
// all its caller's ancestors.
func parent(pid int) int {
	stat, _ := readFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name, in brackets, may hold anything. The state and the parent follow it.
	fields := bytes.SplitN(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" "), 4)
	if len(fields) < 4 {
		return 0
	}
	ppid, _ := strconv.Atoi(string(fields[2]))
	return ppid
}

func readFile(path string) ([]byte, error) {
	return Patiently(func() ([]byte, error) { return os.ReadFile(path) })
}

// parents maps each live process to its parent.
func parents() map[int]int {
	all, _ := Patiently(procfs.AllProcs)
	table := make(map[int]int, len(all))
	for _, process := range all {
		if stat, err := Patiently(process.Stat); err == nil && live(stat) {
			table[process.PID] = stat.PPID
		}
	}
	return table
}

// live counts a zombie with threads, which is a process whose main thread has exited.
func live(stat procfs.ProcStat) bool { return stat.State != "Z" || stat.NumThreads > 1 }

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
func Alive(pid int) bool {
	stat := look(pid, procfs.Proc.Stat)
	return stat.PID != 0 && live(stat)
}

func children(parents []int) (pids []int) {
	for _, parent := range parents {
		tasks := fmt.Sprintf("/proc/%d/task/", parent)
		threads, _ := Patiently(func() ([]os.DirEntry, error) { return os.ReadDir(tasks) })
		for _, thread := range threads {
			list, _ := readFile(tasks + thread.Name() + "/children")
			for word := range strings.FieldsSeq(string(list)) {
				if pid, err := strconv.Atoi(word); err == nil {
					pids = append(pids, pid)
				}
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
func ReadWithSender(conn *net.UnixConn) (read func() (first string, pid int)) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PASSCRED, 1) })
	}
	return func() (string, int) {
		first, extra := make([]byte, 1), make([]byte, unix.CmsgSpace(unix.SizeofUcred))
		n, length, _, _, _ := conn.ReadMsgUnix(first, extra)
		if messages, _ := unix.ParseSocketControlMessage(extra[:length]); len(messages) > 0 {
			if sender, err := unix.ParseUnixCredentials(&messages[0]); err == nil {
				return string(first[:n]), int(sender.Pid)
			}
		}
		return string(first[:max(n, 0)]), 0
	}
}

// OwnPID returns the pid that a process knows itself by, which differs inside a sandbox.
func OwnPID(pid int) int {
	if pids := glance(pid, procfs.Proc.NewStatus).NSpids; len(pids) > 0 {
		return int(pids[len(pids)-1])
	}
	return pid
}
