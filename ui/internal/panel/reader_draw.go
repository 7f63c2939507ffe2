package panel

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/syntax"
)

// A cell is a file's line, made harmless and broken to fit a column.
type cell struct {
	patch.Line
	// index is its place among its file's lines.
	index int
	// numbers are those that its gutter shows.
	numbers []int
	width   int
	// text is the line made harmless, followed by any remarks on it. remarks is the byte at which those begin.
	text    string
	remarks int
	// breaks are where its lines begin, and at last where text ends.
	breaks []int
	// hang is how far the lines after the first are indented.
	hang int
}

// shownText returns a file's line as harmless text, and remarks on what that cannot show, such as a missing newline.
func shownText(file *patch.File, index int) (text, remarks string) {
	line := file.Lines[index]
	text, crlf := strings.CutSuffix(line.Text, "\r")
	text, bom := strings.CutPrefix(text, "\uFEFF")
	if len(text) > maxLine {
		text, remarks = text[:maxLine], " … and "+plain.Bytes(int64(len(text)-maxLine))+" more"
	}
	if crlf && !file.CRLF {
		remarks += `\r`
	}
	if bom {
		remarks += " (BOM)"
	}
	if line.Unended {
		remarks += " (no newline)"
	}
	return plain.Code(text), remarks
}

func (r *Reader) cells(at row) []cell {
	file := &r.patch.Files[at.file]
	if at.kind == rowLine {
		line := file.Lines[at.left]
		if r.whole {
			return []cell{r.cell(file, at.left, r.text.W, line.New)}
		}
		return []cell{r.cell(file, at.left, r.text.W, line.Old, line.New)}
	}
	half := (r.text.W - 1) / 2
	cells := []cell{{width: half}, {width: half}}
	if at.left != none {
		cells[0] = r.cell(file, at.left, half, file.Lines[at.left].Old)
	}
	if at.right != none {
		cells[1] = r.cell(file, at.right, half, file.Lines[at.right].New)
	}
	return cells
}

// cell lays out a file's line for a column of that width. It breaks after a space where one is near, and otherwise anywhere.
func (r *Reader) cell(file *patch.File, index, width int, numbers ...int) cell {
	text, remarks := shownText(file, index)
	out := cell{Line: file.Lines[index], index: index, numbers: numbers, width: width, breaks: []int{0}}
	out.text, out.remarks = text+remarks, len(text)
	room := max(width-len(numbers)*(r.digits+1)-2, 4)
	out.hang = min(len(text)-len(strings.TrimLeft(text, " ")), room/3)
	for at, used, space, sinceSpace := 0, 0, 0, 0; at < len(out.text); {
		cluster, cells := ansi.FirstGraphemeCluster(out.text[at:], ansi.Method(r.canvas.Method))
		if used+cells > room {
			if space > out.breaks[len(out.breaks)-1] && sinceSpace < room/3 {
				out.breaks, used = append(out.breaks, space), out.hang+sinceSpace
			} else {
				out.breaks, used = append(out.breaks, at), out.hang
			}
		}
		at, used, sinceSpace = at+len(cluster), used+cells, sinceSpace+cells
		if cluster == " " {
			space, sinceSpace = at, 0
		}
	}
	out.breaks = append(out.breaks, len(out.text))
	return out
}

func tallest(cells []cell) (height int) {
	for _, one := range cells {
		height = max(height, len(one.breaks)-1)
	}
	return height
}

func (r *Reader) rowHeight(index int) int {
	switch at := r.rows[index]; at.kind {
	case rowLine, rowPair:
		return tallest(r.cells(at))
	case rowNote:
		return len(r.note(at))
	case rowComment:
		return len(r.drawComment(at))
	default:
		return 1
	}
}

// matchLine is the line of a row that its first match is on.
func (r *Reader) matchLine(at row) int {
	if at.isCode() {
		for _, one := range r.cells(at) {
			if found := r.index(one.text); found >= 0 {
				return sort.SearchInts(one.breaks, found+1) - 1
			}
		}
	}
	return 0
}

func (r *Reader) note(at row) []string {
	return r.canvas.Wrap("! "+r.patch.Notes[at.left], r.text.W, r.canvas.Waiting)
}

