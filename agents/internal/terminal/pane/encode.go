package pane

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

const esc = "\x1b"

// xterm's sequences end either in a letter, or in a number and a tilde.
var (
	cursorKeys = map[control.KeyName]byte{
		control.KeyUp: 'A', control.KeyDown: 'B', control.KeyRight: 'C', control.KeyLeft: 'D',
		control.KeyHome: 'H', control.KeyEnd: 'F', control.KeyBegin: 'E',
	}
	lowFunctionKeys = map[control.KeyName]byte{"f1": 'P', "f2": 'Q', "f3": 'R', "f4": 'S'}
	tildeKeys       = map[control.KeyName]int{
		control.KeyInsert: 2, control.KeyDelete: 3, control.KeyPageUp: 5, control.KeyPageDown: 6,
		"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24, control.KeyMenu: 29,
	}
	// characterKeys are the named keys that the newer encodings number as characters.
	characterKeys = map[control.KeyName]rune{
		control.KeyEnter: '\r', control.KeyTab: '\t', control.KeyBackspace: 0x7f, control.KeyEscape: 0x1b,
	}
	// applicationKeypad gives the letter that follows ESC O.
	applicationKeypad = map[string]byte{
		"0": 'p', "1": 'q', "2": 'r', "3": 's', "4": 't', "5": 'u', "6": 'v', "7": 'w', "8": 'x', "9": 'y',
		"*": 'j', "+": 'k', ",": 'l', "-": 'm', ".": 'n', "/": 'o', "=": 'X', "\r": 'M',
	}
	// controlCodes are the Ctrl combinations that are not a letter's or @[\]^_.
	controlCodes = map[string]byte{
		" ": 0, "2": 0, "`": 0, "3": 0x1b, "4": 0x1c, "5": 0x1d, "6": 0x1e, "7": 0x1f, "/": 0x1f, "-": 0x1f, "8": 0x7f, "?": 0x7f,
	}
)

func modifierBits(m control.Modifiers) (bits int) {
	for bit, held := range []bool{m.Shift, m.Alt, m.Ctrl, m.Super, m.Hyper, m.Meta} {
		if held {
			bits |= 1 << bit
		}
	}
	return bits
}

// encodeKey returns nothing for a key that the program's encoding has no place for.
func encodeKey(key control.Key, modes vt.Modes) []byte {
	if sequence, encoded := kittyKey(key, kittyFlags(modes.KittyKeys)); encoded {
		return sequence
	}
	// Without its modifier it would be another key.
	if key.Event == control.KeyReleased || key.Super || key.Hyper {
		return nil
	}
	key.Alt, key.Meta = key.Alt || key.Meta, false
	if code, modified := otherKey(key, modes.ModifyOtherKeys); modified {
		if key.Alt && key.MaybeEscape {
			key.Alt = false
			return append([]byte(esc), encodeKey(key, modes)...)
		}
		return fmt.Appendf(nil, esc+"[27;%d;%d~", modifierBits(key.Modifiers)+1, code)
	}
	return legacyKey(key, modes)
}

// soleRune is zero unless text is one character.
func soleRune(text string) rune {
	if runes := []rune(text); len(runes) == 1 {
		return runes[0]
	}
	return 0
}

// otherKey reports whether xterm's modifyOtherKeys spells a key out. Level 1 does so
// only where the old encoding would drop a modifier.
func otherKey(key control.Key, level int) (code rune, modified bool) {
	code, named := characterKeys[key.Name]
	if !named {
		code = soleRune(key.Text)
	}
	_, hasControlCode := controlCodes[key.Text]
	switch {
	case level == 0 || code == 0 || (key.Name == control.KeyTab && key.Modifiers == control.Modifiers{Shift: true}):
		return 0, false
	case level >= 2:
		return code, key.Ctrl || key.Alt || (key.Shift && (named || code == ' '))
	case named:
		return code, (key.Ctrl || key.Shift) && (code == '\r' || code == '\t')
	}
	return code, key.Ctrl && !hasControlCode && (code < '@' || code > '~')
}

// functionNumber is zero for a key that is not one of f1 to f35.
func functionNumber(name control.KeyName) int {
	digits, _ := strings.CutPrefix(string(name), "f")
	if number, err := strconv.Atoi(digits); err == nil && number <= 35 {
		return max(number, 0)
	}
	return 0
}

func legacyKey(key control.Key, modes vt.Modes) []byte {
	// As terminfo has it, f13 is Shift+f1, and f25 is Ctrl+f1.
	if number := functionNumber(key.Name); number > 12 {
		key.Name = control.KeyName(fmt.Sprint("f", (number-1)%12+1))
		key.Shift, key.Ctrl = key.Shift || number <= 24, key.Ctrl || number > 24
	}
	bits := modifierBits(key.Modifiers)
	if letter := applicationKeypad[keyText(key, vt.Modes{})]; letter != 0 && key.Keypad && modes.AppKeypad && bits == 0 {
		return []byte{0x1b, 'O', letter}
	}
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
	case key.Name == control.KeyBackspace && key.Ctrl != modes.BackspaceBS:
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

// encodePaste ends lines as Enter does. Between brackets it drops every ESC and
// CSI, so that the text cannot close them.
func encodePaste(text string, modes vt.Modes) []byte {
	text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	if modes.BracketedPaste {
		text = esc + "[200~" + strings.Map(withoutIntroducers, text) + esc + "[201~"
	}
	return []byte(text)
}

func withoutIntroducers(r rune) rune {
	if r == 0x1b || r == 0x9b {
		return -1
	}
	return r
}
