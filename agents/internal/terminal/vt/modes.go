package vt

import (
	"fmt"
	"strings"
)

// Modes is what a program has switched on. The zero value is a fresh terminal.
type Modes struct {
	AltScreen      bool
	AppCursor      bool
	AppKeypad      bool
	BracketedPaste bool
	FocusEvents    bool
	HideCursor     bool
	Insert         bool
	NewLine        bool
	NoWrap         bool
	ReverseVideo   bool
	ReverseWrap    bool
	SideMargins    bool
	// BlinkCursor asks for blinking apart from CursorStyle.
	BlinkCursor bool
	// Graphemes is mode 2027: text is measured by grapheme, and not by wcwidth.
	Graphemes  bool
	Mouse      MouseTracking
	MouseSGR   bool
	MouseUTF8  bool
	MouseURXVT bool
	// NoAltScroll keeps the wheel from sending arrows on the alternate screen.
	NoAltScroll bool
	// BackspaceBS makes the backspace key send BS and not DEL.
	BackspaceBS bool
	// Synchronized is set while the program draws what must be shown all at once.
	Synchronized bool
	// KittyKeys is the flags of the kitty keyboard protocol, for the screen shown.
	KittyKeys int
	// ModifyOtherKeys is xterm's level, up to 2.
	ModifyOtherKeys int
	// CursorStyle is DECSCUSR's number: 0 is the user's own, then block, underline
	// and bar, each blinking and then steady.
	CursorStyle int
}

// MouseTracking says which mouse events a program wants. Values are DEC's.
type MouseTracking int

// The kinds of tracking. Each includes the one before.
const (
	MouseOff    MouseTracking = 0
	MousePress  MouseTracking = 9
	MouseClick  MouseTracking = 1000
	MouseDrag   MouseTracking = 1002
	MouseMotion MouseTracking = 1003
)

// A flag is a private mode that is only a boolean.
type flag struct {
	number   int
	value    *bool
	inverted bool
}

func (m *Modes) flags() [16]flag {
	return [...]flag{
		{1, &m.AppCursor, false}, {7, &m.NoWrap, true}, {25, &m.HideCursor, true},
		{1004, &m.FocusEvents, false}, {1006, &m.MouseSGR, false}, {2004, &m.BracketedPaste, false},
		{67, &m.BackspaceBS, false}, {1005, &m.MouseUTF8, false}, {1007, &m.NoAltScroll, true},
		{1015, &m.MouseURXVT, false}, {2026, &m.Synchronized, false}, {2027, &m.Graphemes, false},
		{5, &m.ReverseVideo, false}, {12, &m.BlinkCursor, false}, {45, &m.ReverseWrap, false}, {69, &m.SideMargins, false},
	}
}

// Sequence returns the output that puts a fresh terminal into these modes, all
// but Synchronized.
func (m Modes) Sequence() string {
	m.Synchronized = false
	var out strings.Builder
	for _, part := range []struct {
		on       bool
		sequence string
	}{
		{m.AltScreen, "\x1b[?1049h"}, {m.AppKeypad, "\x1b="}, {m.Insert, "\x1b[4h"}, {m.NewLine, "\x1b[20h"},
		{m.Mouse != MouseOff, fmt.Sprintf("\x1b[?%dh", m.Mouse)}, {m.CursorStyle != 0, fmt.Sprintf("\x1b[%d q", m.CursorStyle)},
		{m.KittyKeys != 0, fmt.Sprintf("\x1b[>%du", m.KittyKeys)}, {m.ModifyOtherKeys != 0, fmt.Sprintf("\x1b[>4;%dm", m.ModifyOtherKeys)},
	} {
		if part.on {
			out.WriteString(part.sequence)
		}
	}
	for _, f := range m.flags() {
		if *f.value && f.inverted {
			fmt.Fprintf(&out, "\x1b[?%dl", f.number)
		} else if *f.value {
			fmt.Fprintf(&out, "\x1b[?%dh", f.number)
		}
	}
	return out.String()
}

