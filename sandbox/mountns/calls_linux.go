package mountns

import (
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/layout"
)

// openPath follows no link, since a program in a sandbox could point one anywhere on the host.
func openPath(dir int, name string) (*os.File, error) {
	fd, err := unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// byNumber names an open file by a path that is short, and has nothing that a mount option would have to escape.
func byNumber(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// bind returns a mount of source and all in it, which is attached nowhere yet.
func bind(source *os.File, readOnly bool) (*os.File, error) {
	fd, err := unix.OpenTree(int(source.Fd()), "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if readOnly {
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	if err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "bind"), nil
}

// newOverlay returns an overlay that is attached nowhere yet.
func newOverlay(lower, upper, work *os.File) (*os.File, error) {
	config, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("no overlay can be made: %w", err)
	}
	defer unix.Close(config)
	for _, option := range [][2]string{
		{"lowerdir", byNumber(lower)}, {"upperdir", byNumber(upper)}, {"workdir", byNumber(work)}, {"userxattr"},
		// With these off, the upper folder has only whole files, whiteouts and opaque folders. So the lower one may
		// change between mounts, and several mounts can share the upper one.
		{"index", "off"}, {"metacopy", "off"},
		// Or else the end of each command would wait until all that anybody has written to that disk is stored.
		{"volatile"},
	} {
		if option[1] == "" {
			err = unix.FsconfigSetFlag(config, option[0])
		} else {
			err = unix.FsconfigSetString(config, option[0], option[1])
		}
		if err != nil {
			return nil, fmt.Errorf("an overlay refuses its %s: %w", option[0], err)
		}
	}
	fd := -1
	if err = unix.FsconfigCreate(config); err == nil {
		fd, err = unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	}
	if err != nil {
		return nil, fmt.Errorf("no overlay can be made of it, as when something is mounted inside: %w", err)
	}
	return os.NewFile(uintptr(fd), "overlay"), nil
}

// moveBeneath is MOVE_MOUNT_BENEATH, which package unix lacks.
const moveBeneath = 0x200

func attach(detached *os.File, at string, flags int) error {
	target, err := openPath(unix.AT_FDCWD, at)
	if err != nil {
		return err
	}
	defer target.Close()
	return unix.MoveMount(int(detached.Fd()), "", int(target.Fd()), "", flags|unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// mountID returns the id of the mount that a path is on, or zero if the path is not there.
func mountID(at string) uint64 {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, at, unix.AT_NO_AUTOMOUNT|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_MNT_ID, &stat) != nil {
		return 0
	}
	return stat.Mnt_id
}

func sameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// showsSomeDraft reports whether a draft's tree is mounted at a path.
func showsSomeDraft(at string) bool {
	id := mountID(at)
	if id == mountID(path.Dir(at)) {
		return false
	}
	table, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(table)) {
		// The fields are the id, the parent's, the device, the source in its file system, the path, the options, and the propagation.
		if fields := strings.Fields(line); fields[0] == fmt.Sprint(id) {
			return path.Base(fields[3]) == layout.Tree && path.Base(fields[4]) != layout.Tree
		}
	}
	return false
}
