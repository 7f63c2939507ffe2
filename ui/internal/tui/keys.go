package tui

import (
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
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

// escapeThenLeave parts the leave key from an Escape that came just before it, which
// a terminal without exact keys reports as Alt.
func (m *model) escapeThenLeave(msg tea.Msg) (both []tea.Msg) {
	key, ok := msg.(tea.KeyPressMsg)
	if !ok || m.keyMode != panel.Typing || m.terminal.ExactKeys || !key.Mod.Contains(tea.ModAlt) {
		return nil
	}
	key.Mod &^= tea.ModAlt
	if key.String() != m.opts.Settings.LeavePaneKey {
		return nil
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, key}
}
