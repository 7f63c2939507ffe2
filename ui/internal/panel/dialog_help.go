package panel

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"
)

// helpDialog lists every key, in two columns that scroll if they must.
type helpDialog struct {
	// entries are in the order of their groups. Each has a Label.
	entries []Action
	page    viewport.Model
}

// showHelp lists the actions in force by group. Neighbours with the same Row share one line.
func showHelp(s *Scene) tea.Msg {
	var entries []Action
	var groups []string
	table := s.Actions()
	for i, a := range table {
		if a.Row != "" && i > 0 && table[i-1].Row == a.Row && len(a.Keys) > 0 && len(table[i-1].Keys) > 0 {
			shared := &entries[len(entries)-1]
			shared.Label, shared.Title = shared.Label+" "+a.ShownKey(), a.Row
			continue
		}
		a.Label = cmp.Or(a.Label, a.ShownKey())
		entries, groups = append(entries, a), append(groups, a.Group)
	}
	slices.SortStableFunc(entries, func(a, b Action) int { return slices.Index(groups, a.Group) - slices.Index(groups, b.Group) })
	return &Ask{Dialog: &helpDialog{entries: entries, page: viewport.New()}}
}

func (h *helpDialog) Update(msg tea.Msg) Verdict {
	h.page, _ = h.page.Update(msg)
	return closedBy(msg, "?")
}

func (h *helpDialog) View(c Canvas, width, height int) ([]string, *tea.Cursor) {
	// The columns part between the two groups that leave them most even.
	split := len(h.entries)
	for i := range h.entries {
		if h.beginsGroup(i) && max(i, len(h.entries)-i) < max(split, len(h.entries)-split) {
			split = i
		}
	}
	columns := func(spaced, named bool) (left, right []string) {
		return h.column(c, 0, split, spaced, named), h.column(c, split, len(h.entries), spaced, named)
	}
	left, right := columns(true, true)
	left, right = columns(max(len(left), len(right)) <= height-2, c.widest(left)+c.widest(right) < width-4)
	lines := make([]string, max(len(left), len(right)))
	copy(lines, left)
	gap := min(max(width-4-c.widest(left)-c.widest(right), 1), 4)
	for y, line := range right {
		lines[y] = c.Fit(lines[y], c.widest(left)+gap) + line
	}
	inner := min(c.widest(lines), width-4)
	h.page.SetWidth(inner)
	h.page.SetHeight(min(len(lines), height-2))
	h.page.SetContentLines(lines)

	frame := Frame{Title: c.Accent.Bold(true).Render("Keys"), Footer: c.Hint("esc", "close"), Focused: true}
	if !h.page.AtBottom() {
		frame.FooterNote = c.Hint("↓", "more")
	}
	return c.Box(Rect{W: inner + 4, H: h.page.Height() + 2}, frame, strings.Split(h.page.View(), "\n")), nil
}

func (h *helpDialog) beginsGroup(i int) bool {
	return i == 0 || h.entries[i].Group != h.entries[i-1].Group
}

// column has the groups' names in its margin if it is named, and a blank line between groups if it is spaced.
func (h *helpDialog) column(c Canvas, from, to int, spaced, named bool) (lines []string) {
	groupWidth := c.widest(each(h.entries[from:to], func(a Action) string { return a.Group }))
	keyWidth := c.widest(each(h.entries[from:to], func(a Action) string { return a.Label }))
	for i := from; i < to; i++ {
		entry, group := h.entries[i], ""
		if h.beginsGroup(i) {
			group = c.Strong.Render(entry.Group)
			if spaced && i > from {
				lines = append(lines, "")
			}
		}
		line := c.Fit(c.Accent.Render(entry.Label), keyWidth+1) + entry.Title
		if named {
			line = c.Fit(group, groupWidth+1) + line
		}
		lines = append(lines, line)
	}
	return lines
}
