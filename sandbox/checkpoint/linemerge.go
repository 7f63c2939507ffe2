package checkpoint

import "bytes"

// mergeLines makes both the edits from base to left and those from base to right.
// Edits of neighbouring lines merge, where git's would not: turns often add to a
// file one after the other.
func mergeLines(base, left, right text) (merged []byte, ok bool) {
	emit := func(lines []byte) {
		if len(lines) > 0 && len(merged) > 0 && merged[len(merged)-1] != '\n' {
			// It is no longer the last line.
			if bytes.HasSuffix(lines, []byte("\r\n")) {
				merged = append(merged, '\r')
			}
			merged = append(merged, '\n')
		}
		merged = append(merged, lines...)
	}
	next := 0
	apply := func(side text, edits []edit) []edit {
		emit(base.lines(span{next, edits[0].from.start}))
		emit(side.lines(edits[0].to))
		next = edits[0].from.end
		return edits[1:]
	}
	lefts, rights := diffLines(base, left), diffLines(base, right)
	for len(lefts) > 0 && len(rights) > 0 {
		l, r := lefts[0], rights[0]
		newLeft, newRight := left.lines(l.to), right.lines(r.to)
		switch leftFirst, rightFirst := l.from.end <= r.from.start, r.from.end <= l.from.start; {
		case l.from == r.from && bytes.Equal(newLeft, newRight):
			lefts, rights = apply(left, lefts), rights[1:]
		case leftFirst == rightFirst: // They overlap, or insert at one place.
			return nil, false
		case (l.from.end == r.from.start || r.from.end == l.from.start) && shareLine(newLeft, newRight):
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
	emit(base.lines(span{next, base.len()}))
	return merged, true
}

func shareLine(a, b []byte) bool {
	seen := map[string]bool{}
	for line := range bytes.Lines(a) {
		seen[string(bytes.TrimRight(line, "\r\n"))] = true
	}
	for line := range bytes.Lines(b) {
		if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 && seen[string(line)] {
			return true
		}
	}
	return false
}
