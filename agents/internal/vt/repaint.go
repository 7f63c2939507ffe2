package vt

import "fmt"

// Repaint returns output that makes a fresh terminal of this size show the
// present screen, cursor and modes, so that the program's output can follow it.
func (t *Terminal) Repaint() []byte {
	out, modes := []byte(nil), t.modes
	if modes.AltScreen {
		out = t.paint(out, &t.primary)
		out = append(t.placeCursor(out, &t.primary, t.parked, false), "\x1b[?1049h\x1b[0m\x1b(B\x1b)B\x0f"...)
		modes.AltScreen = false
	}
	out = t.paint(out, t.screen)
	if t.top > 0 || t.bottom < t.rows-1 {
		out = fmt.Appendf(out, "\x1b[%d;%dr", t.top+1, t.bottom+1)
	}
	if t.screen.saved != (cursor{}) {
		out = append(t.placeCursor(out, t.screen, t.screen.saved, false), "\x1b7\x1b(B\x1b)B\x0f"...)
	}
	out = t.placeCursor(out, t.screen, t.cursor, t.cursor.origin)
	if t.title != "" {
		out = fmt.Appendf(out, "\x1b]2;%s\a", t.title)
	}
	return append(out, modes.Sequence()...)
}

func (t *Terminal) paint(out []byte, s *screen) []byte {
	flowing := false
	for y, r := range s.rows {
		cells := r.content()
		if len(cells) > 0 && !flowing {
			out = fmt.Appendf(out, "\x1b[%dH", y+1)
		}
		// A full row that wraps is left to wrap again, so that it stays one line.
		out, flowing = t.appendStyled(out, cells), r.wrapped && len(cells) == t.cols
	}
	return out
}

func (t *Terminal) placeCursor(out []byte, s *screen, c cursor, origin bool) []byte {
	x, y := min(c.x, t.cols-1), min(c.y, t.rows-1)
	cells := s.rows[y].cells
	// Only writing the last column leaves a wrap pending.
	pending := c.wrapNext && len(cells) == t.cols
	if pending && cells[x].char == wideTail {
		x--
	}
	if origin {
		out, y = append(out, "\x1b[?6h"...), max(y-t.top, 0)
	}
	out = fmt.Appendf(out, "\x1b[%d;%dH", y+1, x+1)
	if pending {
		out = t.appendStyled(out, cells[x:])
	}
	for set, graphics := range c.graphics {
		if graphics {
			out = append(out, esc, '('+byte(set), '0')
		}
	}
	if c.shift == 1 {
		out = append(out, shiftOut)
	}
	return c.pen.appendSGR(out)
}
