package pane

import (
	"errors"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// ErrNotReady means that [Pane.Submit] has typed nothing.
var ErrNotReady = errors.New("its program is not ready for input")

// A Desk is the place where a pane's program takes input, at one moment.
type Desk struct {
	vt.Caret
	// KeyedAt is when a person or a script last typed there. InUse means that such input may be yet to show.
	KeyedAt time.Time
	InUse   bool
}

// Desk describes the place where the pane's program takes input.
func (p *Pane) Desk() Desk {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.deskLocked()
}

func (p *Pane) deskLocked() Desk {
	desk := Desk{Caret: p.term.Caret(), KeyedAt: p.keyedAt, InUse: time.Since(p.keyedAt) < echoTime}
	if t := p.terminal; t == nil || t.readsLines() { // The screen is a past program's, or a suspended one's.
		desk.TakesPastes = false
	} else if t.writing || t.hasUnreadInput() {
		desk.InUse = true
	}
	return desk
}

// Focus tells the program that it has the focus, unless that is the last that it heard.
// Gemini CLI takes its cursor out of its input box while it has none, and would never look ready.
func (p *Pane) Focus() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.focused {
		p.reportFocusLocked(true)
	}
}

func (p *Pane) reportFocusLocked(focused bool) {
	if !p.term.Modes().FocusEvents {
		return
	}
	report := esc + "[O"
	if focused {
		report = esc + "[I"
	}
	p.focused = focused
	p.writeLocked([]byte(report), nil)
}

// Submit pastes text if the screen is ready for that, and presses Enter once the screen shows it. No other input comes in between.
// Both functions are called with the pane locked.
func (p *Pane) Submit(text string, ready, shows func(vt.Caret) bool) error {
	result := make(chan error, 1)
	p.mu.Lock()
	if desk := p.deskLocked(); desk.InUse || !ready(desk.Caret) {
		p.mu.Unlock()
		return ErrNotReady
	}
	modes := p.term.Modes()
	p.halfLine = halfLine{}
	p.queueLocked(chunk{
		data: encodePaste(text, modes), enter: encodeKey(control.Key{Name: control.KeyEnter}, modes),
		rule: enterRule{patience: promptPatience, onlyIfRead: true, shows: shows}, done: func(err error) { result <- err },
	})
	p.mu.Unlock()
	return <-result
}
