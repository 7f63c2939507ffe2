package panel

import "sort"

// A window is the part of a reader's rows that is on view, with the cursor and the selection in them.
type window struct {
	rows []row
	// height returns how many lines a row takes.
	height func(row int) int
	// text is where the rows were last drawn.
	text Rect
	// top is the first row on view, of which skip lines are above the edge.
	top, skip int
	// cursor is a row that is at least partly on view. anchor is the other end of the selection, or none.
	cursor, anchor int
	// dragging means that the last click was in the text.
	dragging bool
}

func (w *window) toggleSelection() {
	if w.anchor == none {
		w.anchor = w.cursor
	} else {
		w.anchor = none
	}
}

// selected returns the first and the last row of the selection, or else the cursor's twice.
func (w *window) selected() (first, last int) {
	if w.anchor == none {
		return w.cursor, w.cursor
	}
	return min(w.anchor, w.cursor), max(w.anchor, w.cursor)
}

// Move moves the cursor down by lines, and the view with it.
func (w *window) Move(lines int) {
	if len(w.rows) == 0 || lines == 0 {
		return
	}
	step := max(-1, min(lines, 1))
	if lines == step {
		w.step(step)
		return
	}
	w.scroll(lines)
	target := w.cursor
	if lines*step >= farRows {
		target = max(step*(len(w.rows)-1), 0)
	}
	for left := lines * step; left > 0 && target+step >= 0 && target+step < len(w.rows); target += step {
		left -= w.height(target)
	}
	w.pointOnView(target)
}

// step goes to the next row, but first scrolls through a wrapped line that is partly out of view.
func (w *window) step(step int) {
	next := w.cursor + step
	for next >= 0 && next < len(w.rows) && w.rows[next].isRule() {
		next += step
	}
	last, cut := w.lastOnView()
	switch {
	case (step > 0 && cut && last == w.cursor) || (step < 0 && w.skip > 0 && w.top == w.cursor):
		w.scroll(step)
	case next >= 0 && next < len(w.rows):
		w.point(next)
		w.reveal()
	}
}

// point puts the cursor on a row, or the nearest that takes it. A selection stays within its file.
func (w *window) point(target int) {
	step := 1
	if target > w.cursor {
		step = -1
	}
	for target != w.cursor && (w.rows[target].isRule() || (w.anchor != none && w.rows[target].file != w.rows[w.anchor].file)) {
		target += step
	}
	w.cursor = target
}

// pointOnView is like point, but goes no further than the view does.
func (w *window) pointOnView(target int) {
	first := w.top
	last, _ := w.lastOnView()
	for first < last && w.rows[first].isRule() {
		first++
	}
	for last > first && w.rows[last].isRule() {
		last--
	}
	w.point(max(first, min(target, last)))
}

// jump puts the cursor on a row. A selection grows to there, or ends if that is in another file.
func (w *window) jump(target int) {
	if w.anchor != none && w.rows[target].file != w.rows[w.anchor].file {
		w.anchor = none
	}
	w.cursor = target
}

// scroll moves the view down by lines. It stops when the last line is on view.
func (w *window) scroll(lines int) {
	if lines < 0 {
		w.top, w.skip = w.above(w.top, w.skip, -lines)
		return
	}
	lastTop, lastSkip := w.above(len(w.rows), 0, w.text.H)
	for lines > 0 && (w.top < lastTop || (w.top == lastTop && w.skip < lastSkip)) {
		lines, w.skip = lines-1, w.skip+1
		if lines >= farRows {
			w.top, w.skip = lastTop, lastSkip
		} else if w.skip >= w.height(w.top) {
			w.top, w.skip = w.top+1, 0
		}
	}
}

// above returns the position that is some lines above another.
func (w *window) above(top, skip, lines int) (int, int) {
	if lines >= farRows {
		return 0, 0
	}
	for skip -= lines; skip < 0 && top > 0; skip += w.height(top) {
		top--
	}
	return top, max(skip, 0)
}

// lastOnView returns the last row that is on view, and whether the lower edge cuts it.
func (w *window) lastOnView() (last int, cut bool) {
	last = w.top
	used := w.height(last) - w.skip
	for used < w.text.H && last+1 < len(w.rows) {
		last++
		used += w.height(last)
	}
	return last, used > w.text.H
}

// reveal scrolls as little as brings the cursor's row on view, or the start of one that is too tall.
func (w *window) reveal() {
	if last, cut := w.lastOnView(); w.cursor > last || (w.cursor == last && cut) {
		w.top, w.skip = w.above(w.cursor+1, 0, w.text.H)
	}
	if w.cursor <= w.top {
		w.top, w.skip = w.cursor, 0
	}
}

// rowAt returns the row on a line of the page. Past an edge of the text, that is the first row out of view.
func (w *window) rowAt(y int) int {
	if y < w.text.Y {
		return max(w.top-1, 0)
	}
	at := w.top
	for y = min(y-w.text.Y, w.text.H) + w.skip - w.height(at); y >= 0 && at+1 < len(w.rows); y -= w.height(at) {
		at++
	}
	return at
}

func (w *window) drag(to Drag) {
	if !w.dragging {
		return
	}
	target := w.rowAt(to.Y)
	if target == w.cursor {
		return
	}
	if w.anchor == none {
		w.anchor = w.cursor
	}
	w.point(target)
	if !w.text.Contains(w.text.X, to.Y) {
		w.scroll(max(-1, min(to.Y-w.text.Y, 1)))
	}
}

// showRow brings the cursor to a row, unless that is none, and shows some of what leads up to it.
func (w *window) showRow(index int) {
	if index != none {
		w.top, w.skip = w.above(index, 0, 2*leadRows)
		w.jump(index)
	}
}

// startOf returns the first row of a file.
func (w *window) startOf(file int) int {
	return sort.Search(len(w.rows), func(i int) bool { return w.rows[i].file >= file })
}
