package vt

import (
	"bytes"
	"strings"
	"unicode"
)

// Find returns the nearest match that begins strictly after from, or before it.
// It looks across wrapped rows, and ignores case unless text has capitals.
func (t *Terminal) Find(text string, from Point, backward bool) (Span, bool) {
	if text == "" {
		return Span{}, false
	}
	s := search{term: t, needle: []byte(text), fold: !strings.ContainsFunc(text, unicode.IsUpper)}
	oldest, top := t.Lines()
	for line := clamp(from.Line, oldest, top+t.rows-1); line >= oldest && line < top+t.rows; {
		whole := t.LineAt(Point{Line: line})
		s.load(whole)
		if match, found := s.nearest(from, backward); found {
			return match, true
		}
		line = whole.To.Line + 1
		if backward {
			line = whole.From.Line - 1
		}
	}
	return Span{}, false
}

// A search holds one unwrapped line at a time.
type search struct {
	term   *Terminal
	needle []byte
	fold   bool

	first int // the line's first row
	text  []byte
	ends  []int // where each row ends in text
}

func (s *search) load(whole Span) {
	s.first, s.text, s.ends = whole.From.Line, s.text[:0], s.ends[:0]
	for _, r := range s.term.lines(whole.From.Line, whole.To.Line+1) {
		for _, c := range r.cells {
			s.text = s.appendChar(s.text, c.char)
		}
		s.ends = append(s.ends, len(s.text))
	}
}

func (s *search) appendChar(out []byte, char rune) []byte {
	switch {
	case s.fold && char >= firstCluster:
		return append(out, strings.ToLower(s.term.clusters.text[char-firstCluster])...)
	case s.fold && char != wideTail:
		char = unicode.ToLower(char)
	}
	return s.term.clusters.appendText(out, char)
}

func (s *search) nearest(from Point, backward bool) (Span, bool) {
	var at int
	if backward {
		at = bytes.LastIndex(s.text[:min(s.offset(from)+len(s.needle)-1, len(s.text))], s.needle)
	} else {
		start := s.offset(Point{from.Line, min(from.Col, MaxSize) + 1})
		if at = bytes.Index(s.text[start:], s.needle); at >= 0 {
			at += start
		}
	}
	if at < 0 {
		return Span{}, false
	}
	return Span{s.character(at).From, s.character(at + len(s.needle) - 1).To}, true
}

// offset returns where in the text the first character at or after p begins.
func (s *search) offset(p Point) int {
	y, offset := p.Line-s.first, 0
	switch {
	case y < 0:
		return 0
	case y >= len(s.ends):
		return len(s.text)
	case y > 0:
		offset = s.ends[y-1]
	}
	var scratch []byte
	for _, r := range s.term.lines(p.Line, p.Line+1) {
		for _, c := range r.cells[:clamp(p.Col, 0, len(r.cells))] {
			scratch = s.appendChar(scratch, c.char)
		}
	}
	return offset + len(scratch)
}

// character returns the cells of the character that holds a byte of the text.
func (s *search) character(offset int) Span {
	y := 0
	for s.ends[y] <= offset {
		y++
	}
	if y > 0 {
		offset -= s.ends[y-1]
	}
	var scratch []byte
	for line, r := range s.term.lines(s.first+y, s.first+y+1) {
		for x, c := range r.cells {
			if scratch = s.appendChar(scratch, c.char); len(scratch) > offset {
				return Span{Point{line, x}, Point{line, x + r.width(x) - 1}}
			}
		}
	}
	return Span{}
}
