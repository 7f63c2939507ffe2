package vt

import (
	"sync/atomic"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const (
	zeroWidthJoiner = '\u200d'
	// firstMark is the first rune that can join another.
	firstMark = '\u0300'
)

// joinerPages caches [joiner], as widthPages does widths.
var joinerPages [(utf8.MaxRune + 1) >> 8]atomic.Pointer[[256]bool]

// joiner reports whether a cell's character may make one grapheme with its
// neighbour, or has a width that depends on who measures it.
func joiner(char rune) bool {
	if char < firstMark || char >= firstCluster {
		return char >= firstCluster
	}
	page := joinerPages[char>>8].Load()
	if page == nil {
		page = new([256]bool)
		for i := range page {
			r := char&^0xff | rune(i)
			page[i] = oneGrapheme([]byte(string(r)+string(r))) || ansi.StringWidth(string(r)) != runeWidth(r)
		}
		joinerPages[char>>8].Store(page)
	}
	return page[char&0xff]
}

func oneGrapheme(text []byte) bool {
	first, _ := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	return len(first) == len(text)
}

// previous returns the column of the character before the cursor, or -1.
func (t *Terminal) previous() int {
	x, cells := t.cursor.x, t.row().cells
	if !t.cursor.wrapNext {
		x--
	}
	if x < 0 || x >= len(cells) {
		return -1
	}
	if cells[x].char == wideTail {
		x--
	}
	return x
}

// extendGrapheme is mode 2027: it adds r to the character before the cursor if the
// two are one grapheme, whose width may then change.
func (t *Terminal) extendGrapheme(r rune) (joined bool) {
	x, row := t.previous(), t.row()
	if x < 0 || (!joiner(r) && !joiner(row.cells[x].char)) {
		return false
	}
	text := utf8.AppendRune(t.clusters.appendText(nil, row.cells[x].char), r)
	first, width := ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
	if len(first) < len(text) || len(text) > maxClusterBytes {
		return len(first) == len(text)
	}
	grown, was := cell{t.clusters.intern(text), row.cells[x].style}, row.width(x)
	if width = clamp(width, 1, 2); width == was || (t.modes.NoWrap && x+width > t.rightStop()+1) {
		row.cells[x] = grown
		return true
	}
	t.moveTo(x, t.cursor.y)
	if t.modes.Insert {
		t.shiftCells(-was, blank)
	} else {
		row.fill(x, x+was, blank)
	}
	t.put(grown, width)
	return true
}

// graphemeAt returns the grapheme that cells begin with, and how many cells it has.
func (t *Terminal) graphemeAt(cells []cell) (text []byte, width int) {
	for ; width < len(cells); width++ {
		longer := t.clusters.appendText(text, cells[width].char)
		if width > 0 && len(longer) > len(text) && (len(longer) > 2*maxClusterBytes || !oneGrapheme(longer)) {
			break
		}
		text = longer
	}
	return text, width
}
