package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
)

// An upgrade may delete the installed binary while agents run. So their hooks and MCP servers, and
// guests, run one that is kept in the state folder. Each supervisor puts its own there, so they
// also always speak its protocol.

func (h *Host) keptBinary() string { return filepath.Join(h.paths.StateDir, "bin", "baton") }

// binary returns the baton that the sandbox's programs are to run: the kept one, or else the installed one.
func (l *Launcher) binary() string {
	err := l.host.keepBinary()
	if err == nil {
		return l.host.keptBinary()
	}
	if !l.toldOfBinary.Swap(true) {
		l.journal.Logf(control.EventFailure, "", "cannot keep a copy of baton, so restart the agents' panes after an upgrade: %v", err)
	}
	if installed, err := filepath.EvalSymlinks(l.host.executable); err == nil {
		return installed
	}
	return l.host.executable
}

// renewBinary replaces the kept binary, if there is one, since an earlier supervisor's programs go on running it.
func (h *Host) renewBinary() error {
	if _, err := os.Stat(h.keptBinary()); err == nil {
		return h.keepBinary()
	}
	return nil
}

// keepBinary makes the kept binary the same program as the installed one, in one step.
func (h *Host) keepBinary() error {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	source, kept := h.executable, h.keptBinary()
	var want, have unix.Stat_t
	if err := unix.Stat(source, &want); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if unix.Stat(kept, &have) == nil {
		isLink := have.Dev == want.Dev && have.Ino == want.Ino
		// A copy is dated with its source's ctime, which no installer can set. A power cut may leave it short.
		isCopy := have.Mtim == want.Ctim && have.Size == want.Size
		if isLink || isCopy {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	next := kept + ".new"
	_ = os.Remove(next) // It may be a link to an installed binary, which must not be written to.
	defer os.Remove(next)
	// A hard link takes no room, but cannot be made to another file system, or to a file of another user's.
	if unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, next, unix.AT_SYMLINK_FOLLOW) != nil {
		if err := copyProgram(source, next, time.Unix(want.Ctim.Unix())); err != nil {
			return err
		}
	}
	if err := unix.Access(next, unix.X_OK); err != nil {
		return fmt.Errorf("no program can be run from %s: %w", filepath.Dir(kept), err)
	}
	return os.Rename(next, kept)
}

func copyProgram(from, to string, date time.Time) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close(), os.Chtimes(to, date, date))
}
