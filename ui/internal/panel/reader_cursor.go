package panel

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

func (r *Reader) cursorActions() []Action {
	extend := func(step int) {
		if r.anchor == none {
			r.anchor = r.cursor
		}
		r.Move(step)
	}
	stretch := steerBothWays("Select down, up", extend, "shift+down", "shift+up")
	stretch.Label = "⇧↑↓"
	return []Action{
		act("", "v", "Select lines", does(r.toggleSelection)).looks().needs(r.needLine).hint("select", OnPage),
		stretch,
		act("", "y", "Copy the lines", r.copyLines).looks().needs(r.needLine),
	}
}

func (r *Reader) needLine(*Scene) string {
	return unless(len(r.selection()) > 0, "the cursor is on no line of a file: move it with ↓ or ↑")
}

// selection returns the lines that are selected or under the cursor, in the patch's order. Side by side, a row has both of its lines.
func (r *Reader) selection() []patch.Line {
	if len(r.rows) == 0 {
		return nil
	}
	var indexes []int
	first, last := r.selected()
	for _, at := range r.rows[first : last+1] {
		if at.isCode() {
			indexes = append(indexes, at.left, at.right)
		}
	}
	slices.Sort(indexes)
	indexes = slices.DeleteFunc(slices.Compact(indexes), func(i int) bool { return i == none })
	return each(indexes, func(i int) patch.Line { return r.patch.Files[r.file()].Lines[i] })
}

// copyLines copies code without signs. Of a change it takes the new form, since both together would be no code.
func (r *Reader) copyLines(*Scene) tea.Msg {
	lines := r.selection()
	if kept := slices.DeleteFunc(slices.Clone(lines), func(l patch.Line) bool { return l.Op == patch.Removed }); len(kept) > 0 {
		lines = kept
	}
	r.anchor = none
	text := strings.Join(each(lines, func(l patch.Line) string { return strings.TrimSuffix(l.Text, "\r") }), "\n")
	return Batch{Inform("copied " + plain.Count(len(lines), "line")), Copy(text)}
}

// firstChange returns the first row with a change after a file's name or a hunk's rule, or else that row itself.
func (r *Reader) firstChange(heading int) int {
	for i := heading + 1; i < len(r.rows) && r.rows[i].kind != rowFile && !r.rows[i].isRule(); i++ {
		if at := r.rows[i]; at.isCode() && (at.left == none || r.patch.Files[at.file].Lines[at.left].Op != patch.Same) {
			return i
		}
	}
	return heading
}

func (r *Reader) click(at Click) {
	r.dragging = len(r.rows) > 0 && (r.text.Contains(at.X, at.Y) || r.text.Contains(at.X-r.gutter.width, at.Y))
	if file := r.listOffset + at.Y - r.list.Y; r.list.Contains(at.X, at.Y) && file < len(r.patch.Files) {
		r.showFile(file)
	} else if r.dragging {
		r.anchor = none
		r.point(r.rowAt(at.Y))
	}
}

// margin is the column left of a row's lines. It marks the cursor and the selection with glyphs, so that those show without colour.
func (r *Reader) margin(index int, firstLine bool) string {
	switch first, last := r.selected(); {
	case index == r.cursor && firstLine:
		return r.canvas.Accent.Render("▸")
	case index >= first && index <= last:
		return r.canvas.Accent.Render("▌")
	}
	return " "
}

// nearestKept returns the first line from the cursor on that was not removed, or else the last before it in its file, or none.
func (r *Reader) nearestKept() []patch.Line {
	if len(r.rows) == 0 {
		return nil
	}
	at := r.cursor
	for r.rows[at].kind == rowComment {
		at--
	}
	lines, from := r.patch.Files[r.file()].Lines, 0
	if r.rows[at].isCode() {
		from = max(r.rows[at].left, r.rows[at].right)
	}
	isThere := func(l patch.Line) bool { return l.Op == patch.Same || l.Op == patch.Added }
	if i := slices.IndexFunc(lines[from:], isThere); i >= 0 {
		return lines[from+i:][:1]
	}
	for i := from - 1; i >= 0; i-- {
		if isThere(lines[i]) {
			return lines[i:][:1]
		}
	}
	return nil
}
