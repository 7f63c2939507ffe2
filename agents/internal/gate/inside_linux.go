package gate

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Inside makes a gate of a read-only mount in the sandbox that a process is in. A sandbox
// only copies the mounts around it, so a gate outside would not bind it. The caller, whom
// [Start] started, stays out of the sandbox's reach and enters only to switch the mount.
func Inside(pid int, root string) (*Gate, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	all, err := process.MountInfo()
	if err != nil {
		return nil, err
	}
	g := &Gate{root: root}
	if g.namespace, err = os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid)); err != nil {
		return nil, err
	}
	for _, info := range all {
		point := unescape(info.MountPoint)
		through := fmt.Sprintf("/proc/%d/root%s", pid, point)
		if !within(point, root) || mountID(through) != info.MountID {
			continue
		}
		handle, err := os.OpenFile(through, unix.O_PATH, 0)
		if err != nil {
			return nil, err
		}
		g.mounts = append(g.mounts, mount{info, handle})
	}
	if len(g.mounts) == 0 {
		return nil, fmt.Errorf("nothing is mounted at %s", root)
	}
	return g, nil
}

// setInside works on a thread that ends with the call, since it cannot come back.
func (g *Gate) setInside(attr unix.MountAttr) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Setns(int(g.namespace.Fd()), unix.CLONE_NEWNS)
		}
		if err != nil {
			done <- fmt.Errorf("enter the sandbox: %w", err)
			return
		}
		for _, m := range g.mounts {
			failed := unix.MountSetattr(int(m.handle.Fd()), "", unix.AT_EMPTY_PATH, &attr)
			// One below the top may be read-only on the host too.
			if stays := errors.Is(failed, unix.EPERM) && attr.Attr_clr != 0 && unescape(m.MountPoint) != g.root; failed != nil && !stays {
				err = failed
			}
		}
		done <- err
	}()
	return <-done
}

// ownNamespace names the mount namespace that the gate is in, as /proc does.
func (g *Gate) ownNamespace() string {
	link := "/proc/self/ns/mnt"
	if g.namespace != nil {
		link = fmt.Sprint("/proc/self/fd/", g.namespace.Fd())
	}
	name, _ := os.Readlink(link)
	return name
}
