package engine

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
// bubblewrap's guests, run one that is kept in the state folder. Each supervisor puts its own
// there, so they also always speak its protocol.

func (e *Engine) keptBinary() string { return filepath.Join(e.opts.Paths.StateDir, "bin", "baton") }

// binaryLocked returns the baton that a box's programs are to run: the kept one, or else the installed one.
func (e *Engine) binaryLocked(b *box) string {
	err := keepProgram(e.opts.Executable, e.keptBinary())
	if err == nil {
		return e.keptBinary()
	}
	if !b.toldOfBinary {
		b.toldOfBinary = true
		e.logLocked(b, control.EventFailure, "", "cannot keep a copy of baton, so restart the agents' panes after an upgrade: "+err.Error())
	}
	if installed, err := filepath.EvalSymlinks(e.opts.Executable); err == nil {
		return installed
	}
	return e.opts.Executable
}

// renewBinary is for the programs of an earlier supervisor, which run the binary that it kept.
func (e *Engine) renewBinary() {
	if _, err := os.Stat(e.keptBinary()); err != nil {
		return
	}
	if err := keepProgram(e.opts.Executable, e.keptBinary()); err != nil {
		e.opts.Log.Error("running agents go on with the last supervisor's binary", "error", err)
	}
}

// keepProgram makes kept the same program as source, in one step.
func keepProgram(source, kept string) error {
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
	draft := kept + ".new"
	_ = os.Remove(draft) // It may be a link to an installed binary, which must not be written to.
	defer os.Remove(draft)
	// A hard link takes no room, but cannot be made to another file system, or to a file of another user's.
	if unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, draft, unix.AT_SYMLINK_FOLLOW) != nil {
		if err := copyProgram(source, draft, time.Unix(want.Ctim.Unix())); err != nil {
			return err
		}
	}
	if err := unix.Access(draft, unix.X_OK); err != nil {
		return fmt.Errorf("no program can be run from %s: %w", filepath.Dir(kept), err)
	}
	return os.Rename(draft, kept)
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
