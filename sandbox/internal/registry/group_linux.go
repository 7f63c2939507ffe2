package registry

import (
	"strconv"

	"github.com/prometheus/procfs"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// startTime includes the boot, since it counts from that.
func startTime(pid int) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	stat, err := process.Stat()
	return strconv.FormatUint(stat.Starttime, 10) + "." + hostfs.BootID(), err
}

func groupMembers(pgid int) []int {
	all, _ := procfs.AllProcs()
	var members []int
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PGRP == pgid {
			members = append(members, process.PID)
		}
	}
	return members
}
