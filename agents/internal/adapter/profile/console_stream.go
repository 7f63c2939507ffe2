package profile

import (
	"fmt"
	"io"
	"strings"
)

// A liveText prints an answer as it arrives.
type liveText struct {
	out   io.Writer
	shown string
}

// grow prints what is new in the text so far. Blanks at its end wait for what follows, which may be the other half of a CRLF.
// After a retry, nothing is printed for as long as the new text says the same as the old.
func (l *liveText) grow(soFar string) {
	if text := strings.TrimSpace(soFar); !strings.HasPrefix(l.shown, text) {
		l.show(text)
	}
}

// end makes sure that the screen ends with the whole text, and a line break.
func (l *liveText) end(whole string) {
	l.show(strings.TrimSpace(whole))
	l.breakOff()
}

func (l *liveText) show(text string) {
	if !strings.HasPrefix(text, l.shown) {
		l.breakOff()
		fmt.Fprint(l.out, aside("The connection broke, and the model has begun another answer."))
	}
	fmt.Fprint(l.out, spellControls(text[len(l.shown):]))
	l.shown = text
}

func (l *liveText) breakOff() {
	if l.shown != "" {
		fmt.Fprintln(l.out)
	}
	l.shown = ""
}
