package vt

func (t *Terminal) dispatchEscape(intermediate, final byte) {
	switch intermediate {
	case '(', ')':
		t.cursor.graphics[intermediate-'('] = final == '0'
	case '#':
		if final == '8' { // DECALN
			for _, r := range t.screen.rows {
				r.fill(0, t.cols, cell{char: 'E'})
			}
			t.clearMargins()
			t.moveTo(0, 0)
		}
	case 0:
		switch final {
		case '7':
			t.screen.saved = t.cursor
		case '8':
			t.restoreCursor(t.screen.saved)
		case 'D':
			t.lineFeed()
		case 'E':
			t.newLine()
		case 'H':
			t.tabs[t.cursor.x] = true
		case 'M':
			t.reverseLineFeed()
		case 'Z':
			t.answer("c", 0)
		case 'c':
			t.reset()
		case 'l': // HP's memory lock: the rows above the cursor stay.
			if t.cursor.y < t.bottom {
				t.top = t.cursor.y
			}
		case 'm':
			t.top = 0
		case '=', '>':
			t.modes.AppKeypad = final == '='
		}
	}
}

func (t *Terminal) dispatchCSI(final byte) {
	p := &t.parser
	if p.private == 0 && p.intermediate == 0 {
		t.dispatchPlainCSI(final, &p.params)
		return
	}
	name := make([]byte, 0, 3)
	for _, b := range [...]byte{p.private, p.intermediate, final} {
		if b != 0 {
			name = append(name, b)
		}
	}
	first := p.params.get(0, 0)
	switch string(name) {
	case "?h", "?l", "?s", "?r":
		for _, mode := range p.params.values[:p.params.count] {
			t.privateMode(mode, final)
		}
	case "?J":
		sparingProtected(t.screen.rows, func() { t.eraseInDisplay(first) })
	case "?K":
		sparingProtected([]*row{t.row()}, func() { t.eraseInLine(first) })
	case `"q`:
		t.setProtection(first)
	case ">u":
		t.pushKittyKeys(first)
	case "<u":
		t.popKittyKeys(max(first, 1))
	case "=u":
		t.setKittyKeys(first, p.params.get(1, 1))
	case ">m":
		t.setModifyKeys(&p.params)
	case ">n":
		if first == otherKeys {
			t.modes.ModifyOtherKeys = 0
		}
	case "!p":
		t.softReset()
	case " q":
		if first <= 6 {
			t.modes.CursorStyle = first
		}
	default:
		t.answer(string(name), first)
	}
}

func (t *Terminal) dispatchPlainCSI(final byte, p *params) {
	c, n := &t.cursor, p.get(0, 1)
	switch final {
	case 'H', 'f':
		t.address(p.get(1, 1)-1, n-1)
	case 'A':
		t.moveDown(c.x, -n)
	case 'B', 'e':
		t.moveDown(c.x, n)
	case 'C', 'a':
		t.moveRight(n)
	case 'D':
		t.moveLeft(n)
	case 'E':
		t.moveDown(t.leftStop(), n)
	case 'F':
		t.moveDown(t.leftStop(), -n)
	case 'G', '`':
		_, y := t.addressed()
		t.address(n-1, y)
	case 'd':
		x, _ := t.addressed()
		t.address(x, n-1)
	case 'I':
		t.tab(n)
	case 'Z':
		t.backTab(n)
	case 'g':
		t.clearTabs(p.get(0, 0))
	case 's':
		if t.modes.SideMargins {
			t.setSides(n-1, p.get(1, t.cols)-1)
		} else {
			t.screen.saved = *c
		}
	case 'u':
		t.restoreCursor(t.screen.saved)
	case 'r':
		t.setRegion(n-1, p.get(1, t.rows)-1)
	case 'h', 'l':
		for _, mode := range p.values[:p.count] {
			t.setMode(mode, final == 'h')
		}
	case 'c', 'n':
		t.answer(string(final), p.get(0, 0))
	case 't':
		t.window(p.get(0, 0), p.get(1, 0))
	default:
		t.dispatchEdit(final, p)
	}
}

func (t *Terminal) dispatchEdit(final byte, p *params) {
	c, n := &t.cursor, p.get(0, 1)
	inRegion := c.y >= t.top && c.y <= t.bottom && t.betweenSides()
	switch {
	case final == 'K':
		t.eraseInLine(p.get(0, 0))
	case final == 'J':
		t.eraseInDisplay(p.get(0, 0))
	case final == 'X':
		t.row().fill(c.x, min(c.x+n, t.cols), t.eraser())
		c.wrapNext = false
	case final == '@':
		t.shiftCells(n, t.eraser())
		c.wrapNext = false
	case final == 'P':
		t.shiftCells(-n, t.eraser())
		c.wrapNext = false
	case final == 'L' && inRegion:
		t.scrollDown(c.y, n)
		t.moveTo(t.left, c.y)
	case final == 'M' && inRegion:
		t.scrollUp(c.y, n)
		t.moveTo(t.left, c.y)
	case final == 'S':
		t.scrollRegionUp(n)
	case final == 'T' && p.count <= 1:
		t.scrollDown(t.top, n)
	case final == 'b' && t.lastPrinted != 0:
		for range min(n, MaxSize) {
			t.printRune(t.lastPrinted)
		}
	}
}

func (t *Terminal) clearTabs(which int) {
	switch which {
	case 0:
		t.tabs[t.cursor.x] = false
	case 3:
		clear(t.tabs)
	}
}
