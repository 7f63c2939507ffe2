// Package vt is a terminal emulator: it turns a program's output into a screen
// and its history.
//
// The layout keeps floods cheap. Cells hold no pointers, so the collector skips
// them. A row stores only its used prefix, so clearing it is free. Scrolling
// rotates row pointers. History is packed as UTF-8 with style changes between.
package vt

import "unicode"

// MaxSize is the largest number of columns or rows.
const MaxSize = 1000

// A Terminal is not safe for concurrent use.
type Terminal struct {
	cols, rows int

	screen       *screen // primary or alternate
	primary, alt screen
	history      history
	clusters     clusters
	links        links

	cursor cursor
	// parked is the primary screen's cursor while the alternate one is shown.
	parked      cursor
	parkedKeys  int // and its kitty keyboard flags
	top, bottom int // the scroll region, both included
	left, right int // and its side margins
	tabs        []bool
	modes       Modes
	title       string
	titles      []string // the stack
	progress    Progress
	savedModes  map[int]bool // by XTSAVE
	lastPrinted rune

	parser    parser
	replies   []byte
	colors    colors
	clipboard string
	bell      bool
}

// cursor is all that DECSC saves.
type cursor struct {
	x, y int
	// wrapNext is set after the last column is written: the wrap waits for the
	// next character.
	wrapNext bool
	pen      Style
	origin   bool
	graphics [2]bool // whether G0 and G1 are the line-drawing set
	shift    int     // which of them is in use
}

// New returns a blank terminal that keeps up to historyLines lines.
func New(cols, rows, historyLines int) *Terminal {
	t := &Terminal{cols: clamp(cols, 2, MaxSize), rows: clamp(rows, 1, MaxSize), history: history{limit: max(historyLines, 0)}}
	t.colors = colors{foreground: defaultForeground, background: defaultBackground}
	t.reset()
	return t
}

func (t *Terminal) reset() {
	t.primary, t.alt = newScreen(t.rows), screen{}
	t.screen, t.cursor = &t.primary, cursor{}
	t.clearMargins()
	t.forgetProgram()
}

// forgetProgram drops the settings that a soft reset keeps.
func (t *Terminal) forgetProgram() {
	t.modes, t.savedModes, t.primary.keyStack, t.alt = Modes{}, nil, nil, screen{}
	t.tabs, t.titles, t.lastPrinted = extendTabs(nil, t.cols), nil, 0
	t.colors.changed, t.colors.notify, t.progress = nil, false, NoProgress
}

// Size returns the screen's columns and rows.
func (t *Terminal) Size() (cols, rows int) { return t.cols, t.rows }

// Cursor returns the cursor's column and row, from zero.
func (t *Terminal) Cursor() (x, y int) { return t.cursor.x, t.cursor.y }

// Modes returns what the program has switched on.
func (t *Terminal) Modes() Modes { return t.modes }

// Title returns the title that the program set, without control characters.
func (t *Terminal) Title() string { return t.title }

// TakeReplies returns the answers to the program's queries since the last call.
func (t *Terminal) TakeReplies() []byte {
	replies := t.replies
	t.replies = nil
	return replies
}

// TakeBell reports whether the bell has rung since the last call.
func (t *Terminal) TakeBell() (rang bool) {
	rang, t.bell = t.bell, false
	return rang
}

// EndSynchronized ends an update that the program has left open for too long.
func (t *Terminal) EndSynchronized() { t.modes.Synchronized = false }

// Handover readies the terminal for another program, keeping the primary screen
// and its history.
func (t *Terminal) Handover() {
	t.useAlt(false, true)
	t.parser.state, t.parser.partial = ground, nil
	t.softReset()
	t.forgetProgram()
	t.title = ""
	if t.cursor.x > 0 {
		t.newLine()
	}
}

// Note prints a faint line of baton's own. Nothing in text acts as a control.
func (t *Terminal) Note(text string) {
	if t.cursor.x > 0 {
		t.newLine()
	}
	pen := t.cursor.pen
	t.cursor.pen = Style{Attrs: Faint}
	for _, r := range text {
		if unicode.IsControl(r) {
			r = ' '
		}
		t.printRune(r)
	}
	t.cursor.pen = pen
	t.newLine()
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }
