package pane

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/vt"
)

// wheelLines is how far one notch of the wheel scrolls.
const wheelLines = 3

// ErrClosed ends the views of a pane that was closed.
var ErrClosed = errors.New("the pane was closed")

// A Viewer is one window on a pane, with a size and scroll position of its own.
// Its fields are guarded by the pane's mutex.
type Viewer struct {
	pane *Pane
	size control.Size
	// scrolled keeps the view at line anchor while output goes on.
	scrolled bool
	anchor   int
	notice   string
	// echoDue lets the answer to a key skip the pacing.
	echoDue bool

	rows    []string // as last sent
	last    frameState
	sentAt  time.Time
	scratch []byte
}

type frameState struct {
	cursor            control.Cursor
	title             string
	scrolled, history int
}

// View adds a viewer. It gets no frame before it has sent its size.
func (p *Pane) View() *Viewer {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := &Viewer{pane: p}
	p.viewers = append(p.viewers, v)
	return v
}

// Close removes the viewer. If the pane had its size, it takes another viewer's.
func (v *Viewer) Close() {
	p := v.pane
	p.mu.Lock()
	defer p.mu.Unlock()
	p.viewers = slices.DeleteFunc(p.viewers, func(other *Viewer) bool { return other == v })
	if p.sizer == v {
		if p.sizer = nil; len(p.viewers) > 0 {
			p.viewers[0].takeSizeLocked()
		}
	}
}

func (v *Viewer) takeSizeLocked() {
	p := v.pane
	if v.size == (control.Size{}) {
		return
	}
	p.sizer = v
	if cols, rows := p.term.Size(); cols == v.size.Cols && rows == v.size.Rows {
		return
	}
	p.term.Resize(v.size.Cols, v.size.Rows)
	if p.terminal != nil {
		p.terminal.setSize(p.term.Size())
	}
	p.announceLocked()
}

// Handle acts on one input. It never waits for the program.
func (v *Viewer) Handle(in control.Input) {
	p := v.pane
	p.mu.Lock()
	defer p.mu.Unlock()
	switch modes := p.term.Modes(); {
	case in.Key != nil:
		v.typeLocked(encodeKey(*in.Key, modes))
	case in.Paste != "":
		v.typeLocked(encodePaste(in.Paste, modes))
	case in.Mouse != nil:
		v.mouseLocked(*in.Mouse, modes)
	case in.Scroll != 0:
		v.scrollLocked(in.Scroll)
	case in.Size != nil:
		v.size = control.Size{Cols: max(2, min(in.Size.Cols, vt.MaxSize)), Rows: max(1, min(in.Size.Rows, vt.MaxSize))}
		if p.sizer == nil || p.sizer == v {
			v.takeSizeLocked()
		}
		p.announceLocked()
	case in.Focus != nil:
		report := esc + "[O"
		if *in.Focus {
			report = esc + "[I"
			v.takeSizeLocked()
		}
		if modes.FocusEvents {
			p.writeLocked([]byte(report), nil)
		}
	}
}

func (v *Viewer) typeLocked(data []byte) {
	v.takeSizeLocked()
	if v.scrolled {
		v.scrolled = false
		v.pane.announceLocked()
	}
	v.echoDue = true
	v.pane.writeLocked(data, func(err error) {
		if err != nil {
			v.notice = err.Error()
			v.pane.announceLocked()
		}
	})
}

func (v *Viewer) mouseLocked(m control.Mouse, modes vt.Modes) {
	p := v.pane
	lines, arrow := wheelLines, control.KeyUp
	if m.Button == control.MouseWheelDown {
		lines, arrow = -wheelLines, control.KeyDown
	}
	switch running := p.terminal != nil; {
	case running && modes.Mouse != vt.MouseOff && !v.scrolled:
		cols, rows := p.term.Size()
		_, top := p.term.Lines()
		m.X, m.Y = max(0, min(m.X, cols-1)), max(0, min(m.Y+v.liveLineLocked()-top, rows-1))
		p.writeLocked(encodeMouse(m, modes), nil)
	case m.Button != control.MouseWheelUp && m.Button != control.MouseWheelDown:
	case running && modes.AltScreen: // A pager has no history, but knows the arrows.
		p.writeLocked(bytes.Repeat(encodeKey(control.Key{Name: arrow}, modes), wheelLines), nil)
	default:
		v.scrollLocked(lines)
	}
}

func (v *Viewer) scrollLocked(back int) {
	oldest, _ := v.pane.term.Lines()
	v.anchor = max(v.firstLineLocked()-back, oldest)
	v.scrolled = v.anchor < v.liveLineLocked()
	v.pane.announceLocked()
}

// liveLineLocked is the first line shown when not scrolled. A view that is
// shorter than the pane follows the cursor.
func (v *Viewer) liveLineLocked() int {
	_, top := v.pane.term.Lines()
	_, y := v.pane.term.Cursor()
	return top + max(0, y+1-v.size.Rows)
}

func (v *Viewer) firstLineLocked() int {
	oldest, _ := v.pane.term.Lines()
	if live := v.liveLineLocked(); !v.scrolled || max(v.anchor, oldest) >= live {
		v.scrolled = false
		return live
	}
	return max(v.anchor, oldest)
}

// Next waits until the view has changed: at once after a quiet spell or a key,
// and otherwise at the frame rate.
func (v *Viewer) Next(ctx context.Context) (control.Frame, error) {
	p := v.pane
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if early := frameInterval - time.Since(v.sentAt); early > 0 && !v.echoDue {
			p.mu.Unlock()
			time.Sleep(early)
			p.mu.Lock()
		}
		if p.closed {
			return control.Frame{}, ErrClosed
		}
		if frame, differs := v.frameLocked(); differs {
			v.sentAt, v.echoDue = time.Now(), false
			return frame, nil
		}
		changed := p.changesLocked()
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
		if err := ctx.Err(); err != nil {
			return control.Frame{}, err
		}
	}
}

// frameLocked renders every row and compares. That takes microseconds, and spares
// the emulator from tracking damage for each viewer.
func (v *Viewer) frameLocked() (frame control.Frame, differs bool) {
	if v.size == (control.Size{}) {
		return frame, false
	}
	term, first := v.pane.term, v.firstLineLocked()
	resized := len(v.rows) != v.size.Rows
	if resized {
		v.rows = make([]string, v.size.Rows)
	}
	frame.Rows = map[int]string{}
	for y := range v.rows {
		if v.scratch = term.AppendStyled(v.scratch[:0], first+y, v.size.Cols); resized || string(v.scratch) != v.rows[y] {
			v.rows[y] = string(v.scratch)
			frame.Rows[y] = v.rows[y]
		}
	}

	oldest, top := term.Lines()
	x, y := term.Cursor()
	y += top - first
	modes := term.Modes()
	now := frameState{title: strings.TrimSpace(term.Title()), cursor: control.Cursor{
		X: x, Y: y, Visible: !modes.HideCursor && v.pane.terminal != nil && x < v.size.Cols && y < v.size.Rows,
		Shape: control.CursorShape(max(modes.CursorStyle-1, 0) / 2), Blink: modes.CursorStyle == 0 || modes.CursorStyle%2 == 1,
	}}
	now.scrolled, now.history = v.liveLineLocked()-first, v.liveLineLocked()-oldest
	frame.Cursor, frame.Title, frame.Scrolled, frame.History, frame.Notice = now.cursor, now.title, now.scrolled, now.history, v.notice
	differs = len(frame.Rows) > 0 || now != v.last || v.notice != ""
	v.last, v.notice = now, ""
	return frame, differs
}
