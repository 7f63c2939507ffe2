package vt

import (
	"sync/atomic"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A cell is one column of a row.
type cell struct {
	// char is a rune, wideTail, or firstCluster plus an index into the clusters.
	char  rune
	style Style
}

const (
	// wideTail is the right half of a wide character.
	wideTail     rune = -1
	firstCluster rune = utf8.MaxRune + 1
	// maxClusterBytes bounds the marks that one cell takes.
	maxClusterBytes = 40
	// spareClusters is how many unused clusters may pile up before a collection.
	spareClusters = 4096
)

var blank = cell{char: ' '}

// clusters holds the text of cells that have more than one rune.
type clusters struct {
	text  []string
	index map[string]rune
	kept  int // how many survived the last collection
}

func (c *clusters) appendText(out []byte, char rune) []byte {
	switch {
	case char == wideTail:
		return out
	case char >= firstCluster:
		return append(out, c.text[char-firstCluster]...)
	}
	return utf8.AppendRune(out, char)
}

// combine returns char with a mark added.
func (c *clusters) combine(char, mark rune) rune {
	var buffer [maxClusterBytes + utf8.UTFMax]byte
	text := utf8.AppendRune(c.appendText(buffer[:0], char), mark)
	if len(text) > maxClusterBytes {
		return char
	}
	return c.intern(text)
}

func (c *clusters) intern(text []byte) rune {
	if char, known := c.index[string(text)]; known {
		return char
	}
	if c.index == nil {
		c.index = map[string]rune{}
	}
	char := firstCluster + rune(len(c.text))
	c.text = append(c.text, string(text))
	c.index[c.text[len(c.text)-1]] = char
	return char
}

// collectClusters drops those that are on neither screen. It renumbers the rest,
// so no cells may be held elsewhere.
func (t *Terminal) collectClusters() {
	old := t.clusters
	if len(old.text) < 2*old.kept+spareClusters {
		return
	}
	t.clusters = clusters{}
	for _, rows := range [][]*row{t.primary.rows, t.alt.rows} {
		for _, row := range rows {
			for x, c := range row.cells {
				if c.char >= firstCluster {
					row.cells[x].char = t.clusters.intern(old.appendText(nil, c.char))
				}
			}
		}
	}
	t.clusters.kept = len(t.clusters.text)
}

// widthPages caches widths, 256 runes to a page, for the pages in use.
var widthPages [(utf8.MaxRune + 1) >> 8]atomic.Pointer[[256]uint8]

// runeWidth is wcwidth, as the programs in a pane and the workbench's renderer
// both count it.
func runeWidth(r rune) int {
	if widthPages[r>>8].Load() == nil {
		page := new([256]uint8)
		for i := range page {
			page[i] = uint8(min(2, ansi.StringWidthWc(string(r&^0xff|rune(i)))))
		}
		widthPages[r>>8].Store(page)
	}
	return knownWidth(r)
}

// knownWidth is runeWidth, small enough to be inlined. It returns zero until runeWidth has filled the rune's page.
func knownWidth(r rune) int {
	if page := widthPages[r>>8].Load(); page != nil {
		return int(page[uint8(r)])
	}
	return 0
}
