package tui

import (
	"cmp"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// keypadText is for when a modifier keeps the terminal from saying.
var keypadText = map[rune]string{
	tea.KeyKpEqual: "=", tea.KeyKpMultiply: "*", tea.KeyKpPlus: "+", tea.KeyKpComma: ",", tea.KeyKpSep: ",",
	tea.KeyKpMinus: "-", tea.KeyKpDecimal: ".", tea.KeyKpDivide: "/",
}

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

// escapeThenLeave parts the leave key from an Escape that came just before it, which
// a terminal without exact keys reports as Alt.
func (m *model) escapeThenLeave(msg tea.Msg) (both []tea.Msg) {
	key, ok := msg.(tea.KeyPressMsg)
	if !ok || !m.typing || m.exactKeys || !key.Mod.Contains(tea.ModAlt) {
		return nil
	}
	if key.Mod &^= tea.ModAlt; key.String() != m.opts.Settings.LeavePaneKey {
		return nil
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, key}
}

// paneKey describes a key in full. The supervisor knows what the program can be told.
func (m *model) paneKey(msg tea.KeyMsg) *control.Key {
	k := msg.Key()
	key := &control.Key{Modifiers: modifiers(k.Mod), Keypad: k.Code >= tea.KeyKpEnter && k.Code <= tea.KeyKpBegin}
	key.MaybeEscape = key.Alt && !m.exactKeys
	if _, released := msg.(tea.KeyReleaseMsg); released {
		key.Event = control.KeyReleased
	} else if k.IsRepeat {
		key.Event = control.KeyRepeated
	}
	switch {
	case k.Text != "" || keypadText[k.Code] != "":
		key.Text = cmp.Or(k.Text, keypadText[k.Code])
	case k.Code >= tea.KeyKp0 && k.Code <= tea.KeyKp9:
		key.Text = string('0' + k.Code - tea.KeyKp0)
	case !unicode.IsPrint(k.Code):
		key.Name = control.KeyName(tea.Key{Code: k.Code}.Keystroke())
	case key.Shift:
		key.Text = string(cmp.Or(k.ShiftedCode, unicode.ToUpper(k.Code)))
	default:
		key.Text = string(k.Code)
	}
	if key.Shift && unicode.IsPrint(k.Code) && key.Text != string(k.Code) {
		key.Base = k.Code
	}
	return key
}

func modifiers(mod tea.KeyMod) control.Modifiers {
	return control.Modifiers{
		Shift: mod.Contains(tea.ModShift), Alt: mod.Contains(tea.ModAlt), Ctrl: mod.Contains(tea.ModCtrl),
		Super: mod.Contains(tea.ModSuper), Hyper: mod.Contains(tea.ModHyper), Meta: mod.Contains(tea.ModMeta),
	}
}
