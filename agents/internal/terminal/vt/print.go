package vt

import "unicode/utf8"

// lineDrawing is the DEC special graphics set, from '_' to '~'.
var lineDrawing = []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

// printText prints some of the text that data begins with, and returns how many bytes that was.
func (t *Terminal) printText(data []byte) int {
	c := &t.cursor
	graphics := c.graphics[c.shift]
	if !graphics && !c.wrapNext && !t.modes.Insert && !t.narrowed() {
		if n := t.printRun(data); n > 0 {
			return n
		}
	}
	r, size := utf8.DecodeRune(data)
	switch {
	case r == utf8.RuneError && !utf8.FullRune(data):
		t.parser.partial = append(t.parser.partial, data...)
		return len(data)
	case graphics && r >= '_' && r < del:
		r = lineDrawing[r-'_']
	}
	t.printRune(r)
	return size
}

// printRun is the fast path. It does what printRune would, for as long as each character takes cells of its own that the row has room for.
func (t *Terminal) printRun(data []byte) (n int) {
	r, from := t.row(), t.cursor.x
	if room := cap(r.cells); room < t.cols && room < from+2 {
		r.cells = append(make([]cell, 0, min(max(2*room, from+minRoom), t.cols)), r.cells...)
	}
	cells, used := r.cells[:min(cap(r.cells), t.cols)], len(r.cells)
	cut := from < used && cells[from].char == wideTail
	x, last, pen := from, rune(0), &t.cursor.pen
	for n < len(data) && data[n] >= ' ' {
		var columns, size int
		var char rune
		if data[n] < utf8.RuneSelf {
			size = fillASCII(cells[x:], data[n:], pen)
			columns, char = size, rune(data[n+max(size-1, 0)])
		} else if !t.modes.Graphemes {
			columns, size, char = fillOther(cells[x:], data[n:], pen)
		}
		if size == 0 {
			break
		}
		x, n, last = x+columns, n+size, char
	}
	if n == 0 {
		return 0
	}
	if cut {
		cells[from-1].char = ' '
	}
	if x >= used {
		for ; used < from; used++ {
			cells[used] = blank
		}
		r.cells = r.cells[:x]
	} else if cells[x].char == wideTail {
		cells[x].char = ' '
	}
	t.lastPrinted = last
	t.advance(x-from, t.cols-1)
	return n
}

// minRoom is how many cells a row has room for at first.
const minRoom = 16

// fillASCII fills cells with the printable ASCII that text begins with, and returns how much that was.
//
//go:noinline
func fillASCII(cells []cell, text []byte, pen *Style) int {
	text = text[:min(len(text), len(cells))]
	cells = cells[:len(text)]
	for i, b := range text {
		if b-' ' >= del-' ' {
			return i
		}
		c := &cells[i]
		c.char, c.style = rune(b), *pen
	}
	return len(text)
}

// fillOther does the same for what is not ASCII, up to a mark, a control or a broken sequence.
func fillOther(cells []cell, text []byte, pen *Style) (columns, size int, last rune) {
	for size+1 < len(text) && text[size] >= utf8.RuneSelf {
		var r rune
		var length int
		// U+1000 to U+CFFF, with most of CJK and the lines of boxes, has no forms to rule out.
		if b := text[size:]; len(b) > 2 && b[0]-0xe1 <= 0xec-0xe1 && b[1]&0xc0 == 0x80 && b[2]&0xc0 == 0x80 {
			r, length = rune(b[0]&0x0f)<<12|rune(b[1]&0x3f)<<6|rune(b[2]&0x3f), 3
		} else if r, length = utf8.DecodeRune(b); r < 0xa0 || r == utf8.RuneError {
			break
		}
		width := knownWidth(r)
		if width == 0 || columns+width > len(cells) {
			break
		}
		c := &cells[columns]
		c.char, c.style = r, *pen
		if width == 2 {
			c = &cells[columns+1]
			c.char, c.style = wideTail, *pen
		}
		columns, size, last = columns+width, size+length, r
	}
	return columns, size, last
}

func (t *Terminal) printRune(r rune) {
	if r >= del && r < 0xa0 {
		return // C1 controls mean nothing in UTF-8.
	}
	if t.modes.Graphemes && r >= utf8.RuneSelf && t.extendGrapheme(r) {
		return
	}
	if width := runeWidth(r); width > 0 {
		t.put(cell{r, t.cursor.pen}, width)
		t.lastPrinted = r
	} else {
		addMark(t.row().cells, t.previous(), r, &t.clusters)
	}
}

func (t *Terminal) put(char cell, width int) {
	c, stop := &t.cursor, t.rightStop()
	if c.wrapNext || c.x+width > stop+1 {
		if !t.modes.NoWrap {
			if r := t.row(); !c.wrapNext && len(r.cells) == c.x+1 && r.cells[c.x] == blank {
				r.truncate(c.x) // The gap that a wide character leaves is no part of the line.
			}
			t.wrap()
			stop = t.right
		} else if c.x+width > stop+1 {
			return
		}
	}
	if t.modes.Insert {
		t.shiftCells(width, blank)
	}
	span := t.row().span(c.x, c.x+width)
	span[0] = char
	if width == 2 {
		span[1] = cell{wideTail, char.style}
	}
	t.advance(width, stop)
}

func (t *Terminal) advance(width, stop int) {
	c := &t.cursor
	c.wrapNext = c.x+width > stop
	c.x = min(c.x+width, stop)
}
