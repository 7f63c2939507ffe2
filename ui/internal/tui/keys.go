package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
)

// asLabelled makes a key what its layout calls it, and not what lies in its place on a
// US keyboard. Only a chord on a non-Latin layout goes by its place, so that Ctrl-C works.
func asLabelled(msg tea.Msg) tea.Msg {
	relabel := func(k tea.Key) tea.Key {
		if k.Code > unicode.MaxASCII && k.Mod&tea.ModCtrl != 0 {
			k.Code = k.BaseCode
		}
		if k.ShiftedCode == k.BaseCode { // The decoder has overwritten it.
			k.ShiftedCode = 0
		}
		k.BaseCode = 0
		return k
	}
	switch key := msg.(type) {
	case tea.KeyPressMsg:
		if key.BaseCode != 0 {
			return tea.KeyPressMsg(relabel(key.Key()))
		}
	case tea.KeyReleaseMsg:
		if key.BaseCode != 0 {
			return tea.KeyReleaseMsg(relabel(key.Key()))
		}
	}
	return msg
}

// parseKey reads a key as people write it, and returns what Bubble Tea calls it.
func parseKey(typed string) (string, error) {
	modifiers := map[string]tea.KeyMod{
		"ctrl": tea.ModCtrl, "control": tea.ModCtrl, "c": tea.ModCtrl, "shift": tea.ModShift,
		"alt": tea.ModAlt, "option": tea.ModAlt, "meta": tea.ModAlt, "m": tea.ModAlt,
	}
	var key tea.Key
	rest := strings.TrimSpace(typed)
	for {
		i := strings.IndexAny(rest, "+-")
		if i <= 0 || i == len(rest)-1 {
			break
		}
		mod, ok := modifiers[strings.ToLower(strings.TrimSpace(rest[:i]))]
		if !ok {
			break
		}
		key.Mod, rest = key.Mod|mod, strings.TrimSpace(rest[i+1:])
	}
	if code, ok := namedKey(strings.ToLower(rest)); ok {
		key.Code = code
		return key.Keystroke(), nil
	}
	r, size := utf8.DecodeRuneInString(rest)
	if size != len(rest) || r == utf8.RuneError || !unicode.IsPrint(r) {
		return "", errors.New(`write one character or a name such as "f5", "space" or "delete", ` +
			`with any of ctrl+, alt+ and shift+ before it`)
	}
	key.Code = unicode.ToLower(r)
	switch same := map[rune]string{'i': "tab", 'm': "enter", '[': "esc"}[key.Code]; {
	case key.Mod.Contains(tea.ModShift) && !unicode.IsLetter(r):
		return "", errors.New(`write the character that shift gives, as in "!" for shift+1`)
	case key.Mod == tea.ModShift:
		return string(unicode.ToUpper(r)), nil
	case key.Mod == 0:
		return rest, nil
	case key.Mod == tea.ModCtrl && same != "":
		return "", fmt.Errorf("most terminals send that as %s, so choose another letter", same)
	case key.Mod == tea.ModAlt && unicode.IsUpper(r): // Ctrl+G, though, is how people write ctrl+g.
		key.Mod |= tea.ModShift
	}
	return key.Keystroke(), nil
}

func namedKey(name string) (rune, bool) {
	aliases := map[string]string{
		"return": "enter", "escape": "esc", "del": "delete", "pageup": "pgup", "pagedown": "pgdown", "pgdn": "pgdown",
	}
	codes := []rune{
		tea.KeyEnter, tea.KeyTab, tea.KeyEscape, tea.KeySpace, tea.KeyBackspace, tea.KeyInsert, tea.KeyDelete,
		tea.KeyUp, tea.KeyDown, tea.KeyLeft, tea.KeyRight, tea.KeyHome, tea.KeyEnd, tea.KeyPgUp, tea.KeyPgDown,
	}
	for code := tea.KeyF1; code <= tea.KeyF12; code++ {
		codes = append(codes, code)
	}
	name = cmp.Or(aliases[name], name)
	if i := slices.IndexFunc(codes, func(code rune) bool { return tea.Key{Code: code}.Keystroke() == name }); i >= 0 {
		return codes[i], true
	}
	return 0, false
}
