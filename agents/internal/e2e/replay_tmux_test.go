package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// The size at which sessions are recorded and replayed.
const replayCols, replayRows = 80, 24

// A snapshot is what a terminal shows, in terms that do not depend on which it is.
type snapshot struct {
	// rows are the screen's, with "{style}" wherever that changes.
	rows    []string
	history []string // as plain text
	cursor  string
}

// A look is a style, with SGR's numbers for the attributes.
type look struct {
	fg, bg, underlineColor string
	underline              int
	attrs                  [54]bool
}

func (l look) String() string {
	var parts []string
	for code, on := range l.attrs {
		if on {
			parts = append(parts, strconv.Itoa(code))
		}
	}
	if l.underline != 0 {
		parts = append(parts, fmt.Sprintf("4:%d", l.underline))
	}
	for _, color := range [][2]string{{"fg", l.fg}, {"bg", l.bg}, {"ul", l.underlineColor}} {
		if color[1] != "" {
			parts = append(parts, color[0]+"="+color[1])
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// A rowWriter spells a row of a snapshot. It leaves out the blanks that end the row,
// whatever their colour, as capture-pane does with erased ones.
type rowWriter struct {
	text []byte
	end  int
	look look
}

func (w *rowWriter) write(l look, text string) {
	if l != w.look {
		w.text = append(w.text, l.String()...)
	}
	w.look, w.text = l, append(w.text, text...)
	if l.underline != 0 || l.attrs[7] {
		w.end = len(w.text)
	} else if shown := strings.TrimRight(text, " "); shown != "" {
		w.end = len(w.text) - len(text) + len(shown)
	}
}

func (w *rowWriter) String() string { return string(w.text[:w.end]) }

func describeCursor(x, y int, visible, alternate bool) string {
	return fmt.Sprintf("column %d, row %d, visible %t, alternate screen %t", x, y, visible, alternate)
}

func snapshotOf(term *vt.Terminal) (s snapshot) {
	color := func(c vt.Color) string {
		if index, ok := c.Index(); ok {
			return strconv.Itoa(index)
		} else if rgb, ok := c.RGB(); ok {
			return fmt.Sprintf("#%06x", rgb)
		}
		return ""
	}
	oldest, top := term.Lines()
	for line := oldest; line < top; line++ {
		s.history = append(s.history, term.RowText(line))
	}
	for y := range replayRows {
		var row rowWriter
		for run := range term.Runs(top+y, replayCols) {
			style := run.Style
			l := look{fg: color(style.Fg), bg: color(style.Bg), underlineColor: color(style.UnderlineColor), underline: style.Attrs.Underline()}
			for attr, code := range map[vt.Attrs]int{vt.Bold: 1, vt.Faint: 2, vt.Italic: 3, vt.Blink: 5, vt.Reverse: 7, vt.Hidden: 8, vt.Strike: 9, vt.Overline: 53} {
				l.attrs[code] = style.Attrs&attr != 0
			}
			row.write(l, string(run.Text))
		}
		s.rows = append(s.rows, row.String())
	}
	x, y := term.Cursor()
	s.cursor = describeCursor(x, y, !term.Modes().HideCursor, term.Modes().AltScreen)
	return s
}

// A tmux is a server of the test's own, whose one pane shows what it is fed.
type tmux struct {
	*user
	socket string
	input  *os.File
	marks  int
}

func (u *user) startTmux() *tmux {
	u.Helper()
	dir, err := os.MkdirTemp("/tmp", "baton-tmux-") // A socket's path must be short.
	u.must(err)
	m, fifo := &tmux{user: u, socket: filepath.Join(dir, "socket")}, filepath.Join(dir, "input")
	u.must(unix.Mkfifo(fifo, 0o600))
	m.input, err = os.OpenFile(fifo, os.O_RDWR, 0)
	u.must(err)
	m.run("set", "-g", "status", "off", ";", "new-session", "-d", "-x", strconv.Itoa(replayCols), "-y", strconv.Itoa(replayRows), "stty raw -echo; exec cat "+fifo)
	u.Cleanup(func() {
		_ = m.input.Close() // That ends cat, and with it the server.
		_ = os.RemoveAll(dir)
	})
	return m
}

func (m *tmux) run(args ...string) string {
	m.Helper()
	cmd := exec.Command("tmux", append([]string{"-u", "-S", m.socket, "-f", "/dev/null"}, args...)...)
	cmd.Env = m.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// show feeds output, and then a title by which to tell that tmux has read it all.
func (m *tmux) show(output []byte) (s snapshot) {
	m.Helper()
	m.marks++
	_, err := fmt.Fprintf(m.input, "%s\x1b]2;mark-%d\a", output, m.marks)
	m.must(err)
	m.eventually("tmux to read the output", func() bool {
		state, captured, _ := strings.Cut(m.run("display", "-p", "#{pane_title} #{cursor_x} #{cursor_y} #{cursor_flag} #{alternate_on}",
			";", "capture-pane", "-p", "-e", "-N", "-S", "-"), "\n")
		var mark, x, y int
		var visible, alternate bool
		if _, err := fmt.Sscanf(state, "mark-%d %d %d %t %t", &mark, &x, &y, &visible, &alternate); err != nil || mark != m.marks {
			return false
		}
		styled, plain := readCapture(captured)
		top := len(styled) - replayRows
		// With a wrap pending, tmux counts the cursor as beyond the last column.
		s = snapshot{rows: styled[top:], cursor: describeCursor(min(x, replayCols-1), y, visible, alternate)}
		if !alternate {
			s.history = plain[:top]
		}
		return true
	})
	return s
}

var captureToken = regexp.MustCompile(`(?s)\x1b\[[0-9;:]*m|\x1b\].*?\x1b\\|.`)

// readCapture reads tmux's output without our emulator, whose mistakes would cancel out.
func readCapture(captured string) (styled, plain []string) {
	graphics := []rune(" ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·")
	var l look
	var shifted bool
	row, text := new(rowWriter), ""
	for _, token := range captureToken.FindAllString(captured, -1) {
		switch {
		case token == "\n":
			styled, plain = append(styled, row.String()), append(plain, strings.TrimRight(text, " "))
			row, text = new(rowWriter), ""
		case token == "\x0e" || token == "\x0f":
			shifted = token == "\x0e"
		case strings.HasPrefix(token, "\x1b["):
			l.apply(strings.Split(token[2:len(token)-1], ";"))
		case token[0] != '\x1b':
			if shifted && token[0] >= '_' && token[0] <= '~' {
				token = string(graphics[token[0]-'_'])
			} else if token == "\t" { // Newer versions keep tabs.
				token = strings.Repeat(" ", 8-ansi.StringWidthWc(text)%8)
			}
			row.write(l, token)
			text += token
		}
	}
	return styled, plain
}

// apply knows the forms of SGR that capture-pane writes.
func (l *look) apply(params []string) {
	number := func(i int) int {
		n, _ := strconv.Atoi(params[i])
		return n
	}
	for i := 0; i < len(params); i++ {
		code := number(i)
		color := map[int]*string{3: &l.fg, 9: &l.fg, 4: &l.bg, 10: &l.bg, 5: &l.underlineColor}[code/10]
		switch kind, styled := strings.CutPrefix(params[i], "4:"); {
		case styled:
			l.underline, _ = strconv.Atoi(kind)
		case params[i] == "5:3" || code == 53: // Some versions write the first for the second.
			l.attrs[53] = true
		case code == 0:
			*l = look{}
		case code == 4:
			l.underline = 1
		case code < 10:
			l.attrs[code] = true
		case code%10 == 9:
			*color = ""
		case code%10 == 8 && number(i+1) == 5:
			*color, i = params[i+2], i+2
		case code%10 == 8:
			*color, i = fmt.Sprintf("#%02x%02x%02x", number(i+2), number(i+3), number(i+4)), i+4
		case code >= 90:
			*color = strconv.Itoa(code%10 + 8)
		default:
			*color = strconv.Itoa(code % 10)
		}
	}
}

// differences lists where two screens differ.
func (s snapshot) differences(theirs snapshot) (found []string) {
	for y, row := range s.rows {
		if row != theirs.rows[y] {
			found = append(found, fmt.Sprintf("row %d\n  ours %q\n  tmux %q", y, row, theirs.rows[y]))
		}
	}
	if s.cursor != theirs.cursor {
		found = append(found, fmt.Sprintf("cursor\n  ours %s\n  tmux %s", s.cursor, theirs.cursor))
	}
	return found
}

func (s snapshot) historyDifferences(theirs snapshot) []string {
	if slices.Equal(s.history, theirs.history) {
		return nil
	}
	return []string{fmt.Sprintf("history\n  ours %q\n  tmux %q", s.history, theirs.history)}
}
