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
		x, y = min(x+t.left, t.right), min(y+t.top, t.bottom)
	}
	t.moveTo(x, y)
}

// addressed returns the cursor's position as programs give it.
func (t *Terminal) addressed() (x, y int) {
	c := &t.cursor
	if c.origin {
		return max(c.x-t.left, 0), max(c.y-t.top, 0)
	}
	return c.x, c.y
}

// moveRight stops at a margin that it would cross. n may be negative.
func (t *Terminal) moveRight(n int) {
	t.moveTo(clamp(t.cursor.x+n, t.leftStop(), t.rightStop()), t.cursor.y)
}

// moveLeft goes on into the row above, if that wraps and the mode is set.
func (t *Terminal) moveLeft(n int) {
	c := &t.cursor
	if t.modes.ReverseWrap && !t.modes.NoWrap && !t.narrowed() {
		if c.wrapNext {
			n--
		}
		for n > c.x && c.y > 0 && t.screen.rows[c.y-1].wrapped {
			n, c.x, c.y = n-c.x-1, t.cols-1, c.y-1
		}
	}
	t.moveRight(-n)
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
	for c := &t.cursor; n > 0 && c.x < t.rightStop(); {
		c.x++
		if t.tabs[c.x] {
			n--
		}
	}
}

func (t *Terminal) backTab(n int) {
	t.cursor.wrapNext = false
	for c := &t.cursor; n > 0 && c.x > 0; {
		c.x--
		if t.tabs[c.x] {
			n--
		}
	}
}

func extendTabs(tabs []bool, cols int) []bool {
	for x := len(tabs); x < cols; x++ {
		tabs = append(tabs, x%tabWidth == 0)
	}
	return tabs
}

// restoreCursor allows for a resize since the cursor was saved.
func (t *Terminal) restoreCursor(saved cursor) {
	t.cursor = saved
	t.moveTo(saved.x, saved.y)
	t.cursor.wrapNext = saved.wrapNext && saved.x == t.rightStop()
}

func (t *Terminal) setRegion(top, bottom int) {
	if bottom = min(bottom, t.rows-1); top < bottom {
		t.top, t.bottom = top, bottom
		t.address(0, 0)
	}
}
