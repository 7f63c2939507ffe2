package vt

import "slices"

// A row stores its cells up to the last one written. The rest are blank.
type row struct {
	cells []cell
	// wrapped means that the text goes on in the next row.
	wrapped bool
}

type screen struct {
	rows  []*row
	saved cursor
	// keyStack holds the kitty keyboard flags that pushes have replaced.
	keyStack []int
}

func newScreen(rows int) screen {
	s := screen{rows: make([]*row, rows)}
	for y := range s.rows {
		s.rows[y] = new(row)
	}
	return s
}

// span returns cells from up to to, which the caller must overwrite.
func (r *row) span(from, to int) []cell {
	r.split(from)
	r.split(to)
	if used := len(r.cells); to > used {
		r.cells = slices.Grow(r.cells, to-used)[:to]
		for x := used; x < from; x++ {
			r.cells[x] = blank
		}
	}
	return r.cells[from:to]
}

// width returns how many columns the character at x takes.
func (r *row) width(x int) int {
	if x+1 < len(r.cells) && r.cells[x+1].char == wideTail {
		return 2
	}
	return 1
}

// split blanks a wide character that lies across the left edge of column x.
func (r *row) split(x int) {
	if x < len(r.cells) && r.cells[x].char == wideTail {
		r.cells[x-1].char, r.cells[x].char = ' ', ' '
	}
}

func (r *row) truncate(length int) {
	if length < len(r.cells) {
		r.split(length)
		r.cells = r.cells[:length]
	}
}

func (r *row) fill(from, to int, with cell) {
	if with == blank && to >= len(r.cells) {
		r.truncate(from)
		return
	}
	span := r.span(from, to)
	for x := range span {
		span[x] = with
	}
}

// insert shifts the cells from x to the right, dropping those that pass cols.
func (r *row) insert(x, n, cols int, with cell) {
	n = min(n, cols-x)
	r.truncate(cols - n)
	if used := len(r.cells); x < used {
		r.split(x)
		r.cells = slices.Grow(r.cells, n)[:used+n]
		copy(r.cells[x+n:], r.cells[x:used])
		for i := x; i < x+n; i++ {
			r.cells[i] = with
		}
		return
	}
	r.fill(x, x+n, with)
}

// remove shifts the cells after x to the left.
func (r *row) remove(x, n, cols int, with cell) {
	n = min(n, cols-x)
	if x < len(r.cells) {
		r.split(x)
		r.split(x + n)
		r.cells = slices.Delete(r.cells, x, min(x+n, len(r.cells)))
	}
	r.fill(cols-n, cols, with)
}

// content returns the cells without the blanks that end a line.
func (r *row) content() []cell {
	cells := r.cells
	for !r.wrapped && len(cells) > 0 && cells[len(cells)-1] == blank {
		cells = cells[:len(cells)-1]
	}
	return cells
}
