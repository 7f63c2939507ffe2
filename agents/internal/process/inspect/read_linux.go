package inspect

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// calls has the numbers of the architecture that this was built for.
var calls = func() map[int]call {
	table := map[int]call{
		unix.SYS_READ: callRead, unix.SYS_READV: callRead, unix.SYS_RECVFROM: callRead, unix.SYS_RECVMSG: callRead,
		unix.SYS_WRITE: callWrite, unix.SYS_WRITEV: callWrite, unix.SYS_SENDTO: callWrite, unix.SYS_SENDMSG: callWrite,
		unix.SYS_CONNECT: callWrite, unix.SYS_OPENAT: callOpen, unix.SYS_FLOCK: callLock, unix.SYS_FCNTL: callLock,
		unix.SYS_WAIT4: callChild, unix.SYS_WAITID: callChild, unix.SYS_RT_SIGSUSPEND: callChild,
		unix.SYS_NANOSLEEP: callSleep, unix.SYS_CLOCK_NANOSLEEP: callSleep, unix.SYS_FUTEX: callFutex,
		unix.SYS_PPOLL: callPoll, unix.SYS_PSELECT6: callSelect, unix.SYS_EPOLL_PWAIT: callEpoll, unix.SYS_EPOLL_PWAIT2: callEpoll,
	}
	maps.Copy(table, olderCalls)
	return table
}()

var states = map[string]State{
	"R": StateRunning, "S": StateSleeping, "I": StateSleeping, "T": StateStopped, "t": StateStopped, "D": StateDisk,
}

var self = sync.OnceValue(func() string { return executable(os.Getpid()) })

func executable(pid int) string {
	file, _ := os.Readlink(path(pid, "exe"))
	return strings.TrimSuffix(file, " (deleted)")
}

func platformLimit() string {
	if readProcess(os.Getpid()) == nil {
		return "/proc cannot be read, so nothing is known of the processes"
	}
	return ""
}

// readProcess returns nil for one that has gone.
func readProcess(pid int) *Process {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture.
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	stat, err := process.Stat()
	if err != nil || (stat.State == "Z" && stat.NumThreads <= 1) {
		return nil
	}
	transfers, _ := process.IO() // Another user's are hidden.
	p := &Process{
		PID: pid, Name: stat.Comm, State: cmp.Or(states[stat.State], StateUnknown), Started: stat.Starttime,
		Threads: stat.NumThreads, Memory: int64(stat.ResidentMemory()), Args: readArgs(pid),
		ppid: stat.PPID, background: stat.TPGID > 0 && stat.TPGID != stat.PGRP, at: time.Now(),
		cpuTime:  time.Duration(stat.UTime+stat.STime) * tick,
		progress: uint64(stat.MinFlt+stat.CMinFlt+stat.MajFlt) + transfers.SyscR + transfers.SyscW,
	}
	var clock unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|2), &clock) == nil { // As clock_getcpuclockid(3) makes it.
		p.cpuTime = time.Duration(clock.Nano())
	}
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &clock) == nil {
		p.Born = p.at.Add(time.Duration(p.Started)*tick - time.Duration(clock.Nano()))
	}
	file := executable(pid)
	p.Baton = p.Name == "baton" || p.Name == "baton-keeper" || (file != "" && file == self())
	// Debian runs whichever is installed through a link of that name.
	name := filepath.Base(file)
	if (p.Name == "pager" && slices.Contains(pagers, name)) || (p.Name == "editor" && slices.Contains(editors, name)) {
		p.Name = name
	}
	return p
}

func readArgs(pid int) []string {
	file, err := os.Open(path(pid, "cmdline"))
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := io.ReadAll(io.LimitReader(file, 1024))
	return strings.Split(strings.TrimRight(string(line), "\x00"), "\x00")
}

func mayBeTCP(link string) bool {
	var protocol [32]byte
	n, err := unix.Getxattr(link, "system.sockprotoname", protocol[:])
	return err != nil || bytes.Contains(protocol[:n], []byte("TCP"))
}