func (t *Terminal) setMode(number int, on bool) {
	switch number {
	case 4:
		t.modes.Insert = on
	case 20:
		t.modes.NewLine = on
	}
}

func (t *Terminal) setPrivateMode(number int, on bool) {
	switch number {
	case 3: // The width stays, but programs rely on the clearing.
		t.clearMargins()
		t.moveTo(0, 0)
		t.eraseInDisplay(2)
	case 6:
		t.cursor.origin = on
		t.address(0, 0)
	case 9, 1000, 1002, 1003:
		t.modes.Mouse = MouseOff
		if on {
			t.modes.Mouse = MouseTracking(number)
		}
	case 47, 1047, 1049:
		t.useAlt(on, number == 1049)
	case 66:
		t.modes.AppKeypad = on
	case 69:
		if !on {
			t.left, t.right = 0, t.cols-1
		}
	case 2031:
		t.colors.notify = on
	case 1048:
		if on {
			t.screen.saved = t.cursor
		} else {
			t.restoreCursor(t.screen.saved)
		}
	}
	for _, f := range t.modes.flags() {
		if f.number == number {
			*f.value = on != f.inverted
		}
	}
}

// A modeReport is DECRPM's answer.
type modeReport int

const (
	modeUnknown modeReport = iota
	modeSet
	modeReset
)

func reportOf(on bool) modeReport {
	if on {
		return modeSet
	}
	return modeReset
}

func (t *Terminal) reportMode(number int) modeReport {
	switch number {
	case 4:
		return reportOf(t.modes.Insert)
	case 20:
		return reportOf(t.modes.NewLine)
	}
	return modeUnknown
}

func (t *Terminal) reportPrivateMode(number int) modeReport {
	switch number {
	case 6:
		return reportOf(t.cursor.origin)
	case 9, 1000, 1002, 1003:
		return reportOf(t.modes.Mouse == MouseTracking(number))
	case 47, 1047, 1049:
		return reportOf(t.modes.AltScreen)
	case 66:
		return reportOf(t.modes.AppKeypad)
	case 2031:
		return reportOf(t.colors.notify)
	}
	for _, f := range t.modes.flags() {
		if f.number == number {
			return reportOf(*f.value != f.inverted)
		}
	}
	return modeUnknown
}

// privateMode sets, resets, saves or restores one, by the sequence's final byte.
func (t *Terminal) privateMode(number int, final byte) {
	switch final {
	case 's':
		if t.savedModes == nil {
			t.savedModes = map[int]bool{}
		}
		if report := t.reportPrivateMode(number); report != modeUnknown {
			t.savedModes[number] = report == modeSet
		}
	case 'r':
		if on, saved := t.savedModes[number]; saved && reportOf(on) != t.reportPrivateMode(number) {
			t.setPrivateMode(number, on)
		}
	default:
		t.setPrivateMode(number, final == 'h')
	}
}

func (t *Terminal) useAlt(on, restoreCursor bool) {
	if on == t.modes.AltScreen {
		return
	}
	t.modes.AltScreen = on
	if on {
		t.parked, t.alt.rows, t.screen = t.cursor, newScreen(t.rows).rows, &t.alt
		t.parkedKeys, t.modes.KittyKeys = t.modes.KittyKeys, 0
		return
	}
	t.alt = screen{saved: t.alt.saved}
	t.screen, t.modes.KittyKeys = &t.primary, t.parkedKeys
	if restoreCursor {
		t.restoreCursor(t.parked)
	}
}

func (t *Terminal) softReset() {
	m := &t.modes
	m.AppCursor, m.AppKeypad, m.HideCursor, m.Insert, m.NoWrap = false, false, false, false, false
	m.ReverseWrap, m.SideMargins = false, false
	t.clearMargins()
	t.cursor = cursor{x: t.cursor.x, y: t.cursor.y, wrapNext: t.cursor.wrapNext && t.cursor.x == t.cols-1}
	t.screen.saved = cursor{}
}
