package mountns

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/layout"
)

// A Draft is a draft's mounts in this process's namespace. It is not safe for concurrent use.
type Draft struct {
	// dir is open, since the mounts may hide its path.
	dir    *os.File
	spared []string
	// mounted is by path.
	mounted map[string]mounted
	// covered are the host's own folders that mounts lie on, opened before that and oldest first. Nothing else leads to them.
	covered []*os.File
}

type mounted struct {
	layout.Mount
	id uint64
	// work is an overlay's scratch folder.
	work string
}

// InDraft reports whether this process sees the draft that has the folder dir already.
func InDraft(dir string) bool {
	_, top, err := layout.Read(dir)
	return err == nil && sameFile(top.Host, top.At)
}

// ShowDraft mounts the draft that has the folder dir over its workspace, in a process that [Start] started.
// The spared folders stay as they are, even if they lie in the workspace.
func ShowDraft(dir string, spared ...string) (*Draft, error) {
	opened, err := os.OpenFile(dir, unix.O_PATH, 0)
	if err != nil {
		return nil, fmt.Errorf("mount the draft: %w", err)
	}
	d := &Draft{dir: opened, mounted: map[string]mounted{}}
	for _, folder := range spared {
		d.spared = append(d.spared, hostfs.RealPath(folder))
	}
	_, top, err := layout.Read(dir)
	switch {
	case err != nil:
	case showsSomeDraft(top.At):
		err = fmt.Errorf("%s is another agent's draft here: run this from outside that", top.At)
	default:
		// The host's new mounts still arrive here, and none of these reaches the host.
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		opened.Close()
		return nil, fmt.Errorf("mount the draft: %w", err)
	}
	return d, d.Refresh()
}

// Refresh brings the mounts up to date with the draft's last catch-up. Running programs see the result, in a sandbox too.
// Overlays are mounted anew, since one keeps what it has seen of its layers.
func (d *Draft) Refresh() error {
	d.covered = slices.DeleteFunc(d.covered, func(folder *os.File) bool {
		// Deleting or moving a folder takes the mount along, and another folder may be in its place.
		gone := mountID(folder.Name()) == 0 || mountID(folder.Name()) == mountID(filepath.Dir(folder.Name()))
		if gone {
			folder.Close()
		}
		return gone
	})
	wanted, top, err := d.wanted()
	if err != nil {
		return fmt.Errorf("mount the draft: %w", err)
	}
	for at, old := range d.mounted {
		// Whatever holds the workspace has to stay, as programs are in there.
		if !within(top.At, at) && !slices.Contains(wanted, old.Mount) {
			d.unmount(old)
		}
	}
	var failed error
	for _, m := range wanted {
		err := d.mount(m)
		// A program is free to delete an ignored folder's parent, or to put a link there.
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP)
		if err != nil && (m == top || !absent) {
			failed = errors.Join(failed, fmt.Errorf("mount the draft at %s: %w", m.At, err))
		}
	}
	return failed
}

// wanted returns the mounts with each folder's before those in it.
func (d *Draft) wanted() ([]layout.Mount, layout.Mount, error) {
	wanted, top, err := layout.Read(byNumber(d.dir))
	for _, folder := range d.spared {
		if slices.ContainsFunc(wanted, func(m layout.Mount) bool { return within(folder, m.At) && folder != m.At }) {
			wanted = append(wanted, layout.Mount{Kind: layout.Writable, Host: folder, At: folder})
		}
	}
	slices.SortStableFunc(wanted, func(a, b layout.Mount) int { return strings.Compare(a.At, b.At) })
	return wanted, top, err
}

func (d *Draft) mount(m layout.Mount) error {
	source, err := d.openOnHost(m.Host)
	if err != nil {
		return err
	}
	defer source.Close()
	old, replaces := d.mounted[m.At]
	replaces = replaces && old.id == mountID(m.At)
	if replaces && old.Mount == m && m.Kind != layout.Overlay && sameFile(byNumber(source), m.At) {
		return nil
	}
	if slices.Contains(d.spared, m.At) {
		if err := os.MkdirAll(m.At, 0o700); err != nil {
			return err
		}
	}
	if err := d.cover(m.At); err != nil {
		return err
	}

	next := mounted{Mount: m}
	var detached *os.File
	if m.Kind == layout.Overlay {
		detached, next.work, err = d.overlay(source, m.At)
	} else {
		detached, err = bind(source, m.Kind == layout.ReadOnly)
	}
	if err != nil {
		return err
	}
	defer detached.Close()
	// A sandbox that a program is in has copies of these mounts, which follow only a shared one.
	if err := unix.MountSetattr(int(detached.Fd()), "", unix.AT_EMPTY_PATH, &unix.MountAttr{Propagation: unix.MS_SHARED}); err != nil {
		return err
	}
	// Going beneath the old mount, which Linux allows since 6.5, leaves no moment in which the folder is empty.
	replaces = replaces && m.Kind != layout.Top
	beneath := replaces && attach(detached, m.At, moveBeneath) == nil
	if replaces {
		d.unmount(old)
	}
	if !beneath {
		if err := attach(detached, m.At, 0); err != nil {
			return err
		}
	}
	next.id = mountID(m.At)
	d.mounted[m.At] = next
	return nil
}

// unmount leaves an overlay's scratch folder for as long as a program may still be in it.
func (d *Draft) unmount(m mounted) {
	delete(d.mounted, m.At)
	if m.id != mountID(m.At) {
		return
	}
	if unix.Unmount(m.At, unix.UMOUNT_NOFOLLOW) != nil {
		_ = unix.Unmount(m.At, unix.UMOUNT_NOFOLLOW|unix.MNT_DETACH) // That fails only if it has just gone.
	} else if m.work != "" {
		_ = hostfs.RemoveTree(m.work) // Or else a later sweep does.
	}
}

// cover keeps a way to the host's folder that a mount is about to hide.
func (d *Draft) cover(at string) error {
	if slices.ContainsFunc(d.covered, func(folder *os.File) bool { return within(at, folder.Name()) }) {
		return nil
	}
	folder, err := openPath(unix.AT_FDCWD, at)
	if err == nil {
		d.covered = append(d.covered, folder)
	}
	return err
}

// openOnHost opens what the host has at a path, whatever is mounted there.
func (d *Draft) openOnHost(path string) (*os.File, error) {
	for _, folder := range d.covered {
		if path == folder.Name() {
			return os.OpenFile(byNumber(folder), unix.O_PATH, 0)
		}
		if rel, inside := hostfs.Under(folder.Name(), path); inside {
			return openPath(int(folder.Fd()), rel)
		}
	}
	return openPath(unix.AT_FDCWD, path)
}

// overlay returns a new mount of upper over the host's folder at a path, and its scratch folder.
func (d *Draft) overlay(upper *os.File, at string) (_ *os.File, work string, err error) {
	own := layout.WorkDir(byNumber(d.dir))
	empty := filepath.Join(own, "empty")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return nil, "", err
	}
	if work, err = os.MkdirTemp(own, ""); err != nil {
		return nil, "", err
	}
	lower, err := d.openOnHost(at + "/")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) { // The checkout has lost the folder.
		lower, err = os.Open(empty)
	}
	if err != nil {
		return nil, "", err
	}
	defer lower.Close()
	scratch, err := os.Open(work)
	if err != nil {
		return nil, "", err
	}
	defer scratch.Close()
	detached, err := newOverlay(lower, upper, scratch)
	for _, made := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		_ = os.Chmod(filepath.Join(work, made), 0o700) // The kernel gives them no permissions, which would stop the user's rm -r.
	}
	return detached, work, err
}
