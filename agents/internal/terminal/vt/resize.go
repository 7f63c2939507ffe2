package vt

// Resize changes the size. The primary screen and its history are wrapped again,
// so that narrowing loses no text; the alternate screen's program redraws it.
func (t *Terminal) Resize(cols, rows int) {
	cols, rows = clamp(cols, 2, MaxSize), clamp(rows, 1, MaxSize)
	if cols == t.cols && rows == t.rows {
		return
	}
	if t.modes.AltScreen {
		t.reflow(&t.parked, cols, rows)
		t.alt.crop(cols, rows)
	} else {
		t.reflow(&t.cursor, cols, rows)
	}
	t.cols, t.rows, t.tabs = cols, rows, extendTabs(t.tabs, cols)
	t.clearMargins()
	t.restoreCursor(t.cursor)
	t.collectClusters()
}

func (s *screen) crop(cols, rows int) {
	cropped := newScreen(rows)
	copy(cropped.rows, s.rows)
	for _, r := range cropped.rows {
		r.truncate(cols)
	}
	s.rows = cropped.rows
}

// reflow moves the primary screen into the history, wraps that if the width has
// changed, and takes a screenful back.
func (t *Terminal) reflow(c *cursor, cols, rows int) {
	h := &t.history
	oldest := h.first()
	top, at := Point{Line: h.end}, Point{Line: h.end + c.y, Col: c.x}
	if c.wrapNext {
		at.Col++
	}
	used := max(t.primary.used(), c.y+1)
	for _, r := range t.primary.rows[:used] {
		h.push(r, &t.clusters)
	}
	if cols != t.cols {
		t.rewrap(oldest, cols, &top, &at)
	}

	// A full screen stays full, drawing on the history. Any other keeps its top.
	first := max(top.Line, h.end-rows)
	if used == t.rows {
		first = max(oldest, h.end-rows)
	}
	first = min(first, at.Line)
	t.primary.rows = newScreen(rows).rows
	for y := range min(rows, h.end-first) {
		h.load(first+y, t.primary.rows[y], &t.clusters)
	}
	h.cut(first)
	h.trim()
	c.x, c.y, c.wrapNext = min(at.Col, cols-1), at.Line-first, at.Col >= cols
}

// rewrap rebuilds the history from line oldest at a new width, and moves marks
// along with the text that they are on.
func (t *Terminal) rewrap(oldest, cols int, marks ...*Point) {
	old := t.history
	h := &t.history
	*h = history{limit: old.limit, base: oldest, end: oldest}
	original := make([]Point, len(marks))
	for i, mark := range marks {
		original[i] = *mark
	}

	var source, pending row
	flush := func(wrapped bool) {
		pending.wrapped = wrapped
		h.push(&pending, &t.clusters)
		pending.cells = pending.cells[:0]
	}
	for line := oldest; line < old.end; line++ {
		old.load(line, &source, &t.clusters)
		source.dropFill(cols, len(pending.cells))
		for x := 0; x <= len(source.cells); x++ {
			atEnd := x == len(source.cells)
			wide := x+1 < len(source.cells) && source.cells[x+1].char == wideTail
			if filled := len(pending.cells); !atEnd && (filled == cols || (wide && filled == cols-1)) {
				flush(true)
			}
			for i, was := range original {
				if was.Line == line && (was.Col == x || (atEnd && was.Col > x)) {
					*marks[i] = Point{Line: h.end, Col: min(len(pending.cells)+was.Col-x, cols)}
				}
			}
			if !atEnd {
				pending.cells = append(pending.cells, source.cells[x])
			}
		}
		if !source.wrapped || line == old.end-1 {
			flush(false)
		}
	}
}

// dropFill shortens the colour that an erase left at the end of a line, so that it
// takes no rows of its own at a width of cols. The row will start in column start.
func (r *row) dropFill(cols, start int) {
	text := len(r.cells)
	for !r.wrapped && text > 0 && r.cells[text-1] == (cell{' ', Style{Bg: r.cells[text-1].style.Bg}}) {
		text--
	}
	r.truncate(max((start+text+cols-1)/cols, 1)*cols - start)
}
