package pane

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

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

// kittyFlags are the enhancements of the kitty keyboard protocol that a program has on.
type kittyFlags int

const (
	kittyDisambiguate kittyFlags = 1 << iota
	kittyEvents
	kittyAlternates
	kittyAllKeys
	kittyText
)

// The protocol numbers other keys in Unicode's private use area.
const (
	kittyF13        = 57376
	kittyKeypad     = 57399
	kittyKeypadText = "0123456789./*-+\r=,"
)

var (
	kittyOthers     = map[control.KeyName]rune{control.KeyPrintScreen: 57361, control.KeyPause: 57362, control.KeyMenu: 57363}
	kittyKeypadKeys = []control.KeyName{
		control.KeyLeft, control.KeyRight, control.KeyUp, control.KeyDown, control.KeyPageUp, control.KeyPageDown,
		control.KeyHome, control.KeyEnd, control.KeyInsert, control.KeyDelete,
	}
)

// kittyNumber returns a key's number, or zero, and the byte that ends its sequence.
func kittyNumber(key control.Key) (number rune, final byte) {
	character := cmp.Or(characterKeys[key.Name], soleRune(key.Text))
	letter, function := cmp.Or(cursorKeys[key.Name], lowFunctionKeys[key.Name]), functionNumber(key.Name)
	switch {
	case key.Keypad && character != 0 && strings.ContainsRune(kittyKeypadText, character):
		return kittyKeypad + rune(strings.IndexRune(kittyKeypadText, character)), 'u'
	case key.Keypad && slices.Contains(kittyKeypadKeys, key.Name):
		return kittyKeypad + rune(len(kittyKeypadText)+slices.Index(kittyKeypadKeys, key.Name)), 'u'
	case function == 3: // Its letter would read as a report of the cursor.
		return 13, '~'
	case function > 12:
		return kittyF13 + rune(function-13), 'u'
	case letter != 0:
		return 1, letter
	case kittyOthers[key.Name] != 0:
		return kittyOthers[key.Name], 'u'
	case tildeKeys[key.Name] != 0:
		return rune(tildeKeys[key.Name]), '~'
	}
	return cmp.Or(key.Base, unicode.ToLower(character)), 'u'
}

// kittyKey reports false for a key that keeps its old encoding under these flags.
func kittyKey(key control.Key, flags kittyFlags) (sequence []byte, encoded bool) {
	number, final := kittyNumber(key)
	if flags&kittyEvents == 0 && key.Event == control.KeyRepeated {
		key.Event = control.KeyPressed
	}
	bits, released := modifierBits(key.Modifiers), key.Event == control.KeyReleased
	types := key.Text != "" && bits <= 1
	// These three stay as they were, so that `reset` can be typed after a crash.
	plain := bits == 0 && !key.Keypad && key.Name != control.KeyEscape && characterKeys[key.Name] != 0
	switch {
	case number == 0 || (released && flags&kittyEvents == 0):
		return nil, false
	case flags&kittyAllKeys != 0:
	case plain || (types && !released):
		return nil, false
	case flags&kittyDisambiguate == 0 && key.Event == control.KeyPressed:
		return nil, false
	}
	return append([]byte(esc+"["+kittyParameters(key, flags, number)), final), true
}

func kittyParameters(key control.Key, flags kittyFlags, number rune) string {
	bits := modifierBits(key.Modifiers)
	fields := []string{strconv.Itoa(int(number)), "", ""}
	if shifted := soleRune(key.Text); flags&kittyAlternates != 0 && key.Shift && shifted != 0 && shifted != number && !key.Keypad {
		fields[0] += fmt.Sprint(":", shifted)
	}
	if key.Event != control.KeyPressed {
		fields[1] = fmt.Sprintf("%d:%d", bits+1, key.Event+1)
	} else if bits != 0 {
		fields[1] = strconv.Itoa(bits + 1)
	}
	if flags&kittyText != 0 && key.Text != "" && bits <= 1 && key.Event != control.KeyReleased {
		fields[2] = fmt.Sprint(soleRune(key.Text))
	}
	if parameters := strings.TrimRight(strings.Join(fields, ";"), ";"); parameters != "1" {
		return parameters
	}
	return ""
}
