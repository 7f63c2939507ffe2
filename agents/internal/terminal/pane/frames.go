package pane

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// news is what one frame says, and no later one repeats.
type news struct {
	Notice, Copied, Clipboard string
	Bell                      bool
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

// frameLocked compares every row with what the viewer has. That takes microseconds, and
// spares the emulator from tracking damage for each viewer.
func (v *Viewer) frameLocked() (frame control.Frame, differs bool) {
	// Half of a synchronized update is never shown.
	if v.size == (control.Size{}) || v.pane.term.Modes().Synchronized {
		return frame, false
	}
	term, first := v.pane.term, v.firstLineLocked()
	resized := len(v.rows) != v.size.Rows
	if resized {
		v.rows, v.seen = make([]string, v.size.Rows), make([]vt.Seen, v.size.Rows)
	}
	changed, marked := map[int]string{}, v.markedLocked()
	for y := range v.rows {
		if !term.Changed(&v.seen[y], first+y, v.view(), marked) {
			continue
		}
		v.scratch = term.AppendMarked(v.scratch[:0], first+y, v.view(), marked)
		if resized || string(v.scratch) != v.rows[y] {
			v.rows[y] = string(v.scratch)
			changed[y] = v.rows[y]
		}
	}

	frame = v.stateLocked(first)
	differs = len(changed) > 0 || !reflect.DeepEqual(frame, v.last) || v.once != news{}
	v.last, frame.Rows = frame, changed
	frame.Notice, frame.Copied, frame.Clipboard, frame.Bell = v.once.Notice, v.once.Copied, v.once.Clipboard, v.once.Bell
	v.once = news{}
	return frame, differs
}

func (v *Viewer) view() vt.View { return vt.View{Cols: v.size.Cols, Measure: v.measure} }

// stateLocked returns a frame without rows and news, for a view that begins at line first.
func (v *Viewer) stateLocked(first int) control.Frame {
	term := v.pane.term
	oldest, top := term.Lines()
	x, y := term.Cursor()
	modes, running := term.Modes(), v.pane.terminal != nil
	cursor := control.Cursor{
		X: x, Y: top + y - first, Visible: !modes.HideCursor && running,
		Shape: control.CursorShape(max(modes.CursorStyle-1, 0) / 2), Blink: modes.CursorStyle == 0 || modes.CursorStyle%2 == 1,
	}
	if v.reading {
		at := v.clampLocked(v.cursor)
		cursor = control.Cursor{X: at.Col, Y: at.Line - first, Visible: true}
	}
	cursor.X = term.ShownAt(vt.Point{Line: first + cursor.Y, Col: cursor.X}, v.view())
	cursor.Visible = cursor.Visible && cursor.X < v.size.Cols && cursor.Y >= 0 && cursor.Y < v.size.Rows
	motion, keyEvents := modes.Mouse == vt.MouseMotion, kittyFlags(modes.KittyKeys)&kittyEvents != 0
	wants := control.Wants{Motion: running && motion, KeyEvents: running && keyEvents}
	live := v.liveLineLocked()
	return control.Frame{
		Title: strings.TrimSpace(term.Title()), Cursor: cursor, Scrolled: max(live-first, 0), History: live - oldest,
		Wants: wants, Reading: v.reading, Selecting: v.selection != nil, Search: v.search,
	}
}
