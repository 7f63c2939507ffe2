package vt

import (
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// A View is the room that another terminal has for a line, and how it measures text.
type View struct {
	Cols    int
	Measure ansi.Method
}

// Nowhere is a span with no cells.
var Nowhere = Span{From: Point{Line: 1}}

// AppendStyled appends the first cols columns of a line, for a terminal that
// measures by wcwidth. Its only controls are SGR and OSC 8. It starts and ends in the default
// style, outside any hyperlink.
func (t *Terminal) AppendStyled(out []byte, line, cols int) []byte {
	return t.AppendMarked(out, line, View{Cols: cols}, Nowhere)
}

// AppendMarked is [Terminal.AppendStyled] for any view, with a span reversed, blanks included.
func (t *Terminal) AppendMarked(out []byte, line int, view View, marked Span) []byte {
	for _, r := range t.lines(line, line+1) {
		cells := r.content()
		if t.modes.ReverseVideo || len(t.colors.changed) > 0 {
			cells = t.recolor(cells)
		}
		if from, to := marked.columns(line, cells, t.cols); from < to {
			cells = padded(cells, to)
			reverse(cells[from:to])
		}
		cells, _ = t.fitEmoji(clip(cells, view.Cols), view, 0)
		out = t.appendStyled(out, cells, forDisplay)
	}
	return out
}

// ShownAt returns the column of a view in which a point is shown. An emoji before it may have pushed it.
func (t *Terminal) ShownAt(at Point, view View) int {
	column := at.Col
	for _, r := range t.lines(at.Line, at.Line+1) {
		_, column = t.fitEmoji(clip(r.content(), view.Cols), view, at.Col)
	}
	return column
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

// A purpose says whom a row is written out for.
type purpose bool

const (
	forDisplay purpose = false
	// forRepaint is for another emulator, which must also learn what does not show.
	forRepaint purpose = true
)

func (t *Terminal) appendStyled(out []byte, cells []cell, why purpose) []byte {
	pen := painter{links: &t.links, purpose: why}
	for x := range cells {
		c := &cells[x]
		if c.style != pen.style && c.char != wideTail {
			out = pen.change(out, c.style)
		}
		out = t.clusters.appendText(out, c.char)
	}
	return pen.change(out, Style{})
}

// A painter knows the style and the hyperlink that a row's output is in.
type painter struct {
	links     *links
	style     Style
	address   string
	linkBytes int
	purpose   purpose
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
	if to.rendition() != p.style.rendition() {
		out = to.appendSGR(out)
	}
	if p.purpose == forRepaint && to.isProtected() != p.style.isProtected() {
		out = append(out, to.protection()...)
	}
	p.style = to
	return out
}
