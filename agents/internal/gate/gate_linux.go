package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A Gate is the workspace's mounts in one namespace.
type Gate struct {
	root, spared string
	// namespace is nil for this process's own.
	namespace *os.File
	// mounts are those that were writable.
	mounts []mount
	// before is the processes that were there when it last opened.
	before []int
}

type mount struct {
	*procfs.MountInfo
	handle *os.File
}

// Mount makes a closed gate on root, in a process that [Start] started. The folder
// spared stays writable even if it lies in root.
func Mount(root, spared string) (*Gate, error) {
	g := &Gate{root: root, spared: spared}
	// The host's new mounts still arrive here, and none of these reaches the host.
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	if err == nil {
		err = g.bind()
	}
	if err == nil {
		err = g.set(unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	if err != nil {
		return nil, fmt.Errorf("mount the workspace read-only: %w", err)
	}
	return g, nil
}

func (g *Gate) bind() (err error) {
	if g.root, err = filepath.EvalSymlinks(g.root); err != nil {
		return err
	}
	if err := unix.Mount(g.root, g.root, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	spared, _ := filepath.EvalSymlinks(g.spared)
	if within(spared, g.root) {
		if err := unix.Mount(spared, spared, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	all, err := procfs.GetMounts()
	if err != nil {
		return err
	}
	g.mounts = nil
	for _, info := range all {
		point := unescape(info.MountPoint)
		if !within(point, g.root) || point == spared || !writable(info) || mountID(point) != info.MountID {
			continue
		}
		handle, err := os.OpenFile(point, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		g.mounts = append(g.mounts, mount{info, handle})
	}
	if len(g.mounts) == 0 {
		return unix.EROFS
	}
	return nil
}

func (g *Gate) set(attr unix.MountAttr) error {
	if g.namespace != nil {
		return g.setInside(attr)
	}
	// Deleting or moving the workspace's folder takes the mount with it.
	if id := mountID(g.root); id != 0 && !slices.ContainsFunc(g.mounts, func(m mount) bool { return m.MountID == id }) {
		old := g.mounts
		if err := g.bind(); err != nil {
			g.mounts = old
			return err
		}
		g.mounts = append(g.mounts, old...)
	}
	var failed error
	for _, m := range g.mounts {
		err := unix.MountSetattr(int(m.handle.Fd()), "", unix.AT_EMPTY_PATH, &attr)
		if gone := errors.Is(err, unix.EINVAL) && mountID(unescape(m.MountPoint)) != m.MountID; err != nil && !gone {
			failed = err
		}
	}
	return failed
}

// Open lets the tree write.
func (g *Gate) Open(tree func() []int) error {
	g.before = tree()
	return g.set(unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// Close returns nil once none of tree can write. Otherwise it names those that
// stand in the way, or if it finds none, those that may.
func (g *Gate) Close(tree func() []int) ([]Writer, error) {
	err := g.set(unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	own := g.ownNamespace()
	var writers, suspects []Writer
	for _, pid := range tree() {
		process, gone := procfs.NewProc(pid)
		theirs, hidden := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid))
		switch {
		case gone != nil:
		case hidden == nil && theirs != own && g.hasWritableCopy(process):
			writers = append(writers, g.writer(process, ""))
		case err == nil:
		case errors.Is(hidden, fs.ErrPermission):
			suspects = append(suspects, g.writer(process, SomeFile))
		default:
			if path, sure := g.openForWriting(process); sure {
				writers = append(writers, g.writer(process, path))
			} else if path != "" {
				suspects = append(suspects, g.writer(process, path))
			}
		}
	}
	if len(writers) == 0 {
		return suspects, err
	}
	return writers, unix.EBUSY
}

func (g *Gate) writer(process procfs.Proc, path string) Writer {
	stat, _ := process.Stat()
	own := stat.PGRP == stat.TPGID && (stat.PID == stat.PGRP || slices.Contains(g.before, stat.PID))
	return Writer{PID: process.PID, Command: stat.Comm, Path: path, Own: own}
}

func (g *Gate) hasWritableCopy(process procfs.Proc) bool {
	all, _ := process.MountInfo()
	topmost := map[string]*procfs.MountInfo{}
	for _, info := range all {
		topmost[info.MountPoint] = info
	}
	for point, info := range topmost {
		for _, m := range g.mounts {
			if writable(info) && info.MajorMinorVer == m.MajorMinorVer && within(info.Root, m.Root) && unescape(point) != g.spared {
				return true
			}
		}
	}
	return false
}

func (g *Gate) openForWriting(process procfs.Proc) (path string, sure bool) {
	infos, _ := process.FileDescriptorsInfo()
	for _, info := range infos {
		flags, _ := strconv.ParseInt(info.Flags, 8, 64)
		ours := slices.ContainsFunc(g.mounts, func(m mount) bool { return strconv.Itoa(m.MountID) == info.MntID })
		link := fmt.Sprintf("/proc/%d/fd/%s", process.PID, info.FD)
		if !ours || flags&unix.O_ACCMODE == unix.O_RDONLY {
			continue
		}
		if file, err := os.Stat(link); err == nil && file.Mode().IsRegular() {
			path, _ := os.Readlink(link)
			return strings.TrimPrefix(path, g.root+"/"), true
		}
	}
	// A shared mapping keeps its file open after the descriptor is closed.
	mappings, _ := process.ProcMaps()
	for _, mapping := range mappings {
		if mapping.Perms.Shared && !sure && within(mapping.Pathname, g.root) {
			path, sure = strings.TrimPrefix(mapping.Pathname, g.root+"/"), mapping.Perms.Write
		}
	}
	return path, sure
}

// mountID is zero for a path that is not there.
func mountID(path string) int {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_NO_AUTOMOUNT, unix.STATX_MNT_ID, &stat) != nil {
		return 0
	}
	return int(stat.Mnt_id)
}

func writable(info *procfs.MountInfo) bool {
	_, rw := info.Options["rw"]
	return rw
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
