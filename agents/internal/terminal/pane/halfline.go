package pane

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	// halfLinePatience is how long a script's input waits for a person's line to end.
	halfLinePatience = 3 * time.Second
	// echoTime is how long a key may take to show.
	echoTime = time.Second
	// halfLineTail is how many of the last characters are kept, to look for on the screen.
	halfLineTail = 12
)

var errHalfLine = errors.New("somebody has typed half a line there, so nothing was sent: " +
	"try again once that is entered or cleared, or add --force")

// A halfLine is what people have typed since their last Enter.
type halfLine struct {
	text []rune
	// lost counts the characters before text.
	lost    int
	typedAt time.Time
}

func (h *halfLine) press(key control.Key) {
	clears := key.Ctrl && (key.Text == "c" || key.Text == "u" || key.Text == "d")
	switch {
	case key.Name == control.KeyEnter && key.Modifiers == control.Modifiers{}, clears:
		*h = halfLine{}
	case key.Name == control.KeyBackspace && len(h.text) > 0:
		h.text = h.text[:len(h.text)-1]
	case key.Name == control.KeyBackspace:
		h.lost = max(h.lost-1, 0)
	case key.Text != "" && !key.Ctrl && !key.Alt:
		h.add(key.Text)
	}
}

// paste only counts the characters, since agent CLIs show a label in place of a long paste.
func (h *halfLine) paste(text string, modes vt.Modes) {
	if end := strings.LastIndexAny(text, "\r\n"); end >= 0 && !modes.BracketedPaste {
		*h, text = halfLine{}, text[end+1:]
	}
	h.text, h.lost, h.typedAt = nil, h.lost+len(h.text)+utf8.RuneCountInString(text), time.Now()
}

func (h *halfLine) add(text string) {
	h.text, h.typedAt = append(h.text, []rune(text)...), time.Now()
	if extra := len(h.text) - halfLineTail; extra > 0 {
		h.text, h.lost = h.text[extra:], h.lost+extra
	}
}

// hasHalfLineLocked tells a line in the making from keys that were commands, as in a
// pager or a menu, by whether they show.
func (p *Pane) hasHalfLineLocked() bool {
	h := &p.halfLine
	if p.terminal == nil || len(h.text)+h.lost == 0 {
		return false
	}
	words := strings.Fields(string(h.text))
	if len(words) == 0 || time.Since(h.typedAt) < echoTime || p.terminal.readsLines() {
		return true
	}
	_, top := p.term.Lines()
	_, y := p.term.Cursor()
	if len(h.text) < 3 { // So little could be anywhere by chance.
		return strings.Contains(p.term.RowText(top+y), words[0])
	}
	// Programs wrap the line at its blanks, and inside borders of their own.
	screen := p.term.Text(vt.TextOptions{From: top, Unwrap: true})
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(screen, word) })
}

// awaitWholeLineLocked lets go of the mutex until no line is half typed.
func (p *Pane) awaitWholeLineLocked(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, halfLinePatience, errHalfLine)
	defer cancel()
	for p.hasHalfLineLocked() {
		p.mu.Unlock()
		select {
		case <-time.After(frameInterval):
		case <-ctx.Done():
		}
		p.mu.Lock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}
