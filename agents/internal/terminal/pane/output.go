package pane

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// readSlice is how long a flood may keep keys and other panes waiting. Yielding after
// every read would wake another thread for each 4 KB.
const readSlice = 500 * time.Microsecond

// buffers are borrowed for one read, so that an idle pane holds none.
var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (p *Pane) read(t *terminal) {
	_ = t.raw.Read(func(fd uintptr) (finished bool) {
		for yielded := time.Now(); ; {
			p.mu.Lock()
			n, err := p.readLocked(t, fd)
			p.mu.Unlock()
			if n <= 0 {
				return !errors.Is(err, syscall.EAGAIN)
			}
			if time.Since(yielded) > readSlice {
				runtime.Gosched()
				yielded = time.Now()
			}
		}
	})
}

func (p *Pane) readLocked(t *terminal, fd uintptr) (int, error) {
	if p.terminal != t {
		return 0, os.ErrClosed
	}
	buffer, _ := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n <= 0 {
		return 0, err
	}
	_, _ = p.term.Write(buffer[:n])
	if t.reactedAt.IsZero() {
		t.reactedAt = time.Now()
	}
	p.recording.output(buffer[:n])
	p.passOnLocked()
	p.compressLaterLocked()
	if replies := p.term.TakeReplies(); len(replies) > 0 {
		p.writeLocked(replies, nil)
	}
	if title := p.term.Title(); title != t.title && t.onTitle != nil {
		t.title = title
		go t.onTitle()
	}
	modes := p.term.Modes()
	modes.HideCursor, modes.Synchronized = false, false // These change with every redraw.
	if modes != t.remembered {
		if modes.AltScreen != t.remembered.AltScreen {
			p.halfLine = halfLine{}
		}
		t.remembered = modes
		t.remember(modes.Sequence())
	}
	if now := time.Now(); now.Sub(t.resizedAt) > redrawTime {
		p.outputAt = now
	}
	p.announceLocked()
	return n, nil
}

// passOnLocked gives the viewers what output has asked of the outer terminal.
func (p *Pane) passOnLocked() {
	clipboard, copies := p.term.TakeClipboard()
	bell := p.term.TakeBell()
	for _, v := range p.viewers {
		v.once.Bell = v.once.Bell || bell
		if copies && !v.watching {
			v.once.Clipboard = clipboard
		}
	}
	if p.term.Modes().Synchronized && p.synchronized == nil {
		var timer *time.Timer
		timer = time.AfterFunc(maxSynchronized, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.synchronized == timer {
				p.synchronized = nil
				p.term.EndSynchronized()
				p.announceLocked()
			}
		})
		p.synchronized = timer
	} else if !p.term.Modes().Synchronized && p.synchronized != nil {
		p.synchronized.Stop()
		p.synchronized = nil
	}
}

// Drain shows all that an exited program wrote.
func (p *Pane) Drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.terminal
	if t == nil {
		return
	}
	_ = t.raw.Control(func(fd uintptr) {
		for total, n := 0, 1; n > 0 && total < maxDrain; total += n {
			n, _ = p.readLocked(t, fd)
		}
	})
}
