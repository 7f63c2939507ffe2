package netfs

import (
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func TestOnlyTheFoldersOwnMountCounts(t *testing.T) {
	mounts := []*procfs.MountInfo{
		{MajorMinorVer: "0:1", FSType: "autofs"}, {MajorMinorVer: "0:2", FSType: "nfs4"}, {MajorMinorVer: "0:3", FSType: "fuse.gocryptfs"},
		{MajorMinorVer: "0:300", FSType: "fuse.sshfs"}, {MajorMinorVer: "0:4", FSType: "tmpfs"},
	}
	for minor, want := range map[uint32]string{1: "", 2: "nfs4", 3: "", 300: "sshfs", 4: "", 5: ""} {
		if got := kindOfDevice(mounts, unix.Mkdev(0, minor)); got != want {
			t.Errorf("device 0:%d is on %q, want %q", minor, got, want)
		}
	}
}
