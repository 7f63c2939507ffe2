package pane

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	// History is compressed once fewer than calmLines come in calmTime. That of a flood
	// would be gone again before it was worth it.
	calmTime  = time.Second
	calmLines = 1000
	// Less than minCompressed is not worth compressing. After minReturned, the freed memory goes back to the system.
	minCompressed = 64 << 10
	minReturned   = 512 << 10
)

// compressLaterLocked schedules a compression. Call it after anything that adds to the history, or rebuilds it.
func (p *Pane) compressLaterLocked() {
	if p.compressing || p.term.Compressible() < minCompressed {
		return
	}
	p.compressing = true
	_, top := p.term.Lines()
	time.AfterFunc(calmTime, func() {
		if p.compressIfCalm(top) >= minReturned {
			debug.FreeOSMemory() // An idle process would keep it for minutes.
		}
	})
}

// compressIfCalm compresses the history for as long as few lines have come since the screen began at
// line top. It returns how many bytes it set out to compress.
func (p *Pane) compressIfCalm(top int) (size int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	calm := func() bool {
		_, now := p.term.Lines()
		return now-top < calmLines
	}
	if calm() {
		size = p.term.Compressible()
	}
	for compressor := new(vt.Compressor); !p.closed && calm() && compressor.Step(p.term); {
		p.mu.Unlock()
		runtime.Gosched() // Keys come first.
		p.mu.Lock()
	}
	p.compressing = false
	if !p.closed {
		p.compressLaterLocked()
	}
	return size
}
