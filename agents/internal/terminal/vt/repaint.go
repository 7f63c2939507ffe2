package vt

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// plainPen undoes what placeCursor selects.
const plainPen = "\x1b[0m\x1b(B\x1b)B\x0f\x1b[0\"q\x1b[?6l"

// Repaint returns output that makes a fresh terminal of this size show the
// present screen, cursor and modes, so that the program's output can follow it.
func (t *Terminal) Repaint() []byte {
	// These two change how the rest is read. The other modes would disturb it.
	out := []byte(Modes{Graphemes: t.modes.Graphemes, SideMargins: t.modes.SideMargins}.Sequence())
	rest := t.modes
	rest.Graphemes, rest.SideMargins, rest.AltScreen = false, false, false
	if !t.modes.AltScreen && t.alt.saved != (cursor{}) {
		out = append(t.saveCursor(append(out, "\x1b[?1049h"...), &t.alt), "\x1b[?1049l"...)
	}
	out = t.saveCursor(t.paint(out, &t.primary), &t.primary)
	if t.modes.AltScreen {
		out = append(t.placeCursor(out, &t.primary, t.parked, corner{}), "\x1b[?1049h"+plainPen...)
		out = t.saveCursor(t.paint(out, &t.alt), &t.alt)
	}
	out = t.appendSettings(out)
	out = t.placeCursor(out, t.screen, t.cursor, corner{t.left, t.top})
	if address := t.links.address(t.cursor.pen.link()); address != "" {
		out = appendLink(out, address)
	}
	return append(out, rest.Sequence()...)
}

// RepaintHistory returns output that gives a fresh terminal of this size the present
// history, and leaves its screen blank.
func (t *Terminal) RepaintHistory() (out []byte) {
	if t.history.first() == t.history.end {
		return nil
	}
	if t.modes.Graphemes {
		out = []byte(Modes{Graphemes: true}.Sequence())
	}
	for line, r := range t.lines(0, t.history.end) {
		cells := r.content()
		out = t.appendStyled(out, cells, forRepaint)
		if !r.wrapped || len(cells) != t.cols || line == t.history.end-1 {
			out = append(out, "\r\n"...)
		}
	}
	return append(append(out, bytes.Repeat([]byte("\n"), t.rows-1)...), "\x1b[H"...)
}

func (t *Terminal) paint(out []byte, s *screen) []byte {
	flowing := false
	for y, r := range s.rows {
		cells := r.content()
		if len(cells) > 0 && !flowing {
			out = fmt.Appendf(out, "\x1b[%dH", y+1)
		}
		// A full row that wraps is left to wrap again, so that it stays one line.
		out, flowing = t.appendStyled(out, cells, forRepaint), r.wrapped && len(cells) == t.cols
	}
	return out
}

func (t *Terminal) appendSettings(out []byte) []byte {
	if tabs := t.tabs[:t.cols]; !slices.Equal(tabs, extendTabs(nil, t.cols)) {
		out = append(out, "\x1b[3g"...)
		for x, stop := range tabs {
			if stop {
				out = fmt.Appendf(out, "\x1b[%dG\x1bH", x+1)
			}
		}
	}
	if t.top > 0 || t.bottom < t.rows-1 {
		out = fmt.Appendf(out, "\x1b[%d;%dr", t.top+1, t.bottom+1)
	}
	if t.narrowed() {
		out = fmt.Appendf(out, "\x1b[%d;%ds", t.left+1, t.right+1)
	}
	for _, s := range slices.Sorted(maps.Keys(t.colors.changed)) {
		out = append(out, t.colors.sequence(s, stringTerminator)...)
	}
	if t.title != "" {
		out = fmt.Appendf(out, "\x1b]2;%s\a", t.title)
	}
	out = append(out, t.progress.sequence()...)
	return out
}

// saveCursor appends what gives the screen on view the saved cursor of s.
func (t *Terminal) saveCursor(out []byte, s *screen) []byte {
	if s.saved == (cursor{}) {
		return out
	}
	return append(t.placeCursor(out, s, s.saved, corner{}), "\x1b7"+plainPen...)
}

// A corner is where the margins that have been set so far begin.
type corner struct{ left, top int }

// placeCursor appends what selects c, with its pen and origin mode.
func (t *Terminal) placeCursor(out []byte, s *screen, c cursor, margins corner) []byte {
	x, y := min(c.x, t.cols-1), min(c.y, t.rows-1)
	// Only writing the last column leaves a wrap pending.
	var last []cell
	if c.wrapNext && x == t.cols-1 && y < len(s.rows) && len(s.rows[y].cells) == t.cols {
		cells := s.rows[y].cells
		if cells[x].char == wideTail {
			x--
		}
		last = cells[x:]
	}
	if c.origin {
		out, x, y = append(out, "\x1b[?6h"...), max(x-margins.left, 0), max(y-margins.top, 0)
	}
	out = t.appendStyled(fmt.Appendf(out, "\x1b[%d;%dH", y+1, x+1), last, forRepaint)
	for set, graphics := range c.graphics {
		if graphics {
			out = append(out, esc, '('+byte(set), '0')
		}
	}
	if c.shift == 1 {
		out = append(out, shiftOut)
	}
	if c.pen.isProtected() {
		out = append(out, c.pen.protection()...)
	}
	return c.pen.appendSGR(out)
}
