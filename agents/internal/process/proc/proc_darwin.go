package proc

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Limits says what baton cannot do on this system.
const Limits = "on macOS, a process whose parent has exited is out of baton's sight: " +
	"closing its pane or stopping its sandbox does not end it"

// The ioctls that read and write a terminal's settings, and the most
// that a terminal in line mode keeps of one line.
const (
	GetTermios = unix.TIOCGETA
	SetTermios = unix.TIOCSETA
	MaxLine    = 1023
)

const (
	stopped = 4 // SSTOP
	zombie  = 5 // SZOMB
)

// Self returns a path that runs this binary.
func Self() (string, error) { return os.Executable() }

// SetName does nothing: ps already shows the binary's name.
func SetName(string) {}

// AdoptOrphans does nothing, since macOS has no subreapers. See Limits.
func AdoptOrphans() error { return nil }

// WithEnv returns the processes that were started with a NAME=value entry.
func WithEnv(entry string) (pids []int) {
	for pid := range parents() {
		if args, err := unix.SysctlRaw("kern.procargs2", pid); err == nil && bytes.Contains(args, []byte("\x00"+entry+"\x00")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Args returns a process's command line, or nothing if it has gone.
func Args(pid int) []string {
	// The kernel gives the count, the program's path, some padding, and then the words.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(raw)))]
}

// Stopped reports whether a signal or a debugger has stopped a process.
func Stopped(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stopped
}

func parent(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}

func parents() map[int]int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make(map[int]int, len(all))
	for _, info := range all {
		if info.Proc.P_stat != zombie {
			table[int(info.Proc.P_pid)] = int(info.Eproc.Ppid)
		}
	}
	return table
}

func peerOf(fd int) (Peer, error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return Peer{}, err
	}
	pid, err := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return Peer{PID: pid, UID: int(cred.Uid)}, err
}

func listedDescendants([]int) ([]int, bool) { return nil, false }

// OpenMountNamespace returns nil, since macOS has none.
func OpenMountNamespace(int) *os.File { return nil }

// InMountNamespace returns nothing.
func InMountNamespace(*os.File) []int { return nil }

// Started is unknown here.
func Started(int) uint64 { return 0 }

// Environ is not read here.
func Environ(int) []string { return nil }

// Alive is false for a zombie.
func Alive(pid int) bool {
	_, alive := parents()[pid]
	return alive
}

// ReadWithSender cannot tell who sent the byte, so its pid is zero.
func ReadWithSender(conn *os.File) (read func() (first string, pid int)) {
	return func() (string, int) {
		first := make([]byte, 1)
		n, _ := conn.Read(first)
		return string(first[:n]), 0
	}
}

// OwnPID is pid, since macOS has no namespaces.
func OwnPID(pid int) int { return pid }
