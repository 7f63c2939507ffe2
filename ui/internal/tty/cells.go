package tty

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// A cell is one column of a row. The further columns of a wide character are zero cells.
type cell struct {
	text string
	pen
}

// A pen is the SGR sequences since the last reset, and the sequence that opened a hyperlink.
type pen struct{ style, link string }

var blank = cell{text: " "}

// appendCells appends exactly width cells. Of row's controls it keeps only SGR and hyperlinks,
// so nothing else in a row can act on the terminal.
func appendCells(cells []cell, row string, width int, measure Measure) []cell {
	var with pen
	method := measure.For(row)
	cells = slices.Grow(cells, width)
	for row != "" {
		text, columns := row[:1], 1
		switch {
		case row[0] == ansi.ESC:
			row = with.follow(row)
			continue
		case row[0] < ' ' || row[0] == ansi.DEL:
			row = row[1:]
			continue
		case row[0] >= utf8.RuneSelf || (len(row) > 1 && row[1] >= utf8.RuneSelf):
			text, columns = ansi.FirstGraphemeCluster(row, method)
		}
		row = row[len(text):]
		if len(text) > 1 || text[0] >= utf8.RuneSelf {
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				text = strings.Repeat("?", columns)
			}
		}
		if len(cells)+columns > width {
			break
		}
		if columns == 0 {
			combine(cells, text)
			continue
		}
		cells = append(cells, cell{text, with})
		for range columns - 1 {
			cells = append(cells, cell{})
		}
	}
	for len(cells) < width {
		cells = append(cells, blank)
	}
	return cells
}

// combine adds a mark to the last character.
func combine(cells []cell, mark string) {
	for x := len(cells) - 1; x >= 0; x-- {
		if cells[x].text != "" {
			cells[x].text += mark
			return
		}
	}
}

// follow takes in the escape sequence that row begins with, and returns what comes after it.
func (p *pen) follow(row string) (rest string) {
	if n := lengthOfSGR(row); n > 0 {
		switch sequence := row[:n]; {
		case sequence == "\x1b[m" || sequence == "\x1b[0m":
			p.style = ""
		case strings.HasPrefix(sequence, "\x1b[0;"):
			p.style = sequence
		default:
			p.style += sequence
		}
		return row[n:]
	}
	sequence, _, n, _ := ansi.DecodeSequence(row, ansi.NormalState, nil)
	if body, isLink := strings.CutPrefix(sequence, "\x1b]8;"); isLink {
		content := strings.TrimSuffix(strings.TrimSuffix(body, "\a"), "\x1b\\")
		_, address, _ := strings.Cut(content, ";")
		terminated := content != body
		harmless := utf8.ValidString(content) && !strings.ContainsFunc(content, unicode.IsControl)
		p.link = ""
		if address != "" && terminated && harmless {
			p.link = sequence
		}
	}
	return row[max(n, 1):]
}

// lengthOfSGR is zero unless row begins with such a sequence.
func lengthOfSGR(row string) int {
	if !strings.HasPrefix(row, "\x1b[") {
		return 0
	}
	for i := 2; i < len(row); i++ {
		if row[i] == 'm' {
			return i + 1
		}
		if row[i] < '0' || row[i] > ';' {
			break
		}
	}
	return 0
}
