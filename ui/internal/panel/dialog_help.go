package panel

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"
)

const (
	// helpColumn is the width of a key and its title. Two fit the smallest screen.
	helpColumn      = 38
	helpKeyWidth    = 7
	mostHelpColumns = 3
)

// helpDialog lists every key under the name of its group, and scrolls if it must.
type helpDialog struct {
	groups []helpGroup
	page   viewport.Model
}

type helpGroup struct {
	name    string
	entries []helpEntry
}

type helpEntry struct{ key, title string }

func showHelp(s *Scene) tea.Msg {
	h, table := &helpDialog{page: viewport.New()}, s.Actions()
	for _, a := range s.listed() {
		group := a.Group
		if group == Here && s.Page != nil {
			group = "This page"
		} else if group == Here {
			group = "This panel"
		}
		if !shadowed(a, table) {
			h.add(group, cmp.Or(a.Label, a.ShownKey(), s.key("palette")), a.Title)
		}
		if a.Name == "type" {
			h.add(group, a.Always[0], "Leave the pane, or enter it")
		}
	}
	return &Ask{Dialog: h}
}

func (h *helpDialog) add(group, key, title string) {
	if len(h.groups) == 0 || h.groups[len(h.groups)-1].name != group {
		h.groups = append(h.groups, helpGroup{name: group})
	}
	last := &h.groups[len(h.groups)-1]
	last.entries = append(last.entries, helpEntry{key, title})
}

func (h *helpDialog) Update(msg tea.Msg) Verdict {
	h.page, _ = h.page.Update(msg)
	return closedBy(msg, "?")
}

func (h *helpDialog) View(c Canvas, width, height int) ([]string, *tea.Cursor) {
	columns := max(min((width-4)/helpColumn, mostHelpColumns), 1)
	var lines []string
	for i, group := range h.groups {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, group.draw(c, columns)...)
	}
	inner := min(columns*helpColumn, width-4)
	h.page.SetWidth(inner)
	h.page.SetHeight(min(len(lines), height-2))
	h.page.SetContentLines(lines)

	frame := Frame{Title: c.Accent.Bold(true).Render("Keys"), Footer: c.Hint("esc", "close"), Focused: true}
	if !h.page.AtBottom() {
		frame.FooterNote = c.Hint("space", "more")
	}
	return c.Box(Rect{W: inner + 4, H: h.page.Height() + 2}, frame, strings.Split(h.page.View(), "\n")), nil
}

// draw returns the group's name above its entries, which run down one column after another. If an entry is too wide for a column,
// there is only one.
func (g helpGroup) draw(c Canvas, columns int) []string {
	cells := each(g.entries, func(e helpEntry) string {
		return strings.Repeat(" ", max(helpKeyWidth-c.Width(e.key), 0)) + c.Accent.Render(e.key) + "  " + e.title
	})
	if c.widest(cells) > helpColumn {
		columns = 1
	}
	rows := make([]string, (len(cells)+columns-1)/columns)
	for i, cell := range cells {
		row, column := i%len(rows), i/len(rows)
		if column > 0 {
			rows[row] = c.Fit(rows[row], column*helpColumn)
		}
		rows[row] += cell
	}
	return slices.Insert(rows, 0, c.Strong.Bold(true).Render(g.name))
}
