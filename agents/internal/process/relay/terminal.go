package relay

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/sandbox"
)

// A terminal is the relay's own, when the program is to have one too.
type terminal struct{ fd int }

// inBackground reports whether reading the terminal would stop this process.
func inBackground(fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && int32(foreground) != int32(syscall.Getpgrp())
}

func findTerminal() *terminal {
	if term.IsTerminal(0) && term.IsTerminal(1) && term.IsTerminal(2) && !inBackground(0) {
		return &terminal{fd: 0}
	}
	return nil
}

// takeOver gives cmd its input. A terminal becomes raw, since the program's own does the editing.
func (t *terminal) takeOver(cmd *sandbox.Command) (restore func()) {
	if !inBackground(0) {
		cmd.Stdin = os.Stdin
	}
	if t == nil {
		return func() {}
	}
	cmd.PTY = new(t.size())
	before, err := term.MakeRaw(t.fd)
	return sync.OnceFunc(func() {
		if err == nil {
			_ = term.Restore(t.fd, before)
		}
	})
}

func (t *terminal) size() sandbox.Size {
	if cols, rows, err := term.GetSize(t.fd); err == nil && cols > 0 && rows > 0 {
		return sandbox.Size{Cols: cols, Rows: rows}
	}
	return sandbox.Size{Cols: 80, Rows: 24}
}
