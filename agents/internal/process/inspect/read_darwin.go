package inspect

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var calls map[int]call

func platformLimit() string {
	return "macOS has no /proc: baton sees the processes and which are stopped, but not their CPU, memory and ports, or what they wait for"
}

// readProcess returns nil for one that has gone.
func readProcess(pid int) *Process {
	const stopped, zombie = 4, 5 // SSTOP, SZOMB
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid <= 0 || info.Proc.P_stat == zombie {
		return nil
	}
	p := &Process{
		PID: pid, Name: unix.ByteSliceToString(info.Proc.P_comm[:]), Args: readArgs(pid), State: StateUnknown,
		Born: time.Unix(info.Proc.P_starttime.Unix()), ppid: int(info.Eproc.Ppid), at: time.Now(),
	}
	if info.Proc.P_stat == stopped {
		p.State = StateStopped
	}
	p.Baton = p.Name == "baton"
	return p
}

// readArgs reads a count, the executable's path, padding, and then the arguments.
// The environment follows them.
func readArgs(pid int) []string {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return nil
	}
	_, rest, _ := bytes.Cut(data[4:], []byte{0})
	words := strings.Split(string(bytes.TrimLeft(rest, "\x00")), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(data)))]
}

func mayBeTCP(string) bool { return false }
