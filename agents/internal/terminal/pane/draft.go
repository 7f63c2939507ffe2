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
	// draftPatience is how long a script's input waits for a person's line to end.
	draftPatience = 3 * time.Second
	// echoTime is how long a key may take to show.
	echoTime  = time.Second
	draftTail = 12
)

var errDraft = errors.New("somebody has typed half a line there, so nothing was sent: try again once that is entered or cleared, or add --force")

// A draft is what people have typed since their last Enter.
type draft struct {
	text []rune
	// lost counts the characters before text.
	lost    int
	typedAt time.Time
}

func (d *draft) press(key control.Key) {
	switch {
	case key.Name == control.KeyEnter && key.Modifiers == control.Modifiers{}, key.Ctrl && (key.Text == "c" || key.Text == "u" || key.Text == "d"):
		*d = draft{}
	case key.Name == control.KeyBackspace && len(d.text) > 0:
		d.text = d.text[:len(d.text)-1]
	case key.Name == control.KeyBackspace:
		d.lost = max(d.lost-1, 0)
	case key.Text != "" && !key.Ctrl && !key.Alt:
		d.add(key.Text)
	}
}

// paste is a draft however it is shown: agents put a count in a long one's place.
func (d *draft) paste(text string, modes vt.Modes) {
	if end := strings.LastIndexAny(text, "\r\n"); end >= 0 && !modes.BracketedPaste {
		*d, text = draft{}, text[end+1:]
	}
	d.text, d.lost, d.typedAt = nil, d.lost+len(d.text)+utf8.RuneCountInString(text), time.Now()
}

func (d *draft) add(text string) {
	d.text, d.typedAt = append(d.text, []rune(text)...), time.Now()
	if extra := len(d.text) - draftTail; extra > 0 {
		d.text, d.lost = d.text[extra:], d.lost+extra
	}
}

// draftingLocked tells a line in the making from keys that were commands, as in a
// pager or a menu, by whether they show.
func (p *Pane) draftingLocked() bool {
	d := &p.draft
	if p.terminal == nil || len(d.text)+d.lost == 0 {
		return false
	}
	words := strings.Fields(string(d.text))
	if len(words) == 0 || time.Since(d.typedAt) < echoTime || p.terminal.readsLines() {
		return true
	}
	_, top := p.term.Lines()
	_, y := p.term.Cursor()
	if len(d.text) < 3 { // So little could be anywhere by chance.
		return strings.Contains(p.term.RowText(top+y), words[0])
	}
	// Programs wrap a draft at its blanks, and inside borders of their own.
	screen := p.term.Text(vt.TextOptions{From: top, Unwrap: true})
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(screen, word) })
}

// awaitDraftLocked lets go of the mutex until no line is half typed.
func (p *Pane) awaitDraftLocked(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, draftPatience, errDraft)
	defer cancel()
	for p.draftingLocked() {
		p.mu.Unlock()
		select {
		case <-time.After(frameInterval):
		case <-ctx.Done():
		}
		if p.mu.Lock(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}
