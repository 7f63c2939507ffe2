package vt

import "slices"

// AppendStyled appends the first cols columns of a line as text and SGR
// sequences. It starts and ends in the default style, and holds no other control.
func (t *Terminal) AppendStyled(out []byte, line, cols int) []byte {
	for _, r := range t.lines(line, line+1) {
		out = t.appendStyled(out, clip(r.content(), cols))
	}
	return out
}

// AppendMarked is [Terminal.AppendStyled] with a span reversed, blanks included.
func (t *Terminal) AppendMarked(out []byte, line, cols int, marked Span) []byte {
	for _, r := range t.lines(line, line+1) {
		cells := r.content()
		if from, to := marked.columns(line, cells, t.cols); from < to {
			cells = slices.Clone(cells)
			for len(cells) < to {
				cells = append(cells, blank)
			}
			for x := from; x < to; x++ {
				cells[x].style.Attrs ^= Reverse
			}
		}
		out = t.appendStyled(out, clip(cells, cols))
	}
	return out
}

func (t *Terminal) appendStyled(out []byte, cells []cell) []byte {
	var style Style
	for _, c := range cells {
		if c.style != style && c.char != wideTail {
			out, style = c.style.appendSGR(out), c.style
		}
		out = t.clusters.appendText(out, c.char)
	}
	if style != (Style{}) {
		out = Style{}.appendSGR(out)
	}
	return out
}
