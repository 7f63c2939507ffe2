package vt

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// An emoji sequence has selectors, joiners or skin tones. wcwidth and graphemes give
// it different widths, so a viewer may need more or fewer columns for it than its
// program gave it here. This file lays a row out by the viewer's measure.

func isSkinTone(r rune) bool { return r >= 0x1f3fb && r <= 0x1f3ff }

func isEmojiModifier(r rune) bool {
	return r == zeroWidthJoiner || r == '\ufe0e' || r == '\ufe0f' || isSkinTone(r)
}

// fitEmoji returns a cell for each of the viewer's columns, and the column in which
// the cell at x is then shown. Sequences are simplified only in a row that has no
// room for them.
func (t *Terminal) fitEmoji(cells []cell, view View, x int) (fitted []cell, shownAt int) {
	hasModifier := func(c cell) bool {
		return isSkinTone(c.char) || (c.char >= firstCluster && strings.ContainsFunc(t.clusters.text[c.char-firstCluster], isEmojiModifier))
	}
	if !slices.ContainsFunc(cells, hasModifier) {
		return cells, x
	}
	fitted, shownAt = t.layOut(cells, view.Measure, x, false)
	if len(fitted) > view.Cols {
		return t.layOut(cells, view.Measure, x, true)
	}
	return fitted, shownAt
}

// layOut pads a sequence that needs fewer columns than it has. One that needs more
// pushes the text after it, until runs of blanks have made up for that.
func (t *Terminal) layOut(cells []cell, measure ansi.Method, x int, simplify bool) (fitted []cell, shownAt int) {
	isBlank := func(at int) bool { return at >= len(cells) || cells[at].char == ' ' }
	for at := 0; at < len(cells); {
		text, width := []byte(nil), (&row{cells: cells}).width(at)
		if joiner(cells[at].char) || (at+width < len(cells) && joiner(cells[at+width].char)) {
			text, width = t.graphemeAt(cells[at:])
		}
		pushed, style := len(fitted)-at, cells[at].style
		if at <= x {
			shownAt = x + pushed
		}
		switch {
		case bytes.ContainsFunc(text, isEmojiModifier):
			if at+width == len(cells) { // tmux would join the border that follows the row.
				text = bytes.TrimSuffix(text, []byte(string(zeroWidthJoiner)))
			}
			if simplify && roomFor(text, measure) > width {
				text = simplified(text, measure, width)
			}
			used := max(measure.StringWidth(string(text)), 1)
			room := max(used, width-pushed)
			if !isBlank(at + width) {
				room = max(room, roomFor(text, measure))
			}
			fitted = append(fitted, cell{t.clusters.intern(text), style})
			fitted = append(fitted, slices.Repeat([]cell{{wideTail, style}}, used-1)...)
			fitted = append(fitted, slices.Repeat([]cell{{' ', style}}, room-used)...)
		case pushed > 0 && isBlank(at) && isBlank(at+1):
		default:
			fitted = append(fitted, cells[at:at+width]...)
		}
		at += width
	}
	if x >= len(cells) {
		shownAt = max(x, len(fitted))
	}
	return fitted, shownAt
}

// roomFor allows for terminals that draw by grapheme without saying so.
func roomFor(text []byte, measure ansi.Method) int {
	return max(measure.StringWidth(string(text)), ansi.StringWidth(string(text)))
}

// simplified returns a sequence without its modifiers, or else its first member, so
// that it fits in width columns. Letters are never dropped.
func simplified(text []byte, measure ansi.Method, width int) []byte {
	firstMember, _, _ := bytes.Cut(text, []byte(string(zeroWidthJoiner)))
	for _, part := range [][]byte{text, firstMember} {
		plain := []byte(string(slices.DeleteFunc(bytes.Runes(part), isEmojiModifier)))
		if len(plain) > 0 && roomFor(plain, measure) <= width {
			return plain
		}
	}
	return text
}
