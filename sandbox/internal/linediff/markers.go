package linediff

import (
	"bytes"
	"slices"
	"strings"
)

// Markers are git's usual conflict markers, with a label for each side. No ordinary text may hold a label.
type Markers struct{ Left, Right string }

const usualWidth = 7

// Merge is like the function [Merge], and puts both sides of each conflict between markers.
func (m Markers) Merge(base, left, right Text) (merged []byte, clean bool) {
	ending := "\n"
	if left.endsLinesInCRLF() || right.endsLinesInCRLF() {
		ending = "\r\n"
	}
	return merge(base, left, right, func(text, left, right []byte) []byte {
		ours, theirs := slices.Collect(bytes.Lines(left)), slices.Collect(bytes.Lines(right))
		for len(ours) > 0 && len(theirs) > 0 && bytes.Equal(ours[0], theirs[0]) {
			text, ours, theirs = appendLines(text, ours[0]), ours[1:], theirs[1:]
		}
		shared := 0
		for shared < min(len(ours), len(theirs)) && bytes.Equal(ours[len(ours)-1-shared], theirs[len(theirs)-1-shared]) {
			shared++
		}
		tail := slices.Concat(ours[len(ours)-shared:]...)
		left, right = slices.Concat(ours[:len(ours)-shared]...), slices.Concat(theirs[:len(theirs)-shared]...)

		// Wider markers tell the divider from a side's own line, such as a heading's underline or an older conflict's divider.
		width := usualWidth
		for countDividers(left, width)+countDividers(right, width) > 0 {
			width++
		}
		opening, divider, closing := m.lines(width)
		for _, lines := range [][]byte{[]byte(opening + ending), left, []byte(divider + ending), right, []byte(closing + ending), tail} {
			text = appendLines(text, lines)
		}
		return text
	})
}

func (t Text) endsLinesInCRLF() bool {
	return t.Len() > 0 && bytes.HasSuffix(t.line(0), []byte("\r\n"))
}

func (m Markers) lines(width int) (opening, divider, closing string) {
	return strings.Repeat("<", width) + " " + m.Left, strings.Repeat("=", width), strings.Repeat(">", width) + " " + m.Right
}

// In reports whether text has a label anywhere, so also after a formatter has been at the markers.
func (m Markers) In(text []byte) bool {
	return bytes.Contains(text, []byte(m.Left)) || bytes.Contains(text, []byte(m.Right))
}

// Dividers counts the lines that look like the one between the sides of a conflict.
func Dividers(text []byte) int { return countDividers(text, usualWidth) }

func countDividers(text []byte, width int) (count int) {
	divider := strings.Repeat("=", width)
	for line := range bytes.Lines(text) {
		if string(withoutEnding(line)) == divider {
			count++
		}
	}
	return count
}

func withoutEnding(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }

// Keep settles each conflict in text for one side. Markers that are no longer whole stay.
func (m Markers) Keep(text []byte, left bool) []byte {
	lines := slices.Collect(bytes.Lines(text))
	find := func(from int, marker string) int {
		for from < len(lines) && string(withoutEnding(lines[from])) != marker {
			from++
		}
		return from
	}
	for i := 0; i < len(lines); i++ {
		opening, divider, closing := m.lines(len(lines[i]) - len(bytes.TrimLeft(lines[i], "<")))
		if string(withoutEnding(lines[i])) != opening {
			continue
		}
		middle := find(i, divider)
		if end := find(middle, closing); end < len(lines) {
			kept := lines[middle+1 : end]
			if left {
				kept = lines[i+1 : middle]
			}
			lines = slices.Concat(lines[:i], kept, lines[end+1:])
			i-- // What is kept may begin with an older conflict.
		}
	}
	return slices.Concat(lines...)
}
