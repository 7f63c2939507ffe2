package pane

import (
	"fmt"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/vt"
)

const esc = "\x1b"

// xterm's sequences end either in a letter, or in a number and a tilde.
var (
	cursorKeys = map[control.KeyName]byte{
		control.KeyUp: 'A', control.KeyDown: 'B', control.KeyRight: 'C', control.KeyLeft: 'D', control.KeyHome: 'H', control.KeyEnd: 'F',
	}
	lowFunctionKeys = map[control.KeyName]byte{"f1": 'P', "f2": 'Q', "f3": 'R', "f4": 'S'}
	tildeKeys       = map[control.KeyName]int{
		control.KeyInsert: 2, control.KeyDelete: 3, control.KeyPageUp: 5, control.KeyPageDown: 6,
		"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24,
	}
	// controlCodes are the Ctrl combinations that are not a letter's or @[\]^_.
	controlCodes = map[string]byte{" ": 0, "2": 0, "`": 0, "3": 0x1b, "4": 0x1c, "5": 0x1d, "6": 0x1e, "7": 0x1f, "/": 0x1f, "-": 0x1f, "8": 0x7f, "?": 0x7f}
)

func modifierBits(m control.Modifiers) (bits int) {
	for bit, held := range []bool{m.Shift, m.Alt, m.Ctrl} {
		if held {
			bits |= 1 << bit
		}
	}
	return bits
}

// encodeKey returns what xterm sends for a key.
func encodeKey(key control.Key, modes vt.Modes) []byte {
	bits := modifierBits(key.Modifiers)
	letter, isCursor := cursorKeys[key.Name]
	if !isCursor {
		letter = lowFunctionKeys[key.Name]
	}
	switch number := tildeKeys[key.Name]; {
	case letter != 0 && bits != 0:
		return fmt.Appendf(nil, esc+"[1;%d%c", bits+1, letter)
	case isCursor && !modes.AppCursor:
		return []byte{0x1b, '[', letter}
	case letter != 0:
		return []byte{0x1b, 'O', letter}
	case number != 0 && bits != 0:
		return fmt.Appendf(nil, esc+"[%d;%d~", number, bits+1)
	case number != 0:
		return fmt.Appendf(nil, esc+"[%d~", number)
	}
	text := keyText(key, modes)
	if key.Alt && text != "" {
		text = esc + text
	}
	return []byte(text)
}

func keyText(key control.Key, modes vt.Modes) string {
	switch code, special := controlCodes[key.Text]; {
	case key.Name == control.KeyEnter && modes.NewLine:
		return "\r\n"
	case key.Name == control.KeyEnter:
		return "\r"
	case key.Name == control.KeyTab && key.Shift:
		return esc + "[Z"
	case key.Name == control.KeyTab:
		return "\t"
	case key.Name == control.KeyBackspace && key.Ctrl:
		return "\b"
	case key.Name == control.KeyBackspace:
		return "\x7f"
	case key.Name == control.KeyEscape:
		return esc
	case key.Ctrl && special:
		return string(rune(code))
	case key.Ctrl && len(key.Text) == 1 && key.Text[0] >= '@':
		return string(rune(key.Text[0] & 0x1f))
	}
	return key.Text
}

// encodePaste ends lines as Enter does. Between brackets it drops every ESC, so
// that the text cannot close them.
func encodePaste(text string, modes vt.Modes) []byte {
	text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	if modes.BracketedPaste {
		text = esc + "[200~" + strings.ReplaceAll(text, esc, "") + esc + "[201~"
	}
	return []byte(text)
}

var buttonCodes = map[control.MouseButton]int{
	control.MouseLeft: 0, control.MouseMiddle: 1, control.MouseRight: 2, control.MouseNone: 3, control.MouseWheelUp: 64, control.MouseWheelDown: 65,
}

// encodeMouse returns nothing for an event that the program did not ask for.
func encodeMouse(m control.Mouse, modes vt.Modes) []byte {
	code, needed := buttonCodes[m.Button]|modifierBits(m.Modifiers)<<2, vt.MousePress
	switch {
	case m.Action == control.MouseRelease:
		needed = vt.MouseClick
	case m.Action == control.MouseMove && m.Button != control.MouseNone:
		code, needed = code+32, vt.MouseDrag
	case m.Action == control.MouseMove:
		code, needed = code+32, vt.MouseMotion
	}
	const offset, largest = 33, 255 // The old encoding has one byte for each number.
	switch released := m.Action == control.MouseRelease; {
	case modes.Mouse < needed:
		return nil
	case modes.MouseSGR && released:
		return fmt.Appendf(nil, esc+"[<%d;%d;%dm", code, m.X+1, m.Y+1)
	case modes.MouseSGR:
		return fmt.Appendf(nil, esc+"[<%d;%d;%dM", code, m.X+1, m.Y+1)
	case max(m.X, m.Y)+offset > largest:
		return nil
	case released:
		code |= 3
	}
	return []byte{0x1b, '[', 'M', byte(code + 32), byte(m.X + offset), byte(m.Y + offset)}
}
