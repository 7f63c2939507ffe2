package profile

import (
	"fmt"
	"io"
	"strings"

	"github.com/baton/baton/agents"
)

// A liveText prints an answer as it arrives.
type liveText struct {
	out   io.Writer
	shown string
}

// grow prints what is new in the text so far. It holds back blanks at the end, since a CR may turn out to be half of a CRLF.
func (l *liveText) grow(soFar string) {
	text := strings.TrimSpace(soFar)
	if added, goesOn := strings.CutPrefix(text, l.shown); goesOn {
		fmt.Fprint(l.out, spellControls(added))
		l.shown = text
	}
}

// follow is grow for a model that may begin its answer anew.
func (l *liveText) follow(progress agents.Progress) {
	if progress.Restarted && l.shown != "" {
		l.breakOff()
		fmt.Fprint(l.out, faintLine("That answer broke off, and the model has begun another."))
	}
	l.grow(progress.Text)
}

// breakOff ends the answer's last line.
func (l *liveText) breakOff() {
	if l.shown != "" {
		fmt.Fprintln(l.out)
	}
	l.shown = ""
}
