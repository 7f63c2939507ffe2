package pane

import (
	"errors"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// ErrClosed ends the views of a pane that was closed.
var ErrClosed = errors.New("the pane was closed")

// A Viewer is one window on a pane, with a size and scroll position of its own.
// Its fields are guarded by the pane's mutex.
type Viewer struct {
	pane *Pane
	size control.Size
	// measure is how its terminal counts the columns of text.
	measure ansi.Method
	// scrolled keeps the view at line anchor while output goes on.
	scrolled bool
	anchor   int
	reader
	// watching means that nothing of this viewer's reaches the program.
	watching bool
	once     news
	// echoDue lets the frame that answers a key go out at once, ahead of the frame rate.
	echoDue bool

	rows    []string // as last sent
	seen    []vt.Seen
	last    control.Frame
	sentAt  time.Time
	scratch []byte
}

// View adds a viewer. It gets no frame before it has sent its size.
func (p *Pane) View(watching bool) *Viewer {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := &Viewer{pane: p, watching: watching}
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
		p.sizer = nil
		for i := 0; p.sizer == nil && i < len(p.viewers); i++ {
			p.viewers[i].takeSizeLocked()
		}
	}
}

func (v *Viewer) takeSizeLocked() {
	p := v.pane
	if v.size == (control.Size{}) || v.watching {
		return
	}
	p.sizer = v
	if cols, rows := p.term.Size(); cols == v.size.Cols && rows == v.size.Rows {
		return
	}
	p.term.Resize(v.size.Cols, v.size.Rows)
	p.compressLaterLocked()
	p.recording.resize(p.term.Size())
	for _, other := range p.viewers { // Reflow has moved the text under them.
		other.selection, other.match = nil, nil
	}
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
	case in.Mouse != nil:
		v.mouseLocked(*in.Mouse, modes)
	case in.Scroll != 0:
		v.scrollLocked(in.Scroll)
	case in.Read != "":
		v.readLocked(in.Read)
	case in.Search != "":
		v.search = in.Search
		v.readLocked(control.ReadOlder)
	case in.Size != nil:
		v.size = control.Size{Cols: max(2, min(in.Size.Cols, vt.MaxSize)), Rows: max(1, min(in.Size.Rows, vt.MaxSize))}
		if p.sizer == nil || p.sizer == v {
			v.takeSizeLocked()
		}
		p.announceLocked()
	case in.Graphemes != nil:
		v.measure = ansi.WcWidth
		if *in.Graphemes {
			v.measure = ansi.GraphemeWidth
		}
		p.announceLocked()
	case v.watching:
	case in.Key != nil && in.Key.Event == control.KeyReleased:
		p.writeLocked(encodeKey(*in.Key, modes), nil)
	case in.Key != nil:
		p.halfLine.press(*in.Key)
		v.typeLocked(encodeKey(*in.Key, modes))
	case in.Paste != "":
		p.halfLine.paste(in.Paste, modes)
		v.typeLocked(encodePaste(in.Paste, modes))
	case in.Colors != nil:
		p.setColorsLocked(*in.Colors)
	case in.Focus != nil:
		if *in.Focus {
			v.takeSizeLocked()
		}
		p.reportFocusLocked(*in.Focus)
	}
}

func (v *Viewer) typeLocked(data []byte) {
	v.takeSizeLocked()
	if v.scrolled || v.reading {
		v.endReadingLocked()
	}
	v.echoDue, v.pane.keyedAt = true, time.Now()
	v.pane.writeLocked(data, func(err error) {
		if err != nil {
			v.once.Notice = err.Error()
			v.pane.announceLocked()
		}
	})
}

func (v *Viewer) scrollLocked(back int) {
	oldest, _ := v.pane.term.Lines()
	v.anchor, v.scrolled = min(max(v.firstLineLocked()-back, oldest), v.liveLineLocked()), true
	if v.reading && !v.drag.active {
		v.cursor.Line = max(v.anchor, min(v.cursor.Line, v.anchor+v.size.Rows-1))
	}
	v.firstLineLocked() // At the live screen it follows the output again.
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
	if v.reading || v.drag.active {
		_, top := v.pane.term.Lines()
		_, rows := v.pane.term.Size()
		v.anchor = max(min(v.anchor, top+max(rows-v.size.Rows, 0)), oldest)
		return v.anchor
	}
	if live := v.liveLineLocked(); !v.scrolled || max(v.anchor, oldest) >= live {
		v.scrolled = false
		return live
	}
	return max(v.anchor, oldest)
}
