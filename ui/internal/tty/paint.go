package tty

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
)

// A painter turns the rows that a terminal shows into others. It looks only at rows that differ,
// and keeps no grid of cells, since filling one would take longer than all else between a key and its echo.
type painter struct {
	profile colorprofile.Profile
	method  ansi.Method
	width   int
	// shown is nil when the screen has to be cleared first.
	shown []string

	// pen is the terminal's, which is the zero one between rows.
	pen      pen
	from, to []cell
}

// paint appends what makes the terminal show rows. It leaves the cursor anywhere.
func (p *painter) paint(out []byte, rows []string, width int) []byte {
	if p.shown == nil || len(rows) != len(p.shown) || width != p.width {
		p.shown, p.width = make([]string, len(rows)), width
		out = append(out, ansi.ResetStyle+ansi.CursorHomePosition+ansi.EraseEntireScreen...)
	}
	out = p.scroll(out, rows)
	for y, row := range rows {
		if row != p.shown[y] {
			out = p.paintRow(out, y, row)
		}
		p.shown[y] = row
	}
	return out
}

// scroll has the terminal move rows that are on the screen already, which saves most of a frame on a slow connection.
func (p *painter) scroll(out []byte, rows []string) []byte {
	const worthwhile = 3
	top, bottom := 0, len(rows)
	for top < bottom && rows[top] == p.shown[top] {
		top++
	}
	for top < bottom && rows[bottom-1] == p.shown[bottom-1] {
		bottom--
	}
	// The best run of rows is from first to last, and is now shift rows further down.
	var first, last, shift, saved int
	for by := top - bottom + 1; by < bottom-top; by++ {
		start, saves := max(top, top-by), 0
		for y := start; by != 0 && y < min(bottom, bottom-by); y++ {
			if rows[y] != p.shown[y+by] {
				start, saves = y+1, 0
			} else if rows[y] != p.shown[y] {
				if saves++; saves > saved {
					first, last, shift, saved = start, y, by, saves
				}
			}
		}
	}
	if saved < worthwhile {
		return out
	}
	deleted, inserted, count := first, last+1, shift
	if shift < 0 {
		deleted, inserted, count = last+1+shift, first+shift, -shift
	}
	p.shown = slices.Insert(slices.Delete(p.shown, deleted, deleted+count), inserted, make([]string, count)...)
	out = append(moveTo(out, 0, deleted), ansi.DeleteLine(count)...)
	return append(moveTo(out, 0, inserted), ansi.InsertLine(count)...)
}

// paintRow appends what turns the row that is shown at y into row. It writes only the cells that differ.
func (p *painter) paintRow(out []byte, y int, row string) []byte {
	// shortGap is how many unchanged cells are cheaper to write again than to step over.
	const shortGap = 4
	p.from, p.to = appendCells(p.from[:0], p.shown[y], p.width, Measure(p.method)), appendCells(p.to[:0], row, p.width, Measure(p.method))
	// A terminal may have drawn an emoji sequence over its neighbours.
	whole := p.method == ansi.WcWidth && (slices.ContainsFunc(p.from, isEmojiSequence) || slices.ContainsFunc(p.to, isEmojiSequence))
	end := p.width
	for end > 0 && p.to[end-1] == blank {
		end--
	}
	began, at := len(out), -1
	for x := range p.width {
		if p.to[x].text == "" || (p.to[x] == p.from[x] && !whole) {
			continue
		}
		if at < 0 || x-at > shortGap || x > end {
			out, at = moveTo(out, x, y), x
		}
		for ; at < end && (at <= x || p.to[at].text == ""); at++ {
			if c := p.to[at]; c.text != "" {
				out = append(p.use(out, c.pen), c.text...)
			}
		}
		if x >= end {
			out = append(p.use(out, pen{}), ansi.EraseLineRight...)
			break
		}
	}
	out = p.use(out, pen{})
	if whole {
		return append(out[:began], pinEmoji(out[began:])...)
	}
	return out
}

// use appends what changes the terminal's pen to another.
func (p *painter) use(out []byte, to pen) []byte {
	if to.link != p.pen.link {
		if to.link == "" {
			out = append(out, ansi.ResetHyperlink()...)
		}
		out = append(out, to.link...)
	}
	if to.style != p.pen.style {
		style := p.adapt(to.style)
		if p.pen.style != "" && !strings.HasPrefix(style, "\x1b[0;") {
			out = append(out, ansi.ResetStyle...)
		}
		out = append(out, style...)
	}
	p.pen = to
	return out
}

// adapt returns SGR sequences with only the colours that the terminal has.
func (p *painter) adapt(sequences string) string {
	if p.profile == colorprofile.TrueColor || sequences == "" {
		return sequences
	}
	parser := ansi.GetParser()
	defer ansi.PutParser(parser)
	var style uv.Style
	for sequences != "" {
		_, _, n, _ := ansi.DecodeSequence(sequences, ansi.NormalState, parser)
		uv.ReadStyle(parser.Params(), &style)
		sequences = sequences[n:]
	}
	style = uv.ConvertStyle(style, p.profile)
	return style.String()
}

func moveTo(out []byte, x, y int) []byte {
	out = strconv.AppendInt(append(out, "\x1b["...), int64(y+1), 10)
	return append(strconv.AppendInt(append(out, ';'), int64(x+1), 10), 'H')
}
