package linediff

import "bytes"

// Merge returns base with both the edits that lead to left and those that lead to right. It is not ok if they conflict.
// Edits of neighbouring lines merge, where git's would not: turns often add to a file one after the other.
func Merge(base, left, right Text) (merged []byte, ok bool) {
	if merged, ok = merge(base, left, right, func(text, _, _ []byte) []byte { return text }); !ok {
		return nil, false
	}
	return merged, true
}

// merge calls conflict to append to the text so far what stands for lines that the two sides have changed differently.
func merge(base, left, right Text, conflict func(text, left, right []byte) []byte) (merged []byte, clean bool) {
	lefts, rights := side{left, Diff(base, left)}, side{right, Diff(base, right)}
	next, clean := 0, true
	for len(lefts.edits) > 0 || len(rights.edits) > 0 {
		var span Span
		var lines []byte
		switch first, collide := order(&lefts, &rights); {
		case collide:
			var other []byte
			span, lines, other = takeCollision(base, &lefts, &rights)
			if !bytes.Equal(lines, other) {
				merged = conflict(appendLines(merged, base.lines(Span{next, span.Start})), lines, other)
				next, clean = span.End, false
				continue
			}
		case first == nil:
			rights.take()
			span, lines = lefts.take()
		default:
			span, lines = first.take()
		}
		merged, next = appendLines(appendLines(merged, base.lines(Span{next, span.Start})), lines), span.End
	}
	return appendLines(merged, base.lines(Span{next, base.Len()})), clean
}

// A side is a text, and those of the edits that lead to it which are still to be merged.
type side struct {
	Text
	edits []Edit
}

func (s *side) take() (replaced Span, lines []byte) {
	e := s.edits[0]
	s.edits = s.edits[1:]
	return e.From, s.lines(e.To)
}

// order returns the side whose next edit comes first, or nil if those are the same or collide.
func order(left, right *side) (first *side, collide bool) {
	if len(left.edits) == 0 {
		return right, false
	} else if len(right.edits) == 0 {
		return left, false
	}
	l, r := left.edits[0], right.edits[0]
	newLeft, newRight := left.lines(l.To), right.lines(r.To)
	switch leftFirst, rightFirst := l.From.End <= r.From.Start, r.From.End <= l.From.Start; {
	case l.From == r.From && bytes.Equal(newLeft, newRight):
		return nil, false
	case leftFirst == rightFirst: // They overlap, or insert at one place.
		return nil, true
	case (l.From.End == r.From.Start || r.From.End == l.From.Start) && shareLine(newLeft, newRight):
		return nil, true // One may have made part of the other's edit, which would come twice.
	case leftFirst:
		return left, false
	}
	return right, false
}

// takeCollision takes the next edit of each side and all that touch those. It returns their span of base, and what each side has there.
func takeCollision(base Text, left, right *side) (span Span, ofLeft, ofRight []byte) {
	start := min(left.edits[0].From.Start, right.edits[0].From.Start)
	span = Span{start, start}
	sides, texts, reached := [2]*side{left, right}, [2][]byte{}, [2]int{start, start}
	for grown := true; grown; {
		grown = false
		for i, s := range sides {
			if len(s.edits) > 0 && s.edits[0].From.Start <= span.End {
				replaced, lines := s.take()
				texts[i] = append(append(texts[i], base.lines(Span{reached[i], replaced.Start})...), lines...)
				reached[i], span.End, grown = replaced.End, max(span.End, replaced.End), true
			}
		}
	}
	return span, append(texts[0], base.lines(Span{reached[0], span.End})...), append(texts[1], base.lines(Span{reached[1], span.End})...)
}

// appendLines gives a last line that had no ending one, now that more follows it.
func appendLines(text, lines []byte) []byte {
	if len(lines) > 0 && len(text) > 0 && text[len(text)-1] != '\n' {
		if bytes.HasSuffix(lines, []byte("\r\n")) || bytes.HasSuffix(text[:bytes.LastIndexByte(text, '\n')+1], []byte("\r\n")) {
			text = append(text, '\r')
		}
		text = append(text, '\n')
	}
	return append(text, lines...)
}

func shareLine(a, b []byte) bool {
	seen := map[string]bool{}
	for line := range bytes.Lines(a) {
		seen[string(bytes.TrimRight(line, "\r\n"))] = true
	}
	for line := range bytes.Lines(b) {
		line = bytes.TrimRight(line, "\r\n")
		if len(line) > 0 && seen[string(line)] {
			return true
		}
	}
	return false
}
