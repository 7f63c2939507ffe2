package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// createUnnamed makes a file that a crash leaves no trace of, until link names it. It
// returns nil where the file system cannot.
func createUnnamed(dir *os.Root, perm fs.FileMode) (file *os.File, link func(name string) error) {
	parent, err := dir.Open(".")
	if err != nil {
		return nil, nil
	}
	defer parent.Close()
	fd, err := unix.Openat(int(parent.Fd()), ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(perm))
	if err != nil {
		return nil, nil
	}
	byNumber := "/proc/self/fd/" + strconv.Itoa(fd)
	if unix.Access(byNumber, unix.F_OK) != nil {
		unix.Close(fd)
		return nil, nil
	}
	return os.NewFile(uintptr(fd), "staging"), func(name string) error {
		parent, err := dir.Open(".")
		if err != nil {
			return err
		}
		defer parent.Close()
		return unix.Linkat(unix.AT_FDCWD, byNumber, int(parent.Fd()), name, unix.AT_SYMLINK_FOLLOW)
	}
}

// SyncAll puts all the files under dir on the disk. A sync for each would take far longer.
func SyncAll(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}

func renameWithin(dir int, from, to string, exchange bool) error {
	if exchange {
		return unix.Renameat2(dir, from, dir, to, unix.RENAME_EXCHANGE)
	}
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}

// BootID differs after each start of the machine.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// hasWriter reports whether any process has a file open for writing: the kernel then refuses a lease on it.
func hasWriter(file *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC: // These refuse for other reasons too.
		return false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
