package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// reading is the mode in which keys move through the current pane's text. The
// supervisor keeps the cursor and the selection.
type reading struct {
	fromTyping bool
}

// readingActions take the place of the whole table.
func readingActions(leaveKey string) []action {
	const move, find, screen = "Move", "Copy", "Screen"
	inPanes := in(areaPanes)
	// pair takes the first step for the first key of each pair, and else the second.
	pair := func(group, title, label string, first, second control.ReadAction, keys ...string) action {
		return action{group: group, title: title, label: label, keys: keys, steer: func(m *model, key string) {
			m.toPane(control.Input{Read: []control.ReadAction{first, second}[slices.Index(keys, key)%2]})
		}}
	}
	hinted := func(a action, hint string) action {
		a.hint, a.hintIn = hint, inPanes
		return a
	}
	return []action{
		pair(move, "Up, down", "k j ↑↓", control.ReadUp, control.ReadDown, "k", "j", "up", "down"),
		pair(move, "Left, right", "h l ←→", control.ReadLeft, control.ReadRight, "h", "l", "left", "right"),
		pair(move, "Word back, on", "b w", control.ReadWordLeft, control.ReadWordRight, "b", "w", "ctrl+left", "ctrl+right"),
		pair(move, "Line's start, end", "0 $", control.ReadLineStart, control.ReadLineEnd, "0", "$", "home", "end"),
		pair(move, "Page up, down", "pgup/dn", control.ReadPageUp, control.ReadPageDown, "pgup", "pgdown", "ctrl+b", "ctrl+f", "ctrl+u", "ctrl+d"),
		pair(move, "Oldest, newest", "g G", control.ReadTop, control.ReadBottom, "g", "G"),

		{group: find, title: "Search upwards", keys: []string{"/"}, hint: "search", hintIn: inPanes, steer: func(m *model, _ string) { m.startSearch() }},
		hinted(pair(find, "Older, newer match", "n N", control.ReadOlder, control.ReadNewer, "n", "N"), "next match"),
		hinted(pair(find, "Select, or stop", "v space", control.ReadSelect, control.ReadSelect, "v", "space"), "select"),
		hinted(pair(find, "Select lines", "", control.ReadSelectLines, control.ReadSelectLines, "V"), "lines"),
		{group: find, title: "Copy that, or the line", keys: []string{"y", "enter"}, label: "y enter", hint: "copy", hintIn: inPanes, steer: func(m *model, key string) {
			m.toPane(control.Input{Read: control.ReadCopy})
			m.stopReading(key)
		}},

		{group: screen, title: "Stop reading", keys: []string{"esc", "q", "ctrl+c"}, label: "esc q", hint: "done", steer: (*model).stopReading},
		{group: screen, title: "Back to the workbench", keys: []string{leaveKey}, steer: func(m *model, _ string) { m.reading = nil }},
		{group: screen, title: "Help", looks: true, keys: []string{"?"}, hint: "keys", run: (*model).showHelp},
	}
}

func (m *model) startReading() tea.Cmd {
	if m.reading == nil {
		m.reading, m.entered = &reading{fromTyping: m.justLeft}, Target{m.sandboxes.Selected(), m.panes.Selected()}
	}
	return nil
}

func (m *model) stopReading(string) {
	m.typing, m.reading = m.reading.fromTyping && m.pane().State == control.PaneRunning, nil
}

func (m *model) startSearch() {
	m.startReading()
	m.filter = panel.NewInput("search upwards", 50)
}

func (m *model) updateSearch(msg tea.Msg, key string) {
	switch text := m.filter.Value(); {
	case key == "esc" || key == "ctrl+c":
		m.filter = nil
	case key != "enter":
		m.filter.Update(msg)
	case text == "": // As in vi, it is the last search again.
		m.filter = nil
		m.toPane(control.Input{Read: control.ReadOlder})
	default:
		m.filter = nil
		m.toPane(control.Input{Search: text})
	}
}
