package vt

import (
	"slices"
	"unsafe"
)

// Seen is a row as a viewer last saw it. The zero value is like no row.
type Seen struct {
	cells []cell
	view  View
	// plain means that the cells and the view alone say how the row shows.
	plain bool
}

// Changed reports whether [Terminal.AppendMarked] may draw line differently from the row in seen, and stores
// the line there. It is much cheaper than drawing the line to compare.
func (t *Terminal) Changed(seen *Seen, line int, view View, marked Span) bool {
	y := line - t.history.end
	if y < 0 || y >= t.rows || t.modes.ReverseVideo || len(t.colors.changed) > 0 || (line >= marked.From.Line && line <= marked.To.Line) {
		seen.plain = false
		return true
	}
	cells := t.screen.rows[y].content()
	if seen.plain && seen.view == view && memoryOf(cells) == memoryOf(seen.cells) {
		return false
	}
	// Clusters and links are stored as numbers that get reused, so equal cells may show something else next time.
	numbered := slices.ContainsFunc(cells, func(c cell) bool { return c.char >= firstCluster || c.style.link() != 0 })
	*seen = Seen{append(seen.cells[:0], cells...), view, !numbered}
	return true
}

// memoryOf lets rows be compared at once, rather than cell by cell. A cell has no pointers and no padding.
func memoryOf(cells []cell) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)*int(unsafe.Sizeof(cell{})))
}
