package vt

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Point is a cell. Line is a number as in [Terminal.Lines].
type Point struct{ Line, Col int }

// Compare orders points as they are read.
func (p Point) Compare(q Point) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Col, q.Col))
}

// A Span is the cells from one point to a later one, both included.
type Span struct{ From, To Point }

// columns returns the span's part of a row, widened to whole characters. It may
// reach beyond the cells that the row stores.
func (s Span) columns(line int, cells []cell, cols int) (from, to int) {
	if line < s.From.Line || line > s.To.Line {
		return 0, 0
	}
	to = cols
	if line == s.From.Line {
		from = clamp(s.From.Col, 0, cols)
	}
	if line == s.To.Line {
		to = clamp(s.To.Col, -1, cols-1) + 1
	}
	if from >= to {
		return 0, 0
	}
	if from < len(cells) && cells[from].char == wideTail {
		from--
	}
	if to < len(cells) && cells[to].char == wideTail {
		to++
	}
	return from, to
}

// Between returns the text of a span. It joins wrapped rows, and trims the
// blanks that end a line.
func (t *Terminal) Between(span Span) string {
	var out []byte
	oldest, top := t.Lines()
	last := min(span.To.Line, top+t.rows-1)
	for line, r := range t.lines(max(span.From.Line, oldest), last+1) {
		from, to := span.columns(line, r.cells, t.cols)
		out = t.appendCells(out, r.cells[min(from, len(r.cells)):min(to, len(r.cells))])
		if !r.wrapped || line == last {
			out = bytes.TrimRight(out, " ")
			if line < last {
				out = append(out, '\n')
			}
		}
	}
	return string(out)
}

// RowText returns one row as plain text, without the blanks that end it.
func (t *Terminal) RowText(line int) string {
	return t.Between(Span{Point{line, 0}, Point{line, t.cols - 1}})
}

// LineAt returns the whole of the wrapped line that a point is on.
func (t *Terminal) LineAt(p Point) Span {
	oldest, top := t.Lines()
	first := clamp(p.Line, oldest, top+t.rows-1)
	last := first
	for first > oldest && t.wraps(first-1) {
		first--
	}
	for last < top+t.rows-1 && t.wraps(last) {
		last++
	}
	return Span{Point{first, 0}, Point{last, t.cols - 1}}
}

func (t *Terminal) wraps(line int) bool {
	if h := &t.history; line < h.end {
		_, wrapped := h.line(line)
		return wrapped
	}
	return t.screen.rows[line-t.history.end].wrapped
}

// wordPunctuation stays within a word, so that a path or an address is one.
const wordPunctuation = "_-./~:@%+=?&#\\"

// WordAt returns the word at a point, across wrapped rows. Between words it
// returns the one character.
func (t *Terminal) WordAt(p Point) Span {
	whole := t.LineAt(p)
	p = Point{clamp(p.Line, whole.From.Line, whole.To.Line), clamp(p.Col, 0, t.cols-1)}
	var word Span
	inWord := false
	for line, r := range t.lines(whole.From.Line, whole.To.Line+1) {
		for x, c := range r.cells {
			if c.char == wideTail {
				continue
			}
			here := Span{Point{line, x}, Point{line, x + r.width(x) - 1}}
			switch {
			case t.isWord(c.char) && inWord:
				word.To = here.To
			case t.isWord(c.char):
				word, inWord = here, true
			case here.From.Compare(p) > 0:
				return holding(word, inWord, p)
			case here.To.Compare(p) >= 0:
				return here
			default:
				inWord = false
			}
		}
	}
	return holding(word, inWord, p)
}

func holding(word Span, valid bool, p Point) Span {
	if valid && word.From.Compare(p) <= 0 && word.To.Compare(p) >= 0 {
		return word
	}
	return Span{p, p}
}

func (t *Terminal) isWord(char rune) bool {
	if char >= firstCluster {
		char, _ = utf8.DecodeRuneInString(t.clusters.text[char-firstCluster])
	}
	return unicode.IsLetter(char) || unicode.IsNumber(char) || strings.ContainsRune(wordPunctuation, char)
}
