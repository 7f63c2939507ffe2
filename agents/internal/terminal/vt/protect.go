package vt

import "slices"

// setProtection follows DECSCA, which says whether a selective erase spares the text that follows.
func (t *Terminal) setProtection(kind int) {
	switch kind {
	case 0, 2:
		t.cursor.pen.Attrs &^= protected
	case 1:
		t.cursor.pen.Attrs |= protected
	}
}

func (s Style) isProtected() bool { return s.Attrs&protected != 0 }

// protection is the DECSCA sequence that selects s's protection.
func (s Style) protection() string {
	if s.isProtected() {
		return "\x1b[1\"q"
	}
	return "\x1b[0\"q"
}

// sparingProtected runs erase, and then puts the protected cells of rows back. That
// keeps the ordinary erases, which floods use, free of any check.
func sparingProtected(rows []*row, erase func()) {
	before := map[*row]row{}
	for _, r := range rows {
		if slices.ContainsFunc(r.cells, func(c cell) bool { return c.style.isProtected() }) {
			before[r] = row{cells: slices.Clone(r.cells)}
		}
	}
	erase()
	for r, old := range before {
		for x := 0; x < len(old.cells); x += old.width(x) {
			if old.cells[x].style.isProtected() {
				copy(r.span(x, x+old.width(x)), old.cells[x:])
			}
		}
	}
}
