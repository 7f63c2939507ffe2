package proc

import (
	"os"
	"slices"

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
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if env, err := process.Environ(); err == nil && slices.Contains(env, entry) {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

func parent(pid int) int {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return stat.PPID
}

func parents() map[int]int {
	all, _ := procfs.AllProcs()
	table := make(map[int]int, len(all))
	for _, process := range all {
		// A zombie with threads is a live process whose main thread has exited.
		if stat, err := process.Stat(); err == nil && (stat.State != "Z" || stat.NumThreads > 1) {
			table[process.PID] = stat.PPID
		}
	}
	return table
}

func peerOf(fd int) (Peer, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	return Peer{PID: int(cred.Pid), UID: int(cred.Uid)}, nil
}
