package tty

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// emojiModifiers are the joiner, the two selectors and the skin tones.
var emojiModifiers = []string{"\u200d", "\ufe0e", "\ufe0f", "🏻", "🏼", "🏽", "🏾", "🏿"}

func hasEmojiModifier(text []byte) bool {
	return slices.ContainsFunc(emojiModifiers, func(modifier string) bool { return bytes.Contains(text, []byte(modifier)) })
}

// pinEmoji keeps the borders aligned beside emoji sequences. Unless a terminal has agreed to measure by
// grapheme, it may draw one in any number of columns, so the cursor is put where it belongs after each.
func pinEmoji(frame []byte) (out []byte) {
	for len(frame) > 0 {
		if frame[0] < ' ' { // An emoji within a sequence, such as a link's, is not on the screen.
			_, _, n, _ := ansi.DecodeSequence(frame, ansi.NormalState, nil)
			out, frame = append(out, frame[:n]...), frame[n:]
			continue
		}
		grapheme, width := ansi.FirstGraphemeCluster(frame, ansi.WcWidth)
		frame = frame[len(grapheme):]
		if width == 0 || !hasEmojiModifier(grapheme) {
			out = append(out, grapheme...)
			continue
		}
		// A selector makes some terminals draw into the next column, and whatever is
		// then written there erases the emoji. So it takes a blank along, or is left out.
		if text := string(grapheme); ansi.StringWidth(text) > width {
			var spaced bool
			if frame, spaced = bytes.CutPrefix(frame, []byte(" ")); spaced {
				width++
			} else {
				grapheme = []byte(strings.ReplaceAll(text, "\ufe0f", ""))
			}
		}
		out = append(out, ansi.SaveCursor+strings.Repeat(" ", width)+ansi.RestoreCursor...)
		out = append(append(out, grapheme...), ansi.RestoreCursor+ansi.CursorForward(width)...)
	}
	return out
}

// isEmojiSequence reports whether a cell has an emoji with a modifier. The test of its length quickly rules out letters and borders.
func isEmojiSequence(c cell) bool {
	return len(c.text) > len("─") && hasEmojiModifier([]byte(c.text))
}
