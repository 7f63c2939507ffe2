package pane

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	// enterPause is longer than the time within which a program takes an Enter for part
	// of a paste. Codex has the longest, at 120 ms.
	enterPause = 250 * time.Millisecond
	// promptPatience is how long an agent CLI may take to read a prompt.
	promptPatience = 15 * time.Second
	// showPatience is how long it may then take to show it. Some text never shows, such as a password.
	showPatience = 5 * time.Second
	// maxTyped is the most text that an agent CLI is given key by key. Some redraw for each
	// key, and are then still at it when the Enter comes, or for half a minute.
	maxTyped = 80
)

var (
	errUnread  = errors.New("its program has not read the text, so Enter was not pressed: once the text shows, send --enter alone")
	errUnshown = errors.New("the text did not show in its input, so Enter was not pressed")
)

// SendPrompt is Send for an agent CLI, which would not submit text that it reads along with its Enter.
func (p *Pane) SendPrompt(ctx context.Context, input control.SendOptions) error {
	input.Paste = input.Paste || needsPaste(input.Text)
	return p.send(ctx, input, enterRule{patience: promptPatience, onlyIfRead: true, ending: endingOf(input.Text)})
}

// needsPaste reports whether text is long or has several lines, and has no key that a paste would disable.
func needsPaste(text []byte) bool {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return (len(text) > maxTyped || bytes.ContainsRune(bytes.TrimSpace(text), '\n')) && !bytes.ContainsFunc(text, isKey)
}

func isKey(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// endingOf returns the end of text's last word, short enough to be seldom wrapped. Keys have none.
func endingOf(text []byte) string {
	const length = 4
	words := bytes.Fields(text)
	if len(words) == 0 || bytes.ContainsFunc(words[len(words)-1], isKey) {
		return ""
	}
	last := bytes.Runes(words[len(words)-1])
	return string(last[max(len(last)-length, 0):])
}

// An enterRule says what an Enter waits for.
type enterRule struct {
	// patience is how long the program may take to read the text. With onlyIfRead, the Enter is then given up.
	patience   time.Duration
	onlyIfRead bool
	// ending, if set, is the end of the text. The Enter waits a while for it to show, since Gemini CLI
	// ignores an Enter until it has drawn the text. seen counts how often it was on the screen before.
	ending string
	seen   int
	// shows, if set, must be true of the screen, since the Enter could otherwise answer a question that has come up.
	shows func(vt.Caret) bool
}

// sightingsLocked counts a text's ending on the screen, and the label that agent CLIs show in place of a long paste.
func (p *Pane) sightingsLocked(ending string) int {
	if ending == "" {
		return 0
	}
	_, top := p.term.Lines()
	screen := p.term.Text(vt.TextOptions{From: top, Unwrap: true})
	return strings.Count(screen, ending) + strings.Count(strings.ToLower(screen), "[paste")
}

// awaitEnterLocked lets go of the mutex until an Enter would count as a key of its
// own. Agent CLIs take keys that come in a burst for a paste, and an Enter among
// them for a line break. The pause therefore begins only once the program has read
// the earlier input and has printed something.
func (p *Pane) awaitEnterLocked(t *terminal, rule enterRule) error {
	began, readAt := time.Now(), t.wroteAt
	for p.terminal == t && t.isFullyRaw() {
		if t.hasUnreadInput() {
			readAt = time.Now()
		}
		if rule.ending != "" && p.sightingsLocked(rule.ending) == rule.seen && time.Since(readAt) < showPatience {
			t.reactedAt = time.Now() // What it has printed so far was about something else.
		}
		if rule.shows != nil && !rule.shows(p.term.Caret()) {
			if time.Since(readAt) > rule.patience {
				return errUnshown
			}
			t.reactedAt = time.Now()
		}
		reactedAt := t.reactedAt
		if reactedAt.IsZero() { // Some keys show nothing.
			reactedAt = readAt.Add(echoTime)
		}
		switch outOfPatience := readAt.Sub(began) > rule.patience; {
		case outOfPatience && rule.onlyIfRead:
			return errUnread
		case outOfPatience, min(time.Since(readAt), time.Since(reactedAt)) > enterPause:
			return nil
		}
		p.mu.Unlock()
		time.Sleep(frameInterval)
		p.mu.Lock()
	}
	if rule.shows != nil && !rule.shows(p.term.Caret()) {
		return errUnshown
	}
	return nil
}

// isFullyRaw tells agent CLIs and editors from shells and most REPLs, which leave Ctrl-C to the terminal and need no pause.
func (t *terminal) isFullyRaw() bool { return !t.hasLocalMode(unix.ICANON | unix.ISIG) }
