package pane

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/wire/nowait"
)

const (
	// floodReads in a row, with no wait between, begin a flood.
	floodReads = 16
	// readSlice is how long a flood beside another may keep keys and other panes waiting. Each
	// yield wakes a thread, and a flood by itself leaves them processors enough.
	readSlice = 500 * time.Microsecond
)

// floods counts the panes that are in one.
var floods atomic.Int32

// buffers are borrowed for one read, so that an idle pane holds none.
var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (p *Pane) read(t *terminal) {
	for p.readUntilFlood(t) {
		runtime.Gosched() // That also has another thread take over the runtime's watch on keys and sockets.
		p.readFlood(t)
	}
}

// readUntilFlood returns false once the terminal is gone.
func (p *Pane) readUntilFlood(t *terminal) (flood bool) {
	p.mu.Lock()
	t.master.watched()
	raw := t.master.raw
	p.mu.Unlock()
	_ = raw.Read(func(fd uintptr) (finished bool) {
		for range floodReads {
			p.mu.Lock()
			n, err := p.readLocked(t, fd)
			p.mu.Unlock()
			if n <= 0 {
				return !errors.Is(err, syscall.EAGAIN)
			}
		}
		flood = true
		return true
	})
	return flood
}

// readFlood reads until there is nothing, or until input needs the file.
func (p *Pane) readFlood(t *terminal) {
	floods.Add(1)
	defer floods.Add(-1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal != t || t.writing || !t.master.unwatch() {
		return
	}
	for yielded := time.Now(); t.master.file == nil; {
		if n, _ := p.readLocked(t, uintptr(t.master.bare)); n <= 0 {
			return
		}
		p.mu.Unlock()
		if floods.Load() > 1 && time.Since(yielded) > readSlice {
			runtime.Gosched()
			yielded = time.Now()
		}
		p.mu.Lock()
	}
}

func (p *Pane) readLocked(t *terminal, fd uintptr) (int, error) {
	if p.terminal != t {
		return 0, os.ErrClosed
	}
	buffer, _ := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buffer)
	n, err := nowait.Read(fd, buffer[:])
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
	t.master.control(func(fd uintptr) {
		for total, n := 0, 1; n > 0 && total < maxDrain; total += n {
			n, _ = p.readLocked(t, fd)
		}
	})
}
