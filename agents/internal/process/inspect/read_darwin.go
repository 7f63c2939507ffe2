package inspect

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/proc"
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
		PID: pid, Name: unix.ByteSliceToString(info.Proc.P_comm[:]), Args: proc.Args(pid), State: StateUnknown,
		Born: time.Unix(info.Proc.P_starttime.Unix()), ppid: int(info.Eproc.Ppid), at: time.Now(),
	}
	if info.Proc.P_stat == stopped {
		p.State = StateStopped
	}
	p.Baton = p.Name == "baton"
	return p
}

func mayBeTCP(string) bool { return false }
