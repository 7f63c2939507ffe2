package registry

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
)

// bootID tells start times apart, since they count from boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func startTime(pid int) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	stat, err := process.Stat()
	return strconv.FormatUint(stat.Starttime, 10) + "." + bootID(), err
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
