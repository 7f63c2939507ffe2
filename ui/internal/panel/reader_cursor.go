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
	stretch := both("Select down, up", extend, "shift+down", "shift+up")
	stretch.Label = "shift+↑↓"
	return []Action{
		act("", "v", "Select lines", does(r.toggleSelection)).looks().needs(r.needLine).hint("select", OnPage),
		stretch,
		act("", "y", "Copy the lines", r.copyLines).looks().needs(r.needLine),
	}
}

func (r *Reader) needLine(*Scene) string {
	return unless(len(r.selection()) > 0, "the cursor is on no line of a file: move it with ↓ or ↑")
}

func (r *Reader) toggleSelection() {
	if r.anchor == none {
		r.anchor = r.cursor
	} else {
		r.anchor = none
	}
}

// selected returns the first and the last row of the selection, or else the cursor's twice.
func (r *Reader) selected() (first, last int) {
	if r.anchor == none {
		return r.cursor, r.cursor
	}
	return min(r.anchor, r.cursor), max(r.anchor, r.cursor)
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

// Move moves the cursor down by lines, and the view with it.
func (r *Reader) Move(lines int) {
	if len(r.rows) == 0 || lines == 0 {
		return
	}
	step := max(-1, min(lines, 1))
	if lines == step {
		r.step(step)
		return
	}
	r.scroll(lines)
	target := r.cursor
	if lines*step >= farRows {
		target = max(step*(len(r.rows)-1), 0)
	}
	for left := lines * step; left > 0 && target+step >= 0 && target+step < len(r.rows); target += step {
		left -= r.height(target)
	}
	r.pointOnView(target)
}

// step goes to the next row, but first scrolls through a wrapped line that is partly out of view.
func (r *Reader) step(step int) {
	next := r.cursor + step
	for next >= 0 && next < len(r.rows) && r.rows[next].isRule() {
		next += step
	}
	last, cut := r.lastOnView()
	switch {
	case (step > 0 && cut && last == r.cursor) || (step < 0 && r.skip > 0 && r.top == r.cursor):
		r.scroll(step)
	case next >= 0 && next < len(r.rows):
		r.point(next)
		r.reveal()
	}
}

// point puts the cursor on a row, or the nearest that takes it. A selection stays within its file.
func (r *Reader) point(target int) {
	step := 1
	if target > r.cursor {
		step = -1
	}
	for target != r.cursor && (r.rows[target].isRule() || (r.anchor != none && r.rows[target].file != r.rows[r.anchor].file)) {
		target += step
	}
	r.cursor = target
}

// pointOnView is like point, but goes no further than the view does.
func (r *Reader) pointOnView(target int) {
	first := r.top
	last, _ := r.lastOnView()
	for first < last && r.rows[first].isRule() {
		first++
	}
	for last > first && r.rows[last].isRule() {
		last--
	}
	r.point(max(first, min(target, last)))
}

// jump puts the cursor on a row. A selection grows to there, or ends if that is in another file.
func (r *Reader) jump(target int) {
	if r.anchor != none && r.rows[target].file != r.rows[r.anchor].file {
		r.anchor = none
	}
	r.cursor = target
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

// lastOnView returns the last row that is on view, and whether the lower edge cuts it.
func (r *Reader) lastOnView() (last int, cut bool) {
	last = r.top
	used := r.height(last) - r.skip
	for used < r.text.H && last+1 < len(r.rows) {
		last++
		used += r.height(last)
	}
	return last, used > r.text.H
}

// reveal scrolls as little as brings the cursor's row on view, or the start of one that is too tall.
func (r *Reader) reveal() {
	if last, cut := r.lastOnView(); r.cursor > last || (r.cursor == last && cut) {
		r.top, r.skip = r.above(r.cursor+1, 0, r.text.H)
	}
	if r.cursor <= r.top {
		r.top, r.skip = r.cursor, 0
	}
}

// rowAt returns the row on a line of the page. Past an edge of the text, that is the first row out of view.
func (r *Reader) rowAt(y int) int {
	if y < r.text.Y {
		return max(r.top-1, 0)
	}
	at := r.top
	for y = min(y-r.text.Y, r.text.H) + r.skip - r.height(at); y >= 0 && at+1 < len(r.rows); y -= r.height(at) {
		at++
	}
	return at
}

func (r *Reader) click(at Click) {
	r.dragging = len(r.rows) > 0 && r.text.Contains(at.X, at.Y)
	if file := r.listOffset + at.Y - r.list.Y; r.list.Contains(at.X, at.Y) && file < len(r.patch.Files) {
		r.showFile(file)
	} else if r.dragging {
		r.anchor = none
		r.point(r.rowAt(at.Y))
	}
}

func (r *Reader) drag(to Drag) {
	if !r.dragging {
		return
	}
	target := r.rowAt(to.Y)
	if target == r.cursor {
		return
	}
	if r.anchor == none {
		r.anchor = r.cursor
	}
	r.point(target)
	if !r.text.Contains(r.text.X, to.Y) {
		r.scroll(max(-1, min(to.Y-r.text.Y, 1)))
	}
}

// margin is what stands left of a row's lines. It needs no colour.
func (r *Reader) margin(index int, firstLine bool) string {
	switch first, last := r.selected(); {
	case index == r.cursor && firstLine:
		return r.canvas.Accent.Render("▸")
	case index >= first && index <= last:
		return r.canvas.Accent.Render("▌")
	}
	return " "
}
