package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// quietFor is how long a command runs before it shows progress.
const quietFor = time.Second

// meter is the one line of progress, on stderr.
var meter progressMeter

// A progressMeter draws after the cursor and leaves that where it is, so it never covers what a command has printed.
type progressMeter struct {
	mu sync.Mutex
	// due is set once the command has run for long enough, and until it ends.
	due   bool
	ended bool
	text  string
	drawn bool
}

// begin has the meter show the client's slow tasks once quietFor has passed, if stderr is a terminal that can move its cursor.
func (m *progressMeter) begin(client *control.Client) {
	if !onTerminal(os.Stderr) || os.Getenv("TERM") == "dumb" {
		return
	}
	time.AfterFunc(quietFor, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.due = !m.ended
		m.drawLocked()
	})
	client.Tasks.OnWait(func(task control.Task) { m.show(plain.Underway(task)) })
}

// end erases the line for good.
func (m *progressMeter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.eraseLocked()
	m.due, m.ended = false, true
}

// show replaces the meter's text. An empty text erases the line.
func (m *progressMeter) show(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.text = text
	m.drawLocked()
}

func (m *progressMeter) drawLocked() {
	if m.text == "" || !m.due || jobOn(os.Stderr) == backgroundJob {
		m.eraseLocked()
		return
	}
	text := plain.Line(m.text)
	if width, _, _ := term.GetSize(int(os.Stderr.Fd())); width > 1 {
		text = ansi.Truncate(text, width-1, "…")
	}
	fmt.Fprint(os.Stderr, ansi.SaveCursor+ansi.EraseLineRight+ansi.ResetModeAutoWrap+text+ansi.SetModeAutoWrap+ansi.RestoreCursor)
	m.drawn = true
}

func (m *progressMeter) copying(progress workspace.Progress) { m.show(plain.Progress(progress)) }

// println writes a line that stays, in the meter's place.
func (m *progressMeter) println(line string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.eraseLocked()
	fmt.Fprintln(os.Stderr, line)
}

func (m *progressMeter) eraseLocked() {
	if m.drawn {
		fmt.Fprint(os.Stderr, ansi.EraseLineRight)
		m.drawn = false
	}
}

// sayStatus returns a function that prints how a container's start is going. A status in which only the figures have changed is
// printed at most every two seconds.
func sayStatus() func(string) {
	var printed time.Time
	var last string
	return func(text string) {
		if subject := strings.Map(withoutFigures, text); subject != last || time.Since(printed) > 2*time.Second {
			say("%s", text)
			printed, last = time.Now(), subject
		}
	}
}

func withoutFigures(r rune) rune {
	if strings.ContainsRune("0123456789.kMG", r) {
		return -1
	}
	return r
}
