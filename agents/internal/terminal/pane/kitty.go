package pane

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/baton/baton/agents/control"
)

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
