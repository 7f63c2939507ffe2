package mountns

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// powers are for mounting, for entering a sandbox, and for an overlay, which works in its layers with the rights of whoever mounted it.
var powers = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_DAC_OVERRIDE}

// Start starts a command in a mount namespace of its own, with the power to mount.
// Root needs no user namespace for that, and so keeps its rights to others' files.
// command may be called twice, and must set SysProcAttr.
func Start(command func() *exec.Cmd) (*exec.Cmd, error) {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		cmd := command()
		cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWNS
		if err := cmd.Start(); !errors.Is(err, unix.EPERM) {
			return cmd, err
		}
	}
	cmd := command()
	attr := cmd.SysProcAttr
	attr.Cloneflags, attr.AmbientCaps = unix.CLONE_NEWUSER|unix.CLONE_NEWNS, powers
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	err := cmd.Start()
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		if errno == unix.ENOSPC {
			return nil, errors.New("this host allows no more user namespaces")
		}
		return nil, fmt.Errorf("this host refuses a user namespace: %w", errno)
	}
	return cmd, err
}

// WithoutPower calls spawn on a thread whose children cannot inherit the power to mount. Capabilities belong to
// a thread, so that one is never used again. It ends with the call, unless stay is set for a child that would end with it.
func WithoutPower(spawn func() error, stay bool) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := dropPower()
		if err == nil {
			err = spawn()
		}
		done <- err
		if stay {
			select {}
		}
	}()
	return <-done
}

func dropPower() error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	if err == nil {
		for _, power := range powers {
			sets[0].Inheritable &^= 1 << power // That lowers the ambient one too.
		}
		err = unix.Capset(&header, &sets[0])
	}
	if err == nil && os.Geteuid() == 0 { // Root gets all of its bounding set back at exec.
		err = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_ADMIN, 0, 0, 0)
	}
	if err != nil {
		return fmt.Errorf("drop the power to mount: %w", err)
	}
	return nil
}
