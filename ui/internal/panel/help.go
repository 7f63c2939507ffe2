package panel

import (
	"strings"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"
)

const (
	helpColumn = 37
	helpKey    = 11
)

// Help lists every key, in two columns that scroll if they must.
type Help struct {
	entries []Entry
	page    viewport.Model
}

// NewHelp returns the help for entries, which are in the order of their groups.
func NewHelp(all []Entry) *Help { return &Help{entries: all, page: viewport.New()} }

// Update implements [Dialog].
func (h *Help) Update(msg tea.Msg) Verdict {
	switch keyName(msg) {
	case "esc", "q", "?", "enter", "ctrl+c":
		return Dismissed
	}
	h.page, _ = h.page.Update(msg)
	return Undecided
}

// View implements [Dialog].
func (h *Help) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	var columns [2][]string
	side := 0
	for i, entry := range h.entries {
		if i == 0 || entry.Group != h.entries[i-1].Group {
			if i >= len(h.entries)*2/5 && side == 0 {
				side = 1
			} else if i > 0 {
				columns[side] = append(columns[side], "")
			}
			columns[side] = append(columns[side], c.Strong.Render(entry.Group))
		}
		columns[side] = append(columns[side], c.Fit(c.Accent.Render(entry.Key), helpKey)+entry.Title)
	}
	lines := make([]string, max(len(columns[0]), len(columns[1])))
	for y := range lines {
		for _, column := range columns {
			lines[y] += c.Fit(append(column, make([]string, len(lines))...)[y], helpColumn)
		}
	}
	h.page.SetWidth(2 * helpColumn)
	h.page.SetHeight(min(len(lines), height-2))
	h.page.SetContentLines(lines)

	frame := Frame{Title: c.Accent.Bold(true).Render("Keys"), Footer: c.Hint("esc", "close"), Focused: true}
	if !h.page.AtBottom() {
		frame.FooterNote = c.Hint("↓", "more")
	}
	return c.Box(Rect{W: 2*helpColumn + 4, H: h.page.Height() + 2}, frame, strings.Split(h.page.View(), "\n")), nil
}
