// Package tty holds the user's terminal for the workbench: its modes, its input and its screen.
//
// It stands in for Bubble Tea's renderer, which draws on the ticks of a clock and through a grid of the
// whole screen. That would hold up the first frame, and the echo of each key.
package tty

import (
	"fmt"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// answerPatience is how long after the opening queries Close still waits for their answers, which would otherwise reach the shell as
// typed text.
const answerPatience = time.Second

// A Frame is all that the terminal shows.
type Frame struct {
	// Rows has styled text for each row. It is cut at Width.
	Rows  []string
	Width int
	// Cursor is nil to hide it.
	Cursor *tea.Cursor
	Modes
}

// A Terminal is the one on standard input and output. It is safe for concurrent use.
type Terminal struct {
	keyboard *keyboard
	askedAt  time.Time

	mu sync.Mutex
	// cooked is how the terminal was found. It is nil while the workbench does not have it.
	cooked  *term.State
	painter painter
	modes   Modes
	// These are the cursor as it was last shown.
	cursor      tea.Position
	cursorStyle int
	visible     bool
	out         []byte
}

// Open takes the terminal over, and passes its keys and reports to send. The caller closes it.
func Open(profile colorprofile.Profile, send func(tea.Msg)) (*Terminal, error) {
	t := &Terminal{keyboard: newKeyboard(), askedAt: time.Now(), painter: painter{profile: profile}}
	if err := t.enter(queries()); err != nil {
		return nil, err
	}
	go t.keyboard.deliver(func(event uv.Event) { send(event) })
	return t, nil
}

func (t *Terminal) enter(queries string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	cooked, err := term.MakeRaw(unix.Stdin)
	if err != nil {
		return fmt.Errorf("the terminal cannot be put in raw mode: %w", err)
	}
	if err := t.keyboard.listen(); err != nil {
		_ = term.Restore(unix.Stdin, cooked)
		return fmt.Errorf("the terminal cannot be read: %w", err)
	}
	t.cooked, t.painter.shown, t.modes, t.cursorStyle, t.visible = cooked, nil, Modes{}, 0, false
	write([]byte(entering + ansi.PushKittyKeyboard(t.modes.kittyFlags()) + queries))
	return nil
}

// write ignores errors, which mean that the terminal has closed. The workbench hears of that by itself.
func write(out []byte) {
	if len(out) > 0 {
		_, _ = os.Stdout.Write(out)
	}
}

func (t *Terminal) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked == nil {
		return
	}
	t.keyboard.pause()
	write(append(Modes{}.appendChange(nil, t.modes), ansi.PopKittyKeyboard(1)+ansi.SetCursorStyle(0)+leaving...))
	_ = term.Restore(unix.Stdin, t.cooked)
	t.cooked = nil
}

// Close leaves the terminal as it was found. It may be called again.
func (t *Terminal) Close() {
	select {
	case <-t.keyboard.answered:
	case <-time.After(answerPatience - time.Since(t.askedAt)):
	}
	t.leave()
}

// Lend leaves the terminal to use. The next frame is then drawn whole.
func (t *Terminal) Lend(use func()) error {
	t.leave()
	use()
	return t.enter("")
}

// Emit sends sequences that leave the screen as it is, such as a bell.
func (t *Terminal) Emit(sequences string) { write([]byte(sequences)) }

// Show writes what differs from the last frame, in one piece.
func (t *Terminal) Show(frame Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cooked == nil {
		return
	}
	if frame.Graphemes != t.modes.Graphemes || t.painter.shown == nil {
		t.painter.shown, t.painter.method = nil, ansi.WcWidth
		if frame.Graphemes {
			t.painter.method = ansi.GraphemeWidth
		}
	}
	out := frame.appendChange(t.out[:0], t.modes)
	t.modes = frame.Modes
	// While rows are painted, the cursor must not be seen to jump.
	veil := ansi.HideCursor
	if frame.Synchronized {
		veil = ansi.SetModeSynchronizedOutput
	}
	unveiled := len(out)
	out = t.painter.paint(append(out, veil...), frame.Rows, frame.Width)
	painted := len(out) > unveiled+len(veil)
	if !painted {
		out = out[:unveiled]
	}
	t.visible = t.visible && (!painted || frame.Synchronized)
	out = t.placeCursor(out, frame.Cursor, painted)
	if painted && frame.Synchronized {
		out = append(out, ansi.ResetModeSynchronizedOutput...)
	}
	write(out)
	t.out = out
}

// Forget has the next frame drawn whole, since a terminal that was resized may show anything.
func (t *Terminal) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.painter.shown = nil
}

func (t *Terminal) placeCursor(out []byte, cursor *tea.Cursor, moved bool) []byte {
	if cursor != nil {
		if moved || !t.visible || cursor.Position != t.cursor {
			out, t.cursor = moveTo(out, cursor.X, cursor.Y), cursor.Position
		}
		if style := cursorStyle(cursor); style != t.cursorStyle {
			out, t.cursorStyle = append(out, ansi.SetCursorStyle(style)...), style
		}
	}
	out = appendSwitch(out, t.visible, cursor != nil, ansi.ShowCursor, ansi.HideCursor)
	t.visible = cursor != nil
	return out
}

// cursorStyle numbers a cursor as DECSCUSR does.
func cursorStyle(cursor *tea.Cursor) int {
	if cursor.Blink {
		return 2*int(cursor.Shape) + 1
	}
	return 2*int(cursor.Shape) + 2
}
