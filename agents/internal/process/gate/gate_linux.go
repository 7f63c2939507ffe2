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

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/sandbox/mountns"
)

// A Gate is the mounts of the workspace and its git folders, in one namespace.
type Gate struct {
	// workspace is the path that it was given, and root is where that led at the last look.
	workspace, root string
	spared          string
	// folders are root and the git folders.
	folders []string
	// namespace is nil for this process's own.
	namespace *os.File
	// mounts are the ones that the gate switches, and binds has the ids of the bind mounts that it made.
	mounts []mount
	binds  []int
	// late means that a folder was covered while programs were running. uncovered is why a folder could not be.
	late      bool
	uncovered error
	// before is the processes that were there when it last opened.
	before []int
}

type mount struct {
	mountInfo
	handle *os.File
}

// Mount makes a closed gate on root, in a process that [mountns.Start] started. The folder
// spared stays writable even if it lies in root.
func Mount(root, spared string) (*Gate, error) {
	g := &Gate{workspace: root, spared: spared}
	// The host's new mounts still arrive here, and none of these reaches the host.
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	if err == nil {
		err = g.cover()
	}
	if err == nil && len(g.mounts) == 0 {
		err = unix.EROFS
	}
	if err == nil {
		err = g.setOwn(unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	if err != nil {
		return nil, fmt.Errorf("mount the workspace read-only: %w", err)
	}
	return g, nil
}

// cover binds each folder that is not on one of the gate's mounts. Deleting or moving a
// folder, or one above it, takes the mount along, and another folder may be in its place.
func (g *Gate) cover() error {
	root, err := filepath.EvalSymlinks(g.workspace)
	if err != nil {
		return err
	}
	// A bare repository may hold its worktrees, and is then bound first.
	g.root, g.folders = root, append(mountns.GitFolders(root), root)
	var failed error
	for _, folder := range g.folders {
		if id := mountID(folder); id == 0 || g.has(id) {
			continue
		}
		if err := g.bind(folder); err != nil {
			failed = fmt.Errorf("%s: %w", folder, err)
		}
	}
	return failed
}

func (g *Gate) has(mountID int) bool {
	return slices.Contains(g.binds, mountID) || slices.ContainsFunc(g.mounts, func(m mount) bool { return m.id == mountID })
}

func (g *Gate) bind(folder string) error {
	if err := unix.Mount(folder, folder, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	spared, _ := filepath.EvalSymlinks(g.spared)
	if within(spared, folder) {
		if err := unix.Mount(spared, spared, "", unix.MS_BIND, ""); err != nil {
			return err
		}
	}
	all, err := mountsOf("self")
	if err != nil {
		return err
	}
	err = g.hold(all, "", func(info mountInfo) bool {
		return within(info.point, folder) && info.point != spared && info.writable
	})
	if err == nil {
		g.binds = append(g.binds, mountID(folder))
	}
	return err
}

// hold adds the wanted mounts that no other hides. Their namespace's / is found at prefix.
func (g *Gate) hold(all []mountInfo, prefix string, wanted func(info mountInfo) bool) error {
	for _, info := range all {
		if !wanted(info) || mountID(prefix+info.point) != info.id {
			continue
		}
		handle, err := os.OpenFile(prefix+info.point, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		g.mounts = append(g.mounts, mount{info, handle})
	}
	return nil
}

func (g *Gate) set(attr unix.MountAttr) error {
	if g.namespace != nil {
		return g.setInside(attr)
	}
	bound := len(g.binds)
	g.uncovered = g.cover()
	g.late = g.late || len(g.binds) > bound
	return g.setOwn(attr)
}

func (g *Gate) setOwn(attr unix.MountAttr) (failed error) {
	for _, m := range g.mounts {
		err := unix.MountSetattr(int(m.handle.Fd()), "", unix.AT_EMPTY_PATH, &attr)
		gone := errors.Is(err, unix.EINVAL) && mountID(m.point) != m.id
		if err != nil && !gone {
			failed = err
		}
	}
	return failed
}

// Gap says how the processes of tree could write although the gate is closed. It is empty if they cannot.
func (g *Gate) Gap(tree func() []int) string {
	// Where there is no folder, there is nothing to write to.
	if g.uncovered != nil && mountID(g.workspace) != 0 {
		return "its gate could not be mounted on " + g.uncovered.Error()
	}
	if !g.late {
		return ""
	}
	// A new mount does not come between a process and the folder that it is in already.
	for _, pid := range tree() {
		link := fmt.Sprintf("/proc/%d/cwd", pid)
		dir, _ := os.Readlink(link)
		namespace, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid))
		if namespace == g.ownNamespace() && withinAny(dir, g.folders) && !g.has(mountID(link)) && unix.Access(link, unix.W_OK) == nil {
			return fmt.Sprintf("process %d went into the new %s before its gate was mounted there", pid, dir)
		}
	}
	return ""
}

// Open lets the tree write.
func (g *Gate) Open(tree func() []int) error {
	g.before = tree()
	return g.set(unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
}

// Close makes the workspace read-only, and returns nil once no process of tree can write. Otherwise it
// returns the writers that stand in the way, or if it finds none, the processes that may be writers.
func (g *Gate) Close(tree func() []int) ([]Writer, error) {
	err := g.set(unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	own := g.ownNamespace()
	var writers, suspects []Writer
	for _, pid := range tree() {
		theirs, hidden := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid))
		switch {
		case hidden == nil && theirs != own && g.hasWritableCopy(pid):
			writers = append(writers, g.writer(pid, ""))
		case err == nil:
		case errors.Is(hidden, fs.ErrPermission):
			suspects = append(suspects, g.writer(pid, SomeFile))
		default:
			if path, sure := g.openForWriting(pid); sure {
				writers = append(writers, g.writer(pid, path))
			} else if path != "" {
				suspects = append(suspects, g.writer(pid, path))
			}
		}
	}
	if len(writers) == 0 {
		return suspects, err
	}
	return writers, unix.EBUSY
}

func (g *Gate) writer(pid int, path string) Writer {
	stat := proc.StatOf(pid)
	own := stat.Group == stat.Foreground && (stat.PID == stat.Group || slices.Contains(g.before, stat.PID))
	return Writer{PID: pid, Command: stat.Name, Path: path, Own: own}
}

func (g *Gate) hasWritableCopy(pid int) bool {
	all, _ := mountsOf(strconv.Itoa(pid))
	topmost := map[string]mountInfo{}
	for _, info := range all {
		topmost[info.point] = info
	}
	for point, info := range topmost {
		for _, m := range g.mounts {
			if info.writable && info.device == m.device && within(info.source, m.source) && point != g.spared {
				return true
			}
		}
	}
	return false
}

func (g *Gate) openForWriting(pid int) (path string, sure bool) {
	for _, fd := range proc.Numbered(pid, "fdinfo") {
		info := proc.Look(pid, "fdinfo/"+strconv.Itoa(fd))
		field := func(name string) string { return strings.Join(proc.Field(info, name), "") }
		flags, _ := strconv.ParseInt(field("flags"), 8, 64)
		on, _ := strconv.Atoi(field("mnt_id"))
		if flags&unix.O_ACCMODE == unix.O_RDONLY || !slices.ContainsFunc(g.mounts, func(m mount) bool { return m.id == on }) {
			continue
		}
		link := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
		if file, err := os.Stat(link); err == nil && file.Mode().IsRegular() {
			path, _ := os.Readlink(link)
			return strings.TrimPrefix(path, g.root+"/"), true
		}
	}
	// A shared mapping keeps its file open after the descriptor is closed.
	for line := range strings.Lines(proc.Look(pid, "maps")) {
		if mapped, writable := sharedMapping(line); mapped != "" && !sure && withinAny(mapped, g.folders) {
			path, sure = strings.TrimPrefix(mapped, g.root+"/"), writable
		}
	}
	return path, sure
}

// mountID returns the id of the mount that a path is on, or zero if the path is not there.
func mountID(path string) int {
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_NO_AUTOMOUNT, unix.STATX_MNT_ID, &stat) != nil {
		return 0
	}
	return int(stat.Mnt_id)
}
