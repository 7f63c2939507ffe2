package pane

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
)

// Saved is a pane's screen and history, on their way to the next supervisor.
type Saved struct {
	Size   control.Size
	Output []byte
	// Lost means that a crash took the screen, and that the program has not been made to redraw it yet.
	Lost bool
}

// Freeze stops reading, so that what the program prints from now on waits in its PTY.
func (p *Pane) Freeze() Saved {
	_, _ = p.StopRecording() // Nobody is left to tell.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.disconnectLocked()
	p.frozen = true
	saved := Saved{Output: append(p.term.RepaintHistory(), p.term.Repaint()...), Lost: !p.thawed && !p.connected}
	saved.Size.Cols, saved.Size.Rows = p.term.Size()
	return saved
}

// Thaw returns a pane that shows what was saved.
func Thaw(saved Saved, historyLines int) *Pane {
	p := New(saved.Size, historyLines)
	_, _ = p.term.Write(saved.Output)
	p.term.TakeReplies()
	p.thawed = !saved.Lost
	p.mu.Lock()
	defer p.mu.Unlock()
	p.compressLaterLocked()
	return p
}

// Typing reports whether input has been accepted, and has yet to reach the program.
func (p *Pane) Typing() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.terminal != nil && p.terminal.writing
}

// adoptLocked restores the modes and makes the program redraw, which most do only
// when their size changes.
func (p *Pane) adoptLocked(modes string) {
	t := p.terminal
	t.master.control(func(fd uintptr) {
		if size, err := unix.IoctlGetWinsize(int(fd), unix.TIOCGWINSZ); err == nil && size.Col > 0 && p.sizer == nil {
			p.term.Resize(int(size.Col), int(size.Row))
		}
	})
	if p.thawed {
		return
	}
	p.term.Note("[the supervisor restarted; earlier output is not kept]")
	_, _ = p.term.Write([]byte(modes))
	cols, rows := p.term.Size()
	t.setSize(cols-1, rows)
	time.AfterFunc(redrawDelay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		t.setSize(p.term.Size())
	})
}
