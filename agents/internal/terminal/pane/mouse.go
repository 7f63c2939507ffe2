package pane

import (
	"bytes"
	"fmt"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// encodeMouse returns nothing for an event that the program did not ask for.
func encodeMouse(m control.Mouse, modes vt.Modes) []byte {
	// Package control numbers the buttons as X11 does, and so does package ansi.
	code := int(ansi.EncodeMouseButton(ansi.MouseButton(m.Button), m.Action == control.MouseMove, m.Shift, m.Alt, m.Ctrl))
	needed := vt.MousePress
	switch {
	case m.Action == control.MouseRelease:
		needed = vt.MouseClick
	case m.Action == control.MouseMove && m.Button != control.MouseNone:
		needed = vt.MouseDrag
	case m.Action == control.MouseMove:
		needed = vt.MouseMotion
	}
	const offset, largest = 33, 255 // The old encoding has one byte for each number.
	switch released := m.Action == control.MouseRelease; {
	case modes.Mouse < needed:
		return nil
	case modes.MouseSGR:
		return []byte(ansi.MouseSgr(byte(code), m.X, m.Y, released))
	case released:
		code = code&28 | 3
	}
	switch {
	case modes.MouseURXVT:
		return fmt.Appendf(nil, esc+"[%d;%d;%dM", code+32, m.X+1, m.Y+1)
	case modes.MouseUTF8:
		return fmt.Appendf(nil, esc+"[M%c%c%c", code+32, m.X+offset, m.Y+offset)
	case max(m.X, m.Y)+offset > largest:
		return nil
	}
	return []byte{0x1b, '[', 'M', byte(code + 32), byte(m.X + offset), byte(m.Y + offset)}
}

const (
	// wheelLines is how far one notch of the wheel scrolls.
	wheelLines  = 3
	doubleClick = 400 * time.Millisecond
)

// drag is a selection by mouse. It grows by cells, words or lines.
type drag struct {
	active bool
	// scrolled says whether the view was scrolled before the press held it still.
	scrolled bool
	clicks   int
	at       vt.Point
	when     time.Time
}

func (v *Viewer) mouseLocked(m control.Mouse, modes vt.Modes) {
	p := v.pane
	lines, arrow := wheelLines, control.KeyUp
	if m.Button == control.MouseWheelDown {
		lines, arrow = -wheelLines, control.KeyDown
	}
	forProgram := p.terminal != nil && !v.watching && !v.reading && !v.drag.active && !m.Shift
	switch {
	case forProgram && modes.Mouse != vt.MouseOff && !v.scrolled:
		cols, rows := p.term.Size()
		_, top := p.term.Lines()
		m.X, m.Y = max(0, min(m.X, cols-1)), max(0, min(m.Y+v.liveLineLocked()-top, rows-1))
		p.writeLocked(encodeMouse(m, modes), nil)
	case m.Button == control.MouseLeft || (v.drag.active && m.Action == control.MouseRelease):
		v.dragLocked(m)
	case m.Button != control.MouseWheelUp && m.Button != control.MouseWheelDown:
	case forProgram && modes.AltScreen && !modes.NoAltScroll: // A pager has no history, but knows the arrows.
		p.writeLocked(bytes.Repeat(encodeKey(control.Key{Name: arrow}, modes), wheelLines), nil)
	default:
		v.scrollLocked(lines)
	}
}

func (v *Viewer) dragLocked(m control.Mouse) {
	d, term := &v.drag, v.pane.term
	defer v.pane.announceLocked()
	if inside := max(0, min(m.Y, v.size.Rows-1)); inside != m.Y && d.active { // Past an edge, it scrolls.
		v.scrollLocked(inside - m.Y)
		m.Y, d.scrolled = inside, true
	}
	at := v.clampLocked(vt.Point{Line: v.firstLineLocked() + m.Y, Col: m.X})
	if m.Action == control.MousePress {
		d.clicks = d.clicks%3 + 1
		if at != d.at || time.Since(d.when) > doubleClick {
			d.clicks = 1
		}
		d.active, d.at, d.when, v.selection = true, at, time.Now(), nil
		d.scrolled = v.scrolled
		v.holdLocked()
	}
	if !d.active {
		return
	}
	v.cursor = at
	if d.clicks > 1 || at != d.at || v.selection != nil {
		v.selection = &selection{anchor: d.at, unit: unit(d.clicks - 1)}
	}
	if m.Action == control.MouseRelease {
		if span, selected := v.selectedLocked(); selected {
			v.once.Copied = term.Between(span)
		}
		v.scrolled = v.scrolled && d.scrolled // Output during a click must not leave the view behind.
		d.active, v.selection = false, nil
	}
}
