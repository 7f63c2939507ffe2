package vt

import "slices"

// nowhere is a span with no cells.
var nowhere = Span{From: Point{Line: 1}}

// AppendStyled appends the first cols columns of a line, for another terminal to
// show. Its only controls are SGR and OSC 8. It starts and ends in the default
// style, outside any hyperlink.
func (t *Terminal) AppendStyled(out []byte, line, cols int) []byte {
	return t.AppendMarked(out, line, cols, nowhere)
}

// AppendMarked is [Terminal.AppendStyled] with a span reversed, blanks included.
func (t *Terminal) AppendMarked(out []byte, line, cols int, marked Span) []byte {
	for _, r := range t.lines(line, line+1) {
		cells := r.content()
		if t.modes.ReverseVideo || len(t.colors.changed) > 0 {
			cells = t.recolor(cells)
		}
		if from, to := marked.columns(line, cells, t.cols); from < to {
			cells = padded(cells, to)
			reverse(cells[from:to])
		}
		out = t.appendStyled(out, clip(cells, cols), forDisplay)
	}
	return out
}

// padded returns a copy of at least that length.
func padded(cells []cell, length int) []cell {
	return slices.Concat(cells, slices.Repeat([]cell{blank}, max(length-len(cells), 0)))
}

func reverse(cells []cell) {
	for x := range cells {
		cells[x].style.Attrs ^= Reverse
	}
}

// recolor applies what a program has done to the colours of its whole terminal.
func (t *Terminal) recolor(cells []cell) []cell {
	cells = padded(cells, t.cols)
	for x := range cells {
		style := &cells[x].style
		style.Fg, style.Bg = t.colors.resolve(style.Fg, foregroundSlot), t.colors.resolve(style.Bg, backgroundSlot)
	}
	if t.modes.ReverseVideo {
		reverse(cells)
	}
	return (&row{cells: cells}).content()
}

// A spelling says how graphemes are written out.
type spelling bool

const (
	asWritten  spelling = false
	forDisplay spelling = true // see appendGrapheme
)

func (t *Terminal) appendStyled(out []byte, cells []cell, how spelling) []byte {
	pen := painter{links: &t.links}
	for x := 0; x < len(cells); {
		c, width := &cells[x], 1
		if c.style != pen.style {
			out = pen.change(out, c.style)
		}
		if x+1 < len(cells) && cells[x+1].char == wideTail {
			width = 2
		}
		if how == forDisplay && (joiner(c.char) || (x+width < len(cells) && joiner(cells[x+width].char))) {
			out, width = t.appendGrapheme(out, cells[x:])
		} else {
			out = t.clusters.appendText(out, c.char)
		}
		x += width
	}
	return pen.change(out, Style{})
}

// A painter knows the style and the hyperlink that a row's output is in.
type painter struct {
	links     *links
	style     Style
	address   string
	linkBytes int
}

func (p *painter) change(out []byte, to Style) []byte {
	if address := p.links.address(to.link()); address != p.address {
		if p.address != "" {
			out, p.address = appendLink(out, ""), ""
		}
		if p.linkBytes += len(address); address != "" && p.linkBytes <= maxRowLinkBytes {
			out, p.address = appendLink(out, address), address
		}
	}
	if to.unlinked() != p.style.unlinked() {
		out = to.appendSGR(out)
	}
	p.style = to
	return out
}
