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
	// minCompressed is worth a compressor, and minReturned a collection.
	minCompressed = 64 << 10
	minReturned   = 512 << 10
)

// compressLaterLocked follows anything that adds to the history, or rebuilds it.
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

// compressIfCalm returns how many bytes it set out to compress. top is where the screen was.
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
	if p.compressing = false; !p.closed {
		p.compressLaterLocked()
	}
	return size
}
