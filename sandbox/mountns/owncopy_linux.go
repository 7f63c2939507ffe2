package mountns

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// ShowAsOwn mounts a read-only copy that is the user's own over each file, in a process that [Start] started.
// The paths have no links in them. The copies are in memory, and go with the namespace.
func ShowAsOwn(files []string) (failed error) {
	if len(files) == 0 {
		return nil
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	for _, file := range files {
		var stat unix.Stat_t
		// A draft may hide the file, and a keeper above this one may have copied it.
		if unix.Stat(file, &stat) != nil || int(stat.Uid) == os.Geteuid() {
			continue
		}
		if err := showAsOwn(file); err != nil {
			failed = errors.Join(failed, fmt.Errorf("mount a copy of %s: %w", file, err))
		}
	}
	return failed
}

func showAsOwn(file string) error {
	text, err := os.ReadFile(file)
	if errors.Is(err, os.ErrPermission) { // It is closed to the user outside too.
		return nil
	} else if err != nil {
		return err
	}
	copied, err := detachedFile(file, text)
	if err != nil {
		return err
	}
	defer copied.Close()
	return attach(copied, file, 0)
}

// detachedFile returns a read-only mount of a file with this text, which is attached nowhere yet. Before Linux 6.15
// a file can be bound only from a mount that is attached, so a tmpfs covers the folder of path for a moment.
func detachedFile(path string, text []byte) (_ *os.File, err error) {
	folder := filepath.Dir(path)
	if folder == "/" { // No path would lead into a mount there.
		folder = "/dev"
	}
	if err := unix.Mount("baton", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, unix.Unmount(folder, unix.MNT_DETACH)) }()
	path = filepath.Join(folder, filepath.Base(path))
	if err := os.WriteFile(path, text, 0o444); err != nil {
		return nil, err
	}
	source, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	return bind(source, true)
}
