package vt

import "slices"

func (t *Terminal) row() *row { return t.screen.rows[t.cursor.y] }

// eraser is what erased cells become: they keep the current background.
func (t *Terminal) eraser() cell { return cell{char: ' ', style: Style{Bg: t.cursor.pen.Bg}} }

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
	case t.top == 0 && !t.narrowed() && !t.modes.AltScreen && t.cursor.pen.Bg == 0:
		// This is scrollRegionUp as each line of a flood has it.
		rows := t.screen.rows[:t.bottom+1]
		first := rows[0]
		t.history.push(first, &t.clusters)
		t.history.trim()
		first.cells, first.wrapped = first.cells[:0], false
		copy(rows, rows[1:])
		rows[len(rows)-1] = first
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
