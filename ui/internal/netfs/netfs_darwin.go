package netfs

import "golang.org/x/sys/unix"

func kind(dir string) string {
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || system.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(system.Fstypename[:])
}
