package vt

const tabWidth = 8

func (t *Terminal) moveTo(x, y int) {
	c := &t.cursor
	c.x, c.y, c.wrapNext = clamp(x, 0, t.cols-1), clamp(y, 0, t.rows-1), false
}

// address moves to a position as programs give it: in origin mode, within the
// scroll region.
func (t *Terminal) address(x, y int) {
	if t.cursor.origin {
		y = min(y+t.top, t.bottom)
	}
	t.moveTo(x, y)
}

// moveDown stops at a margin that it would cross. n may be negative.
func (t *Terminal) moveDown(x, n int) {
	y := t.cursor.y + n
	if t.cursor.y >= t.top {
		y = max(y, t.top)
	}
	if t.cursor.y <= t.bottom {
		y = min(y, t.bottom)
	}
	t.moveTo(x, y)
}

func (t *Terminal) tab(n int) {
	for c := &t.cursor; n > 0 && c.x < t.cols-1; {
		if c.x++; t.tabs[c.x] {
			n--
		}
	}
}

func (t *Terminal) backTab(n int) {
	t.cursor.wrapNext = false
	for c := &t.cursor; n > 0 && c.x > 0; {
		if c.x--; t.tabs[c.x] {
			n--
		}
	}
}

func (t *Terminal) extendTabs() {
	for x := len(t.tabs); x < t.cols; x++ {
		t.tabs = append(t.tabs, x%tabWidth == 0)
	}
}

// restoreCursor allows for a resize since the cursor was saved.
func (t *Terminal) restoreCursor(saved cursor) {
	t.cursor = saved
	t.moveTo(saved.x, saved.y)
	t.cursor.wrapNext = saved.wrapNext && saved.x == t.cols-1
}

func (t *Terminal) setRegion(top, bottom int) {
	if bottom = min(bottom, t.rows-1); top < bottom {
		t.top, t.bottom = top, bottom
		t.address(0, 0)
	}
}
