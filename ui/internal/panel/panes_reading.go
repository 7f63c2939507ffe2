package panel

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// readingActions take the place of the whole table while keys move through the selected pane's text.
// The supervisor keeps the cursor and the selection.
func readingActions(leaveKey string) []Action {
	// pair takes the first step for the first key of each pair, and else the second.
	pair := func(title, label string, first, second control.ReadAction, keys ...string) Action {
		return steer(title, label, func(_ *Scene, key string) tea.Msg {
			return control.Input{Read: []control.ReadAction{first, second}[slices.Index(keys, key)%2]}
		}, keys...)
	}
	sends := func(msg tea.Msg) func(*Scene, string) tea.Msg { return func(*Scene, string) tea.Msg { return msg } }
	search := func(*Scene, string) tea.Msg { return searchPane() }
	copyAndStop := Batch{control.Input{Read: control.ReadCopy}, stopReading}
	return slices.Concat(group("Move",
		pair("Up, down", "k j ↑↓", control.ReadUp, control.ReadDown, "k", "j", "up", "down"),
		pair("Left, right", "h l ←→", control.ReadLeft, control.ReadRight, "h", "l", "left", "right"),
		pair("Word back, on", "b w", control.ReadWordLeft, control.ReadWordRight, "b", "w", "ctrl+left", "ctrl+right"),
		pair("Line's start, end", "0 $", control.ReadLineStart, control.ReadLineEnd, "0", "$", "home", "end"),
		pair("Page up, down", "pgup/dn", control.ReadPageUp, control.ReadPageDown,
			"pgup", "pgdown", "ctrl+b", "ctrl+f", "ctrl+u", "ctrl+d"),
		pair("Oldest, newest", "g G", control.ReadTop, control.ReadBottom, "g", "G"),
	), group("Copy",
		steer("Search upwards", "", search, "/").hint("search", PanesID),
		pair("Older, newer match", "n N", control.ReadOlder, control.ReadNewer, "n", "N").hint("next match", PanesID),
		pair("Select, or stop", "v space", control.ReadSelect, control.ReadSelect, "v", "space").hint("select", PanesID),
		pair("Select lines", "", control.ReadSelectLines, control.ReadSelectLines, "V").hint("lines", PanesID),
		steer("Copy that, or the line", "y enter", sends(copyAndStop), "y", "enter").hint("copy", PanesID),
	), group("Screen",
		steer("Stop reading", "esc q", sends(stopReading), "esc", "q", "ctrl+c").hint("done"),
		steer("Back to the workbench", "", sends(Steering), leaveKey),
		act("", "?", "Help", showHelp).looks().hint("keys"),
	))
}

func stopReading(s *Scene) tea.Msg {
	if s.FromTyping && s.Pane.State == control.PaneRunning {
		return Typing
	}
	return Steering
}

func searchPane() tea.Msg {
	input := NewInput("search upwards", editWidth)
	return Batch{Reading, Edit{Input: input, Enter: "find", Escape: "cancel", Handle: func(_ *Scene, msg tea.Msg) tea.Msg {
		switch {
		case KeyName(msg) != "enter":
			input.Update(msg)
			return nil
		case input.Value() == "": // As in vi, it is the last search again.
			return control.Input{Read: control.ReadOlder}
		}
		return control.Input{Search: input.Value()}
	}}}
}
