package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	enter  = "\r"
	tab    = "\t"
	escape = "\x1b[27u" // A bare ESC would merge with the key after it.
	leave  = "\x1d"
	ctrlC  = "\x03"
	up     = "\x1b[A"
	down   = "\x1b[B"
	right  = "\x1b[C"
	pageUp = "\x1b[5~"
	inPane = "TYPING"
	atKeys = "? help"
)

// A screen is a terminal with baton running in it.
type screen struct {
	*user
	cmd    *exec.Cmd
	master *os.File
	closed chan struct{}

	mu      sync.Mutex
	term    *vt.Terminal
	raw     []byte // all that it was sent
	changed chan struct{}
}

func (u *user) terminal(cols, rows int, args ...string) *screen {
	u.Helper()
	s := &screen{user: u, cmd: u.command(args...), term: vt.New(cols, rows, 100), closed: make(chan struct{}), changed: make(chan struct{}, 1)}
	var err error
	s.master, err = pty.StartWithSize(s.cmd, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)})
	u.must(err)
	go s.pump()
	u.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		<-s.closed
	})
	return s
}

func (s *screen) pump() {
	defer close(s.closed)
	defer s.master.Close()
	for buffer := make([]byte, 1<<16); ; {
		n, err := s.master.Read(buffer)
		if err != nil {
			_ = s.cmd.Wait()
			return
		}
		s.mu.Lock()
		_, _ = s.term.Write(buffer[:n])
		s.raw = append(s.raw, buffer[:n]...)
		replies := s.term.TakeReplies()
		s.mu.Unlock()
		_, _ = s.master.Write(replies)
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (s *screen) press(keys ...string) *screen {
	s.Helper()
	_, err := s.master.WriteString(strings.Join(keys, ""))
	s.must(err)
	return s
}

func (s *screen) resize(cols, rows int) *screen {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.term.Resize(cols, rows)
	s.must(pty.Setsize(s.master, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)}))
	return s
}

// until waits for the screen. reached may read s.term.
func (s *screen) until(what string, reached func(text string) bool) *screen {
	s.Helper()
	for timeout := time.After(patience); ; {
		s.mu.Lock()
		_, top := s.term.Lines()
		text := s.term.Text(vt.TextOptions{From: top})
		done := reached(text)
		s.mu.Unlock()
		if done {
			return s
		}
		select {
		case <-s.changed:
		case <-timeout:
			s.Fatalf("waited in vain for %s on:\n%s", what, text)
		}
	}
}

func (s *screen) sees(parts ...string) *screen {
	s.Helper()
	return s.until(fmt.Sprintf("%q", parts), func(text string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

func (s *screen) seesNo(part string) *screen {
	s.Helper()
	return s.until(fmt.Sprintf("%q to go", part), func(text string) bool { return !strings.Contains(text, part) })
}

// insist repeats a key until some text has gone, since a dialog that the user did
// not ask for ignores keys at first.
func (s *screen) insist(key, untilGone string) *screen {
	s.Helper()
	s.eventually(untilGone+" to go", func() bool {
		s.press(key).mu.Lock()
		defer s.mu.Unlock()
		return !strings.Contains(s.term.Text(vt.TextOptions{}), untilGone)
	})
	return s
}

// find waits for some text and returns its cell.
func (s *screen) find(part string) (x, y int) {
	s.Helper()
	s.until(fmt.Sprintf("%q", part), func(text string) bool {
		before, _, found := strings.Cut(text, part)
		x, y = ansi.StringWidthWc(before[strings.LastIndex(before, "\n")+1:]), strings.Count(before, "\n")
		return found
	})
	return x, y
}

func (s *screen) mouse(button int, on string) *screen {
	s.Helper()
	x, y := s.find(on)
	if s.press(fmt.Sprintf("\x1b[<%d;%d;%dM", button, x+1, y+1)); button == 0 {
		s.press(fmt.Sprintf("\x1b[<0;%d;%dm", x+1, y+1))
	}
	return s
}

func (s *screen) click(on string) *screen {
	s.Helper()
	return s.mouse(0, on)
}

// cursorAfter waits for the terminal's own cursor to show just after some text.
func (s *screen) cursorAfter(part string) *screen {
	s.Helper()
	x, y := s.find(part)
	return s.until("the cursor after "+part, func(string) bool {
		atX, atY := s.term.Cursor()
		return atX == x+ansi.StringWidthWc(part) && atY == y && !s.term.Modes().HideCursor
	})
}

// aligned waits until every row of the panels ends in a border at the right edge.
func (s *screen) aligned() *screen {
	s.Helper()
	return s.until("aligned borders", func(text string) bool {
		cols, rows := s.term.Size()
		lines := strings.Split(text, "\n")
		return len(lines) >= rows-1 && !slices.ContainsFunc(lines[1:rows-1], func(line string) bool {
			return ansi.StringWidthWc(line) != cols || strings.TrimRight(line, "│┃╮╯┓┛") == line
		})
	})
}

// exits also checks that the terminal is left as it was found.
func (s *screen) exits(code int) {
	s.Helper()
	select {
	case <-s.closed:
	case <-time.After(patience):
		s.sees("the program's exit")
	}
	if got, modes := s.cmd.ProcessState.ExitCode(), s.term.Modes(); got != code || modes != (vt.Modes{}) {
		s.Errorf("exit %d with modes %+v, want %d and none:\n%s", got, modes, code, s.term.Text(vt.TextOptions{}))
	}
}
