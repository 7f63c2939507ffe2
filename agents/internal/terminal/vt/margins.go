package vt

import "slices"

// setSides follows DECSLRM.
func (t *Terminal) setSides(left, right int) {
	if right = min(right, t.cols-1); left < right {
		t.left, t.right = left, right
		t.address(0, 0)
	}
}

func (t *Terminal) clearMargins() { t.top, t.bottom, t.left, t.right = 0, t.rows-1, 0, t.cols-1 }

// narrowed reports whether there are side margins, which rule out the fast paths.
func (t *Terminal) narrowed() bool { return t.left > 0 || t.right < t.cols-1 }

func (t *Terminal) betweenSides() bool { return t.cursor.x >= t.left && t.cursor.x <= t.right }

// leftStop and rightStop are as far as the cursor can go. A margin holds it only
// from the inside.
func (t *Terminal) leftStop() int {
	if t.cursor.x < t.left {
		return 0
	}
	return t.left
}

func (t *Terminal) rightStop() int {
	if t.cursor.x > t.right {
		return t.cols - 1
	}
	return t.right
}

// inner returns the cells between the side margins. It blanks a wide character
// that lies across one.
func (t *Terminal) inner(r *row) []cell {
	if len(r.cells) <= t.right {
		r.span(t.right, t.right+1)[0] = blank
	}
	return r.span(t.left, t.right+1)
}

// scrollInner moves what is between the side margins up by n, or down if n is negative.
func (t *Terminal) scrollInner(rows []*row, n int) {
	if n < 0 {
		rows, n = slices.Clone(rows), -n
		slices.Reverse(rows)
	}
	for y, r := range rows {
		r.wrapped = false
		if y+n < len(rows) {
			copy(t.inner(r), t.inner(rows[y+n]))
		} else {
			r.fill(t.left, t.right+1, t.eraser())
		}
	}
}

// shiftCells opens n cells at the cursor, or closes them up if n is negative.
func (t *Terminal) shiftCells(n int, with cell) {
	if !t.betweenSides() {
		return
	}
	r := t.row()
	var beyond []cell
	if len(r.cells) > t.right+1 {
		r.split(t.right + 1)
		beyond, r.cells = slices.Clone(r.cells[t.right+1:]), r.cells[:t.right+1]
	}
	if n > 0 {
		r.insert(t.cursor.x, n, t.right+1, with)
	} else {
		r.remove(t.cursor.x, -n, t.right+1, with)
	}
	if len(beyond) > 0 {
		copy(r.span(t.right+1, t.right+1+len(beyond)), beyond)
	}
}
