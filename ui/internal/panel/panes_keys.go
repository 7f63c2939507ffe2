package panel

import (
	"cmp"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// Type sends a key or a paste to the selected pane's program, and reports whether that is where it belongs.
func (p *Panes) Type(s *Scene, msg tea.Msg) bool {
	if !p.Linked() || s.Pane.State != control.PaneRunning {
		return false
	}
	if key, ok := msg.(tea.KeyMsg); ok && key.String() != p.leaveKey {
		p.split.current.send(s.KeyInput(key))
		return true
	}
	if paste, ok := msg.(tea.PasteMsg); ok && len(paste.Content) <= control.MaxSend {
		p.split.current.send(control.Input{Paste: paste.Content})
		return true
	}
	return false
}

// keypadText is the text of the keypad's keys, which a terminal leaves out when a modifier is held.
var keypadText = map[rune]string{
	tea.KeyKpEqual: "=", tea.KeyKpMultiply: "*", tea.KeyKpPlus: "+", tea.KeyKpComma: ",", tea.KeyKpSep: ",",
	tea.KeyKpMinus: "-", tea.KeyKpDecimal: ".", tea.KeyKpDivide: "/",
}

// KeyInput describes a key in full. The supervisor knows what the program can be told.
func (t Terminal) KeyInput(msg tea.KeyMsg) control.Input {
	k := msg.Key()
	key := &control.Key{Modifiers: modifiers(k.Mod), Keypad: k.Code >= tea.KeyKpEnter && k.Code <= tea.KeyKpBegin}
	key.MaybeEscape = key.Alt && !t.ExactKeys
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
	return control.Input{Key: key}
}

func modifiers(mod tea.KeyMod) control.Modifiers {
	return control.Modifiers{
		Shift: mod.Contains(tea.ModShift), Alt: mod.Contains(tea.ModAlt), Ctrl: mod.Contains(tea.ModCtrl),
		Super: mod.Contains(tea.ModSuper), Hyper: mod.Contains(tea.ModHyper), Meta: mod.Contains(tea.ModMeta),
	}
}
