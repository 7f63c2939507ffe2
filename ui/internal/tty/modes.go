package tty

import (
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// With no wrapping, a character that is wider than it was measured cannot scroll the screen.
const (
	entering = ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.ResetModeAutoWrap + ansi.SetModeBracketedPaste +
		ansi.SetModeFocusEvent + ansi.SetModeMouseButtonEvent + ansi.SetModeMouseExtSgr + ansi.SetModifyOtherKeys2
	leaving = ansi.ResetModifyOtherKeys + ansi.ResetModeMouseButtonEvent + ansi.ResetModeMouseAnyEvent + ansi.ResetModeMouseExtSgr +
		ansi.ResetModeFocusEvent + ansi.ResetModeBracketedPaste + ansi.SetModeAutoWrap + ansi.ResetModeAltScreenSaveCursor + ansi.ShowCursor
)

// Modes are the terminal's settings that change from frame to frame.
type Modes struct {
	Title string
	// Motion asks for the mouse's movement with no button held, and KeyEvents for the repeats and releases of keys.
	Motion, KeyEvents bool
	// Graphemes has the terminal measure text by grapheme, and Synchronized show only whole frames. Each needs its support.
	Graphemes, Synchronized bool
}

func (m Modes) kittyFlags() int {
	flags := ansi.KittyDisambiguateEscapeCodes | ansi.KittyReportAlternateKeys // Or alt+shift+. could not become alt+>.
	if m.KeyEvents {
		flags |= ansi.KittyReportEventTypes
	}
	return flags
}

// appendChange appends what takes a terminal from old to m.
func (m Modes) appendChange(out []byte, old Modes) []byte {
	if m.Title != old.Title {
		out = append(out, ansi.SetWindowTitle(m.Title)...)
	}
	if m.KeyEvents != old.KeyEvents {
		out = append(out, ansi.KittyKeyboard(m.kittyFlags(), 1)...)
	}
	out = appendSwitch(out, old.Motion, m.Motion, ansi.ResetModeMouseButtonEvent+ansi.SetModeMouseAnyEvent,
		ansi.ResetModeMouseAnyEvent+ansi.SetModeMouseButtonEvent)
	return appendSwitch(out, old.Graphemes, m.Graphemes, ansi.SetModeUnicodeCore, ansi.ResetModeUnicodeCore)
}

func appendSwitch(out []byte, was, is bool, on, off string) []byte {
	switch {
	case is == was:
		return out
	case is:
		return append(out, on...)
	}
	return append(out, off...)
}

// queries ask what the terminal can do. Every terminal answers the last.
func queries() string {
	asked := ansi.RequestBackgroundColor + ansi.RequestForegroundColor + ansi.RequestKittyKeyboard
	if takesModeQueries() {
		asked += ansi.RequestModeSynchronizedOutput + ansi.RequestModeUnicodeCore
	}
	return asked + ansi.RequestPrimaryDeviceAttributes
}

// takesModeQueries is false where the terminal may be Apple's, which prints a part of them.
func takesModeQueries() bool {
	named := func(name string) bool { return strings.Contains(os.Getenv("TERM"), name) }
	if os.Getenv("WT_SESSION") != "" || slices.ContainsFunc([]string{"alacritty", "ghostty", "kitty", "rio", "wezterm"}, named) {
		return true
	}
	return os.Getenv("SSH_TTY") == "" && !strings.Contains(os.Getenv("TERM_PROGRAM"), "Apple")
}