// draw returns at most limit of a row's lines, after the first skip.
func (r *Reader) draw(index, skip, limit int) (lines []string) {
	c, at := r.canvas, r.rows[index]
	switch at.kind {
	case rowNote:
		lines = r.note(at)[skip:]
		return lines[:min(len(lines), limit)]
	case rowComment:
		lines = r.drawComment(at)[skip:]
		return lines[:min(len(lines), limit)]
	case rowGap:
		return []string{""}
	case rowFile:
		file := r.patch.Files[at.file]
		right := lineCounts(c, file.Added, file.Removed)
		if len(file.Facts) > 0 {
			right = strings.TrimSpace(c.Muted.Render(strings.Join(file.Facts, ", ")) + " " + right)
		}
		left := changeGlyph(c, file.Kind) + " " + c.Strong.Render(c.Tail(plain.Line(file.Path), r.text.W-c.Width(right)-6)) + " "
		return []string{left + c.Border.Render(strings.Repeat("━", max(r.text.W-c.Width(left)-c.Width(right)-1, 0))) + " " + right}
	case rowHunk:
		heading := plain.Code(r.patch.Files[at.file].Lines[at.left].Text)
		if heading != "" {
			heading = c.Border.Render("┄┄ ") + c.Muted.Render(heading) + " "
		}
		return []string{heading + c.Border.Render(strings.Repeat("┄", max(r.text.W-c.Width(heading), 0)))}
	}
	first, last := r.selected()
	cells, current := r.cells(at), index >= first && index <= last
	lines = make([]string, min(tallest(cells)-skip, limit))
	for i, one := range cells {
		inks := r.inks(one, at.file)
		for y := range lines {
			if i > 0 {
				lines[y] += c.Border.Render("│")
			}
			lines[y] += r.drawCell(one, inks, skip+y, current)
		}
	}
	return lines
}

// An ink is how one byte of a cell is drawn: as a role of the syntax, or as one of these.
type ink uint8

const (
	inkChanged = ink(syntax.Roles) + iota
	inkFound
	inkRemark
)

// inks returns an ink for each byte of a cell's text. A search's match wins over a changed word, and that over the syntax.
func (r *Reader) inks(one cell, file int) []ink {
	inks := make([]ink, len(one.text))
	paint := func(from, to int, with ink) {
		for i := from; i < to; i++ {
			inks[i] = with
		}
	}
	if r.syntax[file] == nil {
		r.syntax[file] = syntax.New(r.patch.Files[file])
	}
	if one.remarks > 0 {
		for _, span := range r.syntax[file].Spans(one.index, one.text[:one.remarks]) {
			paint(span.From, span.To, ink(span.Role))
		}
	}
	paint(one.remarks, len(inks), inkRemark)
	if one.Pair > 0 {
		other, remarks := shownText(&r.patch.Files[file], one.Pair)
		for _, changed := range patch.Words(one.text[:one.remarks], other) {
			paint(changed.From, changed.To, inkChanged)
		}
		if remarks != one.text[one.remarks:] {
			paint(one.remarks, len(inks), inkChanged)
		}
	}
	for at := 0; r.query != ""; {
		found := r.index(one.text[at:])
		if found < 0 {
			break
		}
		at += found + len(r.query)
		paint(at-len(r.query), at, inkFound)
	}
	return inks
}

func (r *Reader) drawCell(one cell, inks []ink, y int, current bool) string {
	c := r.canvas
	if y >= len(one.breaks)-1 {
		return strings.Repeat(" ", one.width)
	}
	side := c.Same
	switch one.Op {
	case patch.Added:
		side = c.Added
	case patch.Removed:
		side = c.Removed
	}
	var gutter, out strings.Builder
	for _, number := range one.numbers {
		label := ""
		if number > 0 && y == 0 {
			label = strconv.Itoa(number)
		}
		fmt.Fprintf(&gutter, "%*s ", r.digits, label)
	}
	sign, numbers := string(one.Op)+" ", c.Muted
	if y > 0 {
		sign = "↪ " + strings.Repeat(" ", one.hang)
	}
	if current {
		numbers = c.Badge
	}
	out.WriteString(numbers.Render(gutter.String()) + side.Sign.Render(sign))

	styles := append(side.Code[:], side.Word, c.Found, c.Muted.Inherit(side.Text))
	used := gutter.Len() + c.Width(sign)
	for from, end := one.breaks[y], one.breaks[y+1]; from < end; {
		to := from
		for to < end && inks[to] == inks[from] { // By clusters, so that no style splits one.
			cluster, cells := ansi.FirstGraphemeCluster(one.text[to:end], ansi.Method(c.Method))
			to, used = to+len(cluster), used+cells
		}
		out.WriteString(styles[inks[from]].Render(one.text[from:to]))
		from = to
	}
	return out.String() + side.Text.Render(strings.Repeat(" ", max(one.width-used, 0)))
}
