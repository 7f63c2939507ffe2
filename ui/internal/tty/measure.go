package tty

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A Measure is how a terminal counts the columns of text. Its methods are those of [ansi.Method].
type Measure ansi.Method

// For returns a method that gives text this measure. The first use of wcwidth beyond Latin fills a table of
// 2 MB, which would hold up the first frame. So text on which the two methods agree is measured by grapheme.
func (m Measure) For(text string) ansi.Method {
	if ansi.Method(m) == ansi.WcWidth && strings.ContainsFunc(text, mayDiffer) {
		return ansi.WcWidth
	}
	return ansi.GraphemeWidth
}

// mayDiffer is false for Latin, and for the punctuation and symbols that screens are drawn with.
func mayDiffer(r rune) bool {
	return r >= 0x300 && (r < '‐' || r > '‧') && (r < '‰' || r > '⁞') && (r < '←' || r > '⯿')
}

// StringWidth measures styled text.
func (m Measure) StringWidth(text string) int { return m.For(text).StringWidth(text) }

// Truncate shortens styled text to width, with tail at its end.
func (m Measure) Truncate(text string, width int, tail string) string {
	return m.For(text+tail).Truncate(text, width, tail)
}

// TruncateLeft takes columns from the start of styled text, and puts prefix there.
func (m Measure) TruncateLeft(text string, columns int, prefix string) string {
	return m.For(prefix+text).TruncateLeft(text, columns, prefix)
}

// Wrap breaks styled text into lines, at spaces and breakpoints.
func (m Measure) Wrap(text string, width int, breakpoints string) string {
	return m.For(text).Wrap(text, width, breakpoints)
}
