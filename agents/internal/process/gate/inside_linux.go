package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// Inside makes a gate of a read-only mount in the sandbox that a process is in. A sandbox
// only copies the mounts around it, so a gate outside would not bind it. The caller, whom
// [mountns.Start] started, stays out of the sandbox's reach and enters only to switch the mount.
//
// gitFolders join the gate as far as the sandbox can write to them.
func Inside(pid int, root string, gitFolders []string) (_ *Gate, err error) {
	g := &Gate{root: root, folders: []string{root}}
	if g.namespace, err = os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid)); err != nil {
		return nil, err
	}
	if len(gitFolders) > 0 {
		if err := g.enter(func() error { return g.bindInside(gitFolders) }); err != nil {
			return nil, err
		}
	}
	all, err := mountsOf(strconv.Itoa(pid))
	if err != nil {
		return nil, err
	}
	err = g.hold(all, fmt.Sprintf("/proc/%d/root", pid), func(info mountInfo) bool {
		return within(info.point, root) || (withinAny(info.point, g.folders) && info.writable)
	})
	switch {
	case err != nil:
		return nil, err
	case len(g.mounts) == 0:
		return nil, fmt.Errorf("nothing is mounted at %s", root)
	case len(g.folders) > 1:
		return g, g.setInside(unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return g, nil
}

// bindInside binds each folder over itself. It runs in the sandbox, so that no path can lead to more than the sandbox sees already.
func (g *Gate) bindInside(folders []string) error {
	for _, folder := range folders {
		folder, unseen := filepath.EvalSymlinks(folder)
		if unseen != nil || within(folder, g.root) || within(g.root, folder) {
			continue
		}
		if err := unix.Mount(folder, folder, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return fmt.Errorf("mount %s: %w", folder, err)
		}
		g.folders = append(g.folders, folder)
	}
	return nil
}

func (g *Gate) setInside(attr unix.MountAttr) error {
	return g.enter(func() (err error) {
		for _, m := range g.mounts {
			failed := unix.MountSetattr(int(m.handle.Fd()), "", unix.AT_EMPTY_PATH, &attr)
			// One below the top may be read-only on the host too.
			stays := errors.Is(failed, unix.EPERM) && attr.Attr_clr != 0 && m.point != g.root
			if failed != nil && !stays {
				err = failed
			}
		}
		return err
	})
}

// enter does work in the sandbox, on a thread that ends with the call, since it cannot come back.
func (g *Gate) enter(work func() error) error {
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
		done <- work()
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
