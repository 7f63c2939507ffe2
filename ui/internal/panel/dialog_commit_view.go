package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/plain"
)

func (d *commitDialog) View(c Canvas, width, height int) ([]string, *tea.Cursor) {
	const widest, chrome = 100, 6
	inner := min(width, widest) - 4
	rule := func(title string, focused bool) string {
		style := c.Muted
		if focused {
			style = c.Accent.Bold(true)
		}
		return style.Render(title) + " " + c.Border.Render(strings.Repeat("─", max(inner-c.Width(title)-1, 0)))
	}
	turns, notes := d.turnRows(c, inner, max(height/5, 3)), d.notes(c, inner)
	notes = notes[:min(len(notes), height/5)]
	room := height - chrome - len(turns) - len(notes)
	title, details := d.details(c, inner)
	forDetails := min(len(details), room*3/5)
	text, cursor := d.text.View(c, 2, 0, inner, 3, max(room-forDetails, 1))
	d.room = max(min(len(details), room-len(text)), 0)
	d.scroll = min(d.scroll, len(details)-d.room)
	if d.room < len(details) {
		title += fmt.Sprintf(", lines %d-%d of %d: pgup, pgdown", d.scroll+1, d.scroll+d.room, len(details))
	}
	body := slices.Concat(
		[]string{rule(fmt.Sprintf("Turns, %d of %d", len(d.chosen), len(d.turns)), !d.writing)}, turns,
		[]string{rule(title, false)}, details[d.scroll:d.scroll+d.room], notes, []string{rule("Message", d.writing)},
	)
	cursor.Y += 1 + len(body)
	hints := []string{c.Hint("enter", "commit"), c.Hint("tab", "turns"), c.Hint(newLineKey, "new line"), c.Hint("esc", "close")}
	if !d.writing {
		cursor, hints[1], hints[2] = nil, c.Hint("tab", "message"), c.Hint("space", "choose")+"  "+c.Hint("a", "all")
	}
	frame := Frame{Title: c.Accent.Bold(true).Render("Commit"), Note: c.Muted.Render(d.manner()), Focused: true}
	frame.Footer = strings.Join(hints, "  ")
	return c.Box(Rect{W: inner + 4, H: min(len(body)+len(text)+2, height)}, frame, append(body, text...)), cursor
}

// manner says where and how git will commit.
func (d *commitDialog) manner() string {
	if d.preview.Changes == nil {
		return ""
	}
	manner := "to " + plain.Line(cmp.Or(d.preview.Branch, "a detached HEAD"))
	if len(d.preview.Hooks) > 0 {
		manner += ", with hooks"
	}
	if d.preview.Signed {
		manner += ", signed"
	}
	return manner
}

func (d *commitDialog) turnRows(c Canvas, width, most int) (rows []string) {
	d.offset = scrollTo(d.cursor, d.offset, most, len(d.turns))
	for i := d.offset; i < min(d.offset+most, len(d.turns)); i++ {
		t, box := d.turns[i], "[ ]"
		size := c.Muted.Render(plain.Count(t.Files, "file"))
		if slices.Contains(d.chosen, t.Number) {
			box = c.Holding.Render("[x]")
		} else if slices.Contains(d.preview.Needs, t.Number) {
			size = c.Waiting.Render("needed")
		}
		left := pointer(c, i == d.cursor && !d.writing) + box + c.right(fmt.Sprint(t.Number), 4) + " " + c.Fit(plain.Line(plain.Author(t)), 10)
		rows = append(rows, c.Spread(left+" "+plain.Line(plain.Task(t)), size, width))
	}
	return rows
}

// details are the files, or after a refusal what git and its hooks printed.
func (d *commitDialog) details(c Canvas, width int) (title string, lines []string) {
	if len(d.output) > 0 {
		return "Git said", c.wrapAll(d.output, width, c.Plain)
	}
	for _, change := range d.preview.Changes {
		left, right := changeRow(c, change, width)
		lines = append(lines, c.Spread(left, right, width))
	}
	for _, clause := range plain.LeftOut(d.preview, maxNamed) {
		lines = append(lines, c.Wrap("Left out: "+clause, width, c.Waiting)...)
	}
	for _, path := range d.preview.Conflicts[:min(len(d.preview.Conflicts), maxNamed)] {
		lines = append(lines, c.Failure.Render("! ")+c.Path(path, width-2))
	}
	return "Files", lines
}

func (d *commitDialog) notes(c Canvas, width int) []string {
	problem := cmp.Or(d.text.Problem, d.failure, d.obstacle)
	if problem == "" {
		return nil
	}
	notes := c.Wrap("✗ "+problem, width, c.Failure)
	if len(d.preview.Needs) > 0 && !d.writing {
		notes = append(notes, c.Hint(addNeededKey, "adds "+plain.Turns(d.preview.Needs)))
	}
	return notes
}
