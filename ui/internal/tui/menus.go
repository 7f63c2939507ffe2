package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

func (m *model) entry(a action) panel.Entry {
	return panel.Entry{Group: a.group, Title: a.title, Key: cmp.Or(a.label, a.shownKey()), Unavailable: m.unavailable(a)}
}

func (m *model) showHelp() tea.Cmd {
	var entries []panel.Entry
	var groups []string
	table := m.actions()
	for i, a := range table {
		if a.row != "" && i > 0 && table[i-1].row == a.row && len(a.keys) > 0 && len(table[i-1].keys) > 0 {
			shared := &entries[len(entries)-1]
			shared.Key, shared.Title = shared.Key+" "+a.shownKey(), a.row
			continue
		}
		entries, groups = append(entries, m.entry(a)), append(groups, a.group)
	}
	slices.SortStableFunc(entries, func(a, b panel.Entry) int { return slices.Index(groups, a.Group) - slices.Index(groups, b.Group) })
	m.dialog = &dialog{Dialog: panel.NewHelp(entries)}
	return nil
}

// showPalette offers the sandboxes and panes too, so that any is a few letters away.
func (m *model) showPalette() tea.Cmd {
	offered := slices.DeleteFunc(slices.Clone(m.actions()), func(a action) bool { return a.run == nil })
	for _, name := range m.names {
		offered = append(offered, action{title: "Go to sandbox " + name, run: func(m *model) tea.Cmd { m.sandboxes.Select(name); return nil }})
	}
	for _, pane := range m.sandbox().Panes {
		title := "Go to pane " + pane.Name
		if pane.Label != "" {
			title = "Go to pane " + pane.Label + " (" + pane.Name + ")"
		}
		offered = append(offered, action{title: title, run: func(m *model) tea.Cmd { m.panes.Select(pane.Name); m.pages = nil; return nil }})
	}
	var entries []panel.Entry
	for _, a := range offered {
		entries = append(entries, m.entry(a))
	}
	palette := panel.NewPalette(entries)
	m.dialog = &dialog{Dialog: palette, accept: func() tea.Cmd {
		m.dialog = nil
		return m.perform(offered[palette.Chosen()], "")
	}}
	return nil
}
