package vt

import (
	"slices"
	"unicode/utf8"
)

// lineDrawing is the DEC special graphics set, from '_' to '~'.
var lineDrawing = []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")

func (t *Terminal) row() *row { return t.screen.rows[t.cursor.y] }

// eraser is what erased cells become: they keep the current background.
func (t *Terminal) eraser() cell { return cell{char: ' ', style: Style{Bg: t.cursor.pen.Bg}} }

// printASCII is the fast path: it writes a row's worth at a time.
func (t *Terminal) printASCII(text []byte) {
	c := &t.cursor
	if graphics := c.graphics[c.shift]; graphics || t.modes.Insert || t.modes.NoWrap || t.narrowed() {
		for _, b := range text {
			if graphics && b >= '_' {
				t.printRune(lineDrawing[b-'_'])
			} else {
				t.printRune(rune(b))
			}
		}
		return
	}
	t.lastPrinted = rune(text[len(text)-1])
	for len(text) > 0 {
		if c.wrapNext {
			t.wrap()
		}
		span, pen := t.row().span(c.x, min(c.x+len(text), t.cols)), c.pen
		for i, b := range text[:len(span)] {
			span[i].char, span[i].style = rune(b), pen
		}
		text = text[len(span):]
		t.advance(len(span), t.cols-1)
	}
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

func (t *Terminal) wrap() {
	t.row().wrapped = !t.narrowed()
	t.newLine()
}

func (t *Terminal) newLine() {
	t.cursor.x = t.leftStop()
	t.lineFeed()
}

func (t *Terminal) lineFeed() {
	t.cursor.wrapNext = false
	switch {
	case t.cursor.y != t.bottom:
		t.cursor.y = min(t.cursor.y+1, t.rows-1)
	case t.betweenSides():
		t.scrollRegionUp(1)
	}
}

func (t *Terminal) reverseLineFeed() {
	t.cursor.wrapNext = false
	switch {
	case t.cursor.y != t.top:
		t.cursor.y = max(t.cursor.y-1, 0)
	case t.betweenSides():
		t.scrollDown(t.top, 1)
	}
}

func (t *Terminal) scrollRegionUp(n int) {
	if t.top == 0 && !t.narrowed() {
		t.remember(t.screen.rows[:min(n, t.bottom+1)])
	}
	t.scrollUp(t.top, n)
}

// remember adds rows that are about to leave the primary screen to the history.
func (t *Terminal) remember(rows []*row) {
	if t.modes.AltScreen {
		return
	}
	for _, r := range rows {
		t.history.push(r, &t.clusters)
	}
	t.history.trim()
}

// scrollUp moves the rows from top to the region's bottom.
func (t *Terminal) scrollUp(top, n int) {
	rows := t.screen.rows[top : t.bottom+1]
	if t.narrowed() {
		t.scrollInner(rows, n)
		return
	}
	n = min(n, len(rows))
	t.eraseRows(rows[:n])
	rotate(rows, n)
}

func (t *Terminal) scrollDown(top, n int) {
	rows := t.screen.rows[top : t.bottom+1]
	if t.narrowed() {
		t.scrollInner(rows, -n)
		return
	}
	kept := max(len(rows)-n, 0)
	t.eraseRows(rows[kept:])
	rotate(rows, kept)
}

// rotate moves the first n rows to the end.
func rotate(rows []*row, n int) {
	if n == 1 {
		first := rows[0]
		copy(rows, rows[1:])
		rows[len(rows)-1] = first
		return
	}
	slices.Reverse(rows[:n])
	slices.Reverse(rows[n:])
	slices.Reverse(rows)
}

func (t *Terminal) eraseRows(rows []*row) {
	for _, r := range rows {
		r.cells, r.wrapped = r.cells[:0], false
		if t.cursor.pen.Bg != 0 {
			r.fill(0, t.cols, t.eraser())
		}
	}
}

func (t *Terminal) eraseInLine(part int) {
	r := t.row()
	switch part {
	case 0:
		// With a wrap pending the cursor is past the last character, which stays.
		if !t.cursor.wrapNext {
			r.fill(t.cursor.x, t.cols, t.eraser())
			r.wrapped = false
		}
	case 1:
		r.fill(0, t.cursor.x+1, t.eraser())
	case 2:
		t.eraseRows([]*row{r})
	}
}

func (t *Terminal) eraseInDisplay(part int) {
	rows := t.screen.rows
	switch part {
	case 0:
		t.eraseInLine(0)
		t.eraseRows(rows[t.cursor.y+1:])
	case 1:
		t.eraseRows(rows[:t.cursor.y])
		t.eraseInLine(1)
	case 2:
		t.remember(rows[:t.screen.used()])
		t.eraseRows(rows)
	case 3:
		t.history.clear()
	}
}

// used counts the rows down to the last that has something in it.
func (s *screen) used() int {
	n := len(s.rows)
	for n > 0 && len(s.rows[n-1].content()) == 0 {
		n--
	}
	return n
}
