package netfs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// remote are the types whose files are on another machine, or shared with one. Linux has no flag for that.
var remote = []string{
	"nfs", "nfs4", "cifs", "smb3", "9p", "afs", "coda", "ceph", "lustre", "gpfs", "beegfs", "panfs", "wekafs", "pvfs2", "gfs2", "ocfs2",
	"sshfs", "glusterfs", "ceph-fuse", "rclone", "s3fs", "gcsfuse", "juicefs", "mfs", "gvfsd-fuse",
}

// kind asks the table of mounts, since statfs has one type for all that FUSE serves.
func kind(dir string) string {
	var stat unix.Stat_t
	if unix.Stat(dir, &stat) != nil {
		return ""
	}
	mounts, _ := procfs.GetMounts()
	return kindOfDevice(mounts, stat.Dev)
}

func kindOfDevice(mounts []*procfs.MountInfo, device uint64) string {
	number := fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device))
	for _, mount := range mounts {
		if name := strings.TrimPrefix(mount.FSType, "fuse."); mount.MajorMinorVer == number && slices.Contains(remote, name) {
			return name
		}
	}
	return ""
}
