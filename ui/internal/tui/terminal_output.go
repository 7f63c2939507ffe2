package tui

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// terminalFile is what Bubble Tea needs to recognize its output as a terminal.
type terminalFile interface {
	io.ReadWriteCloser
	Fd() uintptr
}

// An emojiPinner keeps the borders aligned beside emoji sequences. Unless a terminal
// has agreed to measure by grapheme, it may draw one in any number of columns, so
// the cursor is put where the renderer believes it to be after each.
type emojiPinner struct {
	terminalFile
	// agreed means that the renderer has switched the terminal to mode 2027.
	agreed bool
}

// emojiModifiers are the joiner, the two selectors and the skin tones.
var emojiModifiers = []string{"\u200d", "\ufe0e", "\ufe0f", "🏻", "🏼", "🏽", "🏾", "🏿"}

func hasEmojiModifier(text []byte) bool {
	return slices.ContainsFunc(emojiModifiers, func(modifier string) bool { return bytes.Contains(text, []byte(modifier)) })
}

// Write takes whole frames, as the renderer writes them.
func (p *emojiPinner) Write(frame []byte) (int, error) {
	p.agreed = p.agreed || bytes.Contains(frame, []byte(ansi.SetModeUnicodeCore))
	if p.agreed || !hasEmojiModifier(frame) {
		return p.terminalFile.Write(frame)
	}
	if _, err := p.terminalFile.Write(pinEmoji(frame)); err != nil {
		return 0, err
	}
	return len(frame), nil
}

func pinEmoji(frame []byte) (out []byte) {
	for len(frame) > 0 {
		if frame[0] < ' ' { // An emoji within a sequence, such as a title's, is not on the screen.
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
