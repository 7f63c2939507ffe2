package pane

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

type mods = control.Modifiers

func TestKeysFollowTheProgramsEncoding(t *testing.T) {
	legacy, level1, level2 := vt.Modes{}, vt.Modes{ModifyOtherKeys: 1}, vt.Modes{ModifyOtherKeys: 2}
	kitty := func(flags int) vt.Modes { return vt.Modes{KittyKeys: flags} }
	shiftEnter := control.Key{Name: control.KeyEnter, Modifiers: mods{Shift: true}}
	ctrlC, capital := control.Key{Text: "c", Modifiers: mods{Ctrl: true}}, control.Key{Text: "A", Modifiers: mods{Shift: true}}
	for _, c := range []struct {
		key   control.Key
		modes vt.Modes
		want  string
	}{
		{shiftEnter, legacy, "\r"},
		{shiftEnter, level1, "\x1b[27;2;13~"},
		{shiftEnter, kitty(1), "\x1b[13;2u"},
		{ctrlC, level1, "\x03"},
		{ctrlC, level2, "\x1b[27;5;99~"},
		{ctrlC, kitty(1), "\x1b[99;5u"},
		{ctrlC, kitty(2), "\x03"},
		{control.Key{Text: ";", Modifiers: mods{Ctrl: true}}, level1, "\x1b[27;5;59~"},
		{control.Key{Name: control.KeyTab, Modifiers: mods{Shift: true}}, level2, "\x1b[Z"},
		{capital, level2, "A"},
		{capital, kitty(7), "A"},
		{capital, kitty(31), "\x1b[97:65;2;65u"},
		{control.Key{Text: "!", Base: '1', Modifiers: mods{Shift: true, Alt: true}}, kitty(5), "\x1b[49:33;4u"},
		{control.Key{Text: "a"}, kitty(24), "\x1b[97;;97u"},
		{control.Key{Text: "世界"}, kitty(31), "世界"},
		{control.Key{Text: "a", Event: control.KeyReleased}, kitty(1), ""},
		{control.Key{Text: "a", Event: control.KeyReleased}, kitty(3), "\x1b[97;1:3u"},
		{control.Key{Name: control.KeyUp, Event: control.KeyRepeated}, kitty(3), "\x1b[1;1:2A"},
		{control.Key{Name: control.KeyEnter}, kitty(3), "\r"},
		{control.Key{Name: control.KeyEnter, Event: control.KeyReleased}, kitty(3), ""},
		{control.Key{Name: control.KeyEscape}, kitty(1), "\x1b[27u"},
		{control.Key{Name: control.KeyUp}, vt.Modes{AppCursor: true}, "\x1bOA"},
		{control.Key{Name: "f3"}, kitty(1), "\x1b[13~"},
		{control.Key{Name: "f17"}, legacy, "\x1b[15;2~"},
		{control.Key{Name: control.KeyEnter, Keypad: true}, vt.Modes{AppKeypad: true}, "\x1bOM"},
		{control.Key{Name: control.KeyEnter, Keypad: true}, kitty(1), "\x1b[57414u"},
		{control.Key{Text: "s", Modifiers: mods{Super: true}}, legacy, ""},
		{control.Key{Name: control.KeyBackspace}, vt.Modes{BackspaceBS: true}, "\b"},
	} {
		if got := string(encodeKey(c.key, c.modes)); got != c.want {
			t.Errorf("%+v in %+v is %q, want %q", c.key, c.modes, got, c.want)
		}
	}
}

// Another project's decoder must read back every key with every modifier.
func TestEveryKittyKeyIsReadBack(t *testing.T) {
	names := slices.Concat(slices.Collect(maps.Keys(cursorKeys)), slices.Collect(maps.Keys(characterKeys)), slices.Collect(maps.Keys(kittyOthers)),
		[]control.KeyName{control.KeyInsert, control.KeyDelete, control.KeyPageUp, control.KeyPageDown})
	for number := 1; number <= 35; number++ {
		names = append(names, control.KeyName(fmt.Sprint("f", number)))
	}
	keys := []control.Key{{Text: "a"}, {Text: "7"}, {Text: ";"}, {Text: "é"}}
	for _, name := range names {
		keys = append(keys, control.Key{Name: name})
	}
	for _, key := range keys {
		for bits := range 16 {
			key.Modifiers = mods{Shift: bits&1 != 0, Alt: bits&2 != 0, Ctrl: bits&4 != 0, Super: bits&8 != 0}
			sequence := encodeKey(key, vt.Modes{KittyKeys: int(kittyDisambiguate | kittyAllKeys)})
			n, event := new(uv.EventDecoder).Decode(sequence)
			got, _ := event.(uv.KeyPressEvent)
			held := mods{Shift: got.Mod&uv.ModShift != 0, Alt: got.Mod&uv.ModAlt != 0, Ctrl: got.Mod&uv.ModCtrl != 0, Super: got.Mod&(uv.ModSuper|uv.ModMeta) != 0}
			if name := (uv.Key{Code: got.Code}).Keystroke(); n != len(sequence) || name != string(key.Name)+key.Text || held != key.Modifiers {
				t.Errorf("%+v is %q, which reads as %v", key, sequence, event)
			}
		}
	}
}

func TestAPasteCannotCloseItsBracket(t *testing.T) {
	got := string(encodePaste("a\x1b[201~b\u009b201~\x1b\x1b[201~[201~\nc", vt.Modes{BracketedPaste: true}))
	if want := "\x1b[200~a[201~b201~[201~[201~\rc\x1b[201~"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheMouseFollowsTheProgramsEncoding(t *testing.T) {
	release := control.Mouse{X: 300, Y: 1, Button: control.MouseRight, Action: control.MouseRelease, Modifiers: mods{Ctrl: true}}
	for modes, want := range map[vt.Modes]string{
		{Mouse: vt.MousePress, MouseSGR: true}:   "",
		{Mouse: vt.MouseClick}:                   "",
		{Mouse: vt.MouseClick, MouseSGR: true}:   "\x1b[<18;301;2m",
		{Mouse: vt.MouseClick, MouseURXVT: true}: "\x1b[51;301;2M",
		{Mouse: vt.MouseClick, MouseUTF8: true}:  "\x1b[M3ō\"",
	} {
		if got := string(encodeMouse(release, modes)); got != want {
			t.Errorf("in %+v it is %q, want %q", modes, got, want)
		}
	}
}
