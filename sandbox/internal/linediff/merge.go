package linediff

import "bytes"

// Merge returns base with both the edits that lead to left and those that lead to right. It is not ok if they conflict.
// Edits of neighbouring lines merge, where git's would not: turns often add to a file one after the other.
func Merge(base, left, right Text) (merged []byte, ok bool) {
	emit := func(lines []byte) { merged = appendLines(merged, lines) }
	next := 0
	apply := func(side Text, edits []Edit) []Edit {
		emit(base.lines(Span{next, edits[0].From.Start}))
		emit(side.lines(edits[0].To))
		next = edits[0].From.End
		return edits[1:]
	}
	lefts, rights := Diff(base, left), Diff(base, right)
	for len(lefts) > 0 && len(rights) > 0 {
		l, r := lefts[0], rights[0]
		newLeft, newRight := left.lines(l.To), right.lines(r.To)
		switch leftFirst, rightFirst := l.From.End <= r.From.Start, r.From.End <= l.From.Start; {
		case l.From == r.From && bytes.Equal(newLeft, newRight):
			lefts, rights = apply(left, lefts), rights[1:]
		case leftFirst == rightFirst: // They overlap, or insert at one place.
			return nil, false
		case (l.From.End == r.From.Start || r.From.End == l.From.Start) && shareLine(newLeft, newRight):
			return nil, false // One may have made part of the other's edit, which would come twice.
		case leftFirst:
			lefts = apply(left, lefts)
		default:
			rights = apply(right, rights)
		}
	}
	for len(lefts) > 0 {
		lefts = apply(left, lefts)
	}
	for len(rights) > 0 {
		rights = apply(right, rights)
	}
	emit(base.lines(Span{next, base.Len()}))
	return merged, true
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
