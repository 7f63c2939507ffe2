package panel

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

// checklistDialog lets the user choose among files.
type checklistDialog struct {
	// Verb says what Enter does.
	Title, Verb string
	Rows        []checkRow

	cursor, offset int
}

// A checkRow is one file, with a few words about it.
type checkRow struct {
	Path, Note string
	Checked    bool
}

// Update ignores Enter while no file is chosen.
func (d *checklistDialog) Update(msg tea.Msg) Verdict {
	switch KeyName(msg) {
	case "enter":
		if d.checked() > 0 {
			return Accepted
		}
	case "esc", "q", "ctrl+c":
		return Dismissed
	case "space", "x":
		d.Rows[d.cursor].Checked = !d.Rows[d.cursor].Checked
	case "a":
		all := d.checked() < len(d.Rows)
		for i := range d.Rows {
			d.Rows[i].Checked = all
		}
	default:
		d.cursor = max(0, min(d.cursor+rowsFor(msg), len(d.Rows)-1))
	}
	return Undecided
}

// checkedPaths returns the files that are chosen.
func (d *checklistDialog) checkedPaths() []string {
	checked := only(d.Rows, func(row checkRow) bool { return row.Checked })
	return each(checked, func(row checkRow) string { return row.Path })
}

func (d *checklistDialog) checked() int { return len(d.checkedPaths()) }

func (d *checklistDialog) View(c Canvas, _, height int) ([]string, *tea.Cursor) {
	const chrome = 7
	room := min(len(d.Rows), height-chrome)
	d.offset = scrollTo(d.cursor, d.offset, room, len(d.Rows))
	body := []string{""}
	for i, row := range d.Rows[d.offset:min(d.offset+room, len(d.Rows))] {
		box, note := "[ ] ", c.Muted.Render(plain.Line(row.Note))
		if row.Checked {
			box = "[x] "
		}
		lead := pointer(c, d.offset+i == d.cursor) + box
		body = append(body, c.Spread(lead+c.Path(row.Path, dialogText-c.Width(lead)-c.Width(note)-1), note, dialogText))
	}
	summary := c.Muted.Render(fmt.Sprintf("%d of %s chosen.", d.checked(), plain.Count(len(d.Rows), "file")))
	if d.checked() == 0 {
		summary = c.Waiting.Render("Choose at least one file.")
	}
	hints := []string{c.Hint("space", "choose"), c.Hint("a", "all or none"), c.Hint("enter", d.Verb), c.Hint("esc", "back")}
	return c.dialog(d.Title, append(body, "", summary), hints...), nil
}
