package registry

import (
	"strconv"

	"golang.org/x/sys/unix"
)

func startTime(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10), nil
}

func groupMembers(pgid int) []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", pgid)
	var members []int
	for _, info := range all {
		members = append(members, int(info.Proc.P_pid))
	}
	return members
}
