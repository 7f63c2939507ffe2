package vt

import "fmt"

// maxReplies bounds the answers kept for a caller that takes none.
const maxReplies = 4096

func (t *Terminal) reply(text string) {
	if len(t.replies) < maxReplies {
		t.replies = append(t.replies, text...)
	}
}

func (t *Terminal) dispatchEscape(intermediate, final byte) {
	switch intermediate {
	case '(', ')':
		t.cursor.graphics[intermediate-'('] = final == '0'
	case '#':
		if final == '8' { // DECALN
			for _, r := range t.screen.rows {
				r.fill(0, t.cols, cell{char: 'E'})
			}
			t.setRegion(0, t.rows-1)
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
		case 'c':
			t.reset()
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
	switch first := p.params.get(0, 0); [3]byte{p.private, p.intermediate, final} {
	case [3]byte{'?', 0, 'h'}, [3]byte{'?', 0, 'l'}:
		for _, mode := range p.params.values[:p.params.count] {
			t.setPrivateMode(mode, final == 'h')
		}
	case [3]byte{'?', 0, 'J'}:
		t.eraseInDisplay(first)
	case [3]byte{'?', 0, 'K'}:
		t.eraseInLine(first)
	case [3]byte{'?', '$', 'p'}:
		t.reply(fmt.Sprintf("\x1b[?%d;%d$y", first, t.reportMode(first)))
	case [3]byte{'>', 0, 'c'}:
		t.reply("\x1b[>1;10;0c")
	case [3]byte{'>', 0, 'u'}:
		t.pushKittyKeys(first)
	case [3]byte{'<', 0, 'u'}:
		t.popKittyKeys(max(first, 1))
	case [3]byte{'=', 0, 'u'}:
		t.setKittyKeys(first, p.params.get(1, 1))
	case [3]byte{'?', 0, 'u'}:
		t.reply(fmt.Sprintf("\x1b[?%du", t.modes.KittyKeys))
	case [3]byte{'>', 0, 'm'}:
		t.setModifyKeys(&p.params)
	case [3]byte{'>', 0, 'n'}:
		if first == otherKeys {
			t.modes.ModifyOtherKeys = 0
		}
	case [3]byte{'?', 0, 'm'}:
		if first == otherKeys {
			t.reply(fmt.Sprintf("\x1b[>4;%dm", t.modes.ModifyOtherKeys))
		}
	case [3]byte{'?', 0, 'n'}:
		if first == 996 {
			t.reply(t.colors.schemeReport())
		}
	case [3]byte{0, '!', 'p'}:
		t.softReset()
	case [3]byte{0, ' ', 'q'}:
		if first <= 6 {
			t.modes.CursorStyle = first
		}
	}
}

func (t *Terminal) dispatchPlainCSI(final byte, p *params) {
	c, n := &t.cursor, p.get(0, 1)
	switch final {
	case 'm':
		c.pen.applySGR(p)
	case 'H', 'f':
		t.address(p.get(1, 1)-1, n-1)
	case 'A':
		t.moveDown(c.x, -n)
	case 'B', 'e':
		t.moveDown(c.x, n)
	case 'C', 'a':
		t.moveTo(c.x+n, c.y)
	case 'D':
		t.moveTo(c.x-n, c.y)
	case 'E':
		t.moveDown(0, n)
	case 'F':
		t.moveDown(0, -n)
	case 'G', '`':
		t.moveTo(n-1, c.y)
	case 'd':
		t.address(c.x, n-1)
	case 'I':
		t.tab(n)
	case 'Z':
		t.backTab(n)
	case 'g':
		t.clearTabs(p.get(0, 0))
	case 's':
		t.screen.saved = *c
	case 'u':
		t.restoreCursor(t.screen.saved)
	case 'r':
		t.setRegion(n-1, p.get(1, t.rows)-1)
	case 'h', 'l':
		for _, mode := range p.values[:p.count] {
			t.setMode(mode, final == 'h')
		}
	case 'c', 'n', 't':
		t.answer(final, p.get(0, 0))
	default:
		t.dispatchEdit(final, p)
	}
}

func (t *Terminal) dispatchEdit(final byte, p *params) {
	c, n := &t.cursor, p.get(0, 1)
	inRegion := c.y >= t.top && c.y <= t.bottom
	switch {
	case final == 'K':
		t.eraseInLine(p.get(0, 0))
	case final == 'J':
		t.eraseInDisplay(p.get(0, 0))
	case final == 'X':
		t.row().fill(c.x, min(c.x+n, t.cols), t.eraser())
	case final == '@':
		t.row().insert(c.x, n, t.cols, t.eraser())
	case final == 'P':
		t.row().remove(c.x, n, t.cols, t.eraser())
	case final == 'L' && inRegion:
		t.scrollDown(c.y, n)
	case final == 'M' && inRegion:
		t.scrollUp(c.y, n)
	case final == 'S':
		t.scrollRegionUp(n)
	case final == 'T' && p.count <= 1:
		t.scrollDown(t.top, n)
	case final == 'b' && t.lastPrinted != 0:
		for range min(n, t.cols) {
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

// answer replies to the queries that programs wait for.
func (t *Terminal) answer(final byte, query int) {
	switch {
	case final == 'c' && query == 0:
		t.reply("\x1b[?62;22c") // A VT220 with colour.
	case final == 'n' && query == 5:
		t.reply("\x1b[0n")
	case final == 'n' && query == 6:
		y := t.cursor.y
		if t.cursor.origin {
			y = max(y-t.top, 0)
		}
		t.reply(fmt.Sprintf("\x1b[%d;%dR", y+1, t.cursor.x+1))
	case final == 't' && query == 18:
		t.reply(fmt.Sprintf("\x1b[8;%d;%dt", t.rows, t.cols))
	}
}
