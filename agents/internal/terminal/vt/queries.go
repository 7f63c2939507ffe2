package vt

import (
	"encoding/hex"
	"fmt"
	"strings"
)

const (
	// maxReplies bounds the answers kept for a caller that takes none. It has room
	// for a program that asks for the whole palette at once.
	maxReplies = 16 << 10
	// The size of a cell in pixels is not known. These have the usual proportions.
	cellWidth, cellHeight = 8, 16
)

func (t *Terminal) reply(format string, args ...any) {
	if len(t.replies) < maxReplies {
		t.replies = fmt.Appendf(t.replies, format, args...)
	}
}

// answer replies to the queries that programs wait for. No answer holds text that
// a program has chosen, since it would arrive as if typed.
func (t *Terminal) answer(name string, query int) {
	switch name {
	case "c":
		if query == 0 {
			t.reply("\x1b[?62;22c") // A VT220 with colour.
		}
	case ">c":
		if query == 0 {
			t.reply("\x1b[>1;10;0c")
		}
	case "=c":
		t.reply("\x1bP!|00000000\x1b\\")
	case ">q":
		t.reply("\x1bP>|baton\x1b\\")
	case "n", "?n":
		t.reportStatus(strings.TrimSuffix(name, "n"), query)
	case "$p":
		t.reply("\x1b[%d;%d$y", query, t.reportMode(query))
	case "?$p":
		t.reply("\x1b[?%d;%d$y", query, t.reportPrivateMode(query))
	case "?u":
		t.reply("\x1b[?%du", t.modes.KittyKeys)
	case "?m":
		if query == otherKeys {
			t.reply("\x1b[>4;%dm", t.modes.ModifyOtherKeys)
		}
	}
}

func (t *Terminal) reportStatus(private string, query int) {
	switch {
	case query == 5 && private == "":
		t.reply("\x1b[0n")
	case query == 6:
		x, y := t.addressed()
		t.reply("\x1b[%s%d;%dR", private, y+1, x+1)
	case query == 996 && private != "":
		t.reportScheme()
	}
}

// window follows XTWINOPS. A program can neither move its pane nor resize it.
func (t *Terminal) window(operation, which int) {
	const iconOnly = 1
	switch operation {
	case 11:
		t.reply("\x1b[1t")
	case 14, 15:
		t.reply("\x1b[%d;%d;%dt", operation-10, t.rows*cellHeight, t.cols*cellWidth)
	case 16:
		t.reply("\x1b[6;%d;%dt", cellHeight, cellWidth)
	case 18, 19:
		t.reply("\x1b[%d;%d;%dt", operation-10, t.rows, t.cols)
	case 22:
		if which != iconOnly {
			t.titles = push(t.titles, t.title)
		}
	case 23:
		if last := len(t.titles) - 1; which != iconOnly && last >= 0 {
			t.title, t.titles = t.titles[last], t.titles[:last]
		}
	}
}

func (t *Terminal) dispatchDCS(body string) {
	if setting, ok := strings.CutPrefix(body, "$q"); ok {
		t.reportSetting(setting)
	} else if names, ok := strings.CutPrefix(body, "+q"); ok {
		t.reportCapabilities(names)
	}
}

// reportSetting follows DECRQSS.
func (t *Terminal) reportSetting(name string) {
	var value string
	switch name {
	case "m":
		value = strings.Trim(string(t.cursor.pen.appendSGR(nil)), "\x1b[m")
	case "r":
		value = fmt.Sprintf("%d;%d", t.top+1, t.bottom+1)
	case "s":
		value = fmt.Sprintf("%d;%d", t.left+1, t.right+1)
	case " q":
		value = fmt.Sprint(t.modes.CursorStyle)
	case `"q`:
		value = strings.Trim(t.cursor.pen.protection(), "\x1b[\"q")
	case `"p`:
		value = "62;1"
	default:
		t.reply("\x1bP0$r\x1b\\")
		return
	}
	t.reply("\x1bP1$r%s%s\x1b\\", value, name)
}

// capabilities are those that programs ask for because terminfo may not have them.
var capabilities = map[string]string{
	"TN": "xterm-256color", "name": "xterm-256color", "Co": "256", "colors": "256", "RGB": "8", "Tc": "", "Su": "",
	"setrgbf": "\x1b[38;2;%p1%d;%p2%d;%p3%dm", "setrgbb": "\x1b[48;2;%p1%d;%p2%d;%p3%dm",
	"Smulx": "\x1b[4:%p1%dm", "Setulc": "\x1b[58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm",
	"Ss": "\x1b[%p1%d q", "Se": "\x1b[0 q", "Ms": "\x1b]52;%p1%s;%p2%s\a", "Sync": "\x1b[?2026%?%p1%{1}%-%tl%eh%;",
	"indn": "\x1b[%p1%dS",
}

// reportCapabilities follows XTGETTCAP, whose names and values are in hexadecimal.
func (t *Terminal) reportCapabilities(names string) {
	for encoded := range strings.SplitSeq(names, ";") {
		name, err := hex.DecodeString(encoded)
		switch value, known := capabilities[string(name)]; {
		case err != nil || !known:
			t.reply("\x1bP0+r\x1b\\")
		case value == "":
			t.reply("\x1bP1+r%s\x1b\\", encoded)
		default:
			t.reply("\x1bP1+r%s=%X\x1b\\", encoded, value)
		}
	}
}
