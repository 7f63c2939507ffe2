package checkpoint

import (
	"time"

	"golang.org/x/sys/unix"
)

// birthTime is when a host file was made, which a move keeps. It is zero if the file system does not tell.
func birthTime(path string) time.Time {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil || stat.Btim.Sec <= 0 {
		return time.Time{}
	}
	return time.Unix(stat.Btim.Unix())
}
