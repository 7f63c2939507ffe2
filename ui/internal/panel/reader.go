package panel

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/syntax"
)

const (
	// From these widths a reader has its file list, and two columns beside that.
	listFrom, splitFrom = 110, 140
	// leadRows are kept above a match.
	leadRows = 3
	// farRows is a move that goes straight to an end.
	farRows = 1 << 16
)

// Reader shows a diff or a file. Long lines wrap. Only the rows on
// view are laid out, so a frame costs the same in a patch of any size.
type Reader struct {
	Title string
	// Banner stays above the text, and Warning below that.
	Banner, Warning []string
	// Empty is shown if there is nothing else.
	Empty string

	patch patch.Patch
	// whole means that it is one file's content, and no diff.
	whole bool
	// oneFile means that its files are two versions of one, which are not to be counted or listed.
	oneFile        bool
	added, removed int
	digits         int
	// syntax has an entry for each file, which is nil until that is drawn.
	syntax []*syntax.File

	// comments are all that are unsent, and commentsAt has the ids of those that are shown under each line.
	comments   []control.Comment
	commentsAt map[lineOf][]int

	gutter gutter

	// flipList and flipSplit overrule what the width suggests.
	flipList, flipSplit bool
	split               bool
	window

	query   string
	matches []int // rows
	match   int
	// origin is where the search began.
	origin int

	// The rest is as last drawn.
	canvas     Canvas
	list       Rect
	listOffset int
}

// NewDiff returns a reader for a patch.
func NewDiff(title string, p patch.Patch) *Reader {
	r := &Reader{Title: title, patch: p}
	r.window = window{height: r.rowHeight, anchor: none, text: Rect{W: 76, H: 20}}
	r.syntax = make([]*syntax.File, len(p.Files))
	highest := 99
	for _, file := range p.Files {
		r.added, r.removed = r.added+file.Added, r.removed+file.Removed
		for _, line := range file.Lines {
			highest = max(highest, line.Old, line.New)
		}
	}
	r.digits = len(fmt.Sprint(highest))
	r.arrange()
	if len(p.Notes) <= leadRows && len(p.Files) > 0 { // More notes might be scrolled out of view.
		r.jump(r.firstChange(r.startOf(0)))
	}
	return r
}

// NewFile returns a reader for a file's content.
func NewFile(path, content string) *Reader {
	r := NewDiff(path, patch.Whole(path, content))
	r.whole, r.rows = true, nil
	r.arrange()
	return r
}

// ToggleList shows or hides the list of files.
func (r *Reader) ToggleList() { r.flipList = !r.flipList }

// ToggleSplit changes between one column and two.
func (r *Reader) ToggleSplit() { r.flipSplit = !r.flipSplit }

// Path returns the file that the cursor is in, if any.
func (r *Reader) Path() string {
	if len(r.patch.Files) == 0 {
		return ""
	}
	return r.patch.Files[r.file()].Path
}

func (r *Reader) file() int {
	if len(r.rows) == 0 {
		return 0
	}
	return max(r.rows[r.cursor].file, 0)
}

// Show goes to a file. It does nothing for a file that the patch lacks, or only names in its notes.
func (r *Reader) Show(path string) {
	if i := slices.IndexFunc(r.patch.Files, func(f patch.File) bool { return f.Path == path }); i >= 0 {
		r.showFile(i)
	}
}

func (r *Reader) showFile(file int) {
	r.showHeading(r.startOf(file))
}

// showHeading brings a file's name or a hunk's rule to the top, and the cursor to the first change below it.
func (r *Reader) showHeading(heading int) {
	r.top, r.skip = heading, 0
	r.jump(r.firstChange(heading))
}

// NextFile goes to the next file, or for a step of -1 the previous one.
func (r *Reader) NextFile(step int) { r.seek(step, rowFile) }

// NextHunk is like NextFile. A file's first hunk begins at its name.
func (r *Reader) NextHunk(step int) { r.seek(step, rowFile, rowHunk) }

// seek goes in the direction of step to the next row of a wanted kind, or else to the first row.
func (r *Reader) seek(step int, wanted ...rowKind) {
	for i := r.cursor + step; i >= 0 && i < len(r.rows); i += step {
		isHeading := slices.Contains(wanted, r.rows[i].kind)
		// Going back passes over a heading that would leave the cursor where it is.
		if i == 0 || (isHeading && (step > 0 || r.firstChange(i) < r.cursor)) {
			r.showHeading(i)
			return
		}
	}
}

// Rows implements [Page].
func (r *Reader) Rows() int { return r.text.H }

// Filter returns what is searched for.
func (r *Reader) Filter() string { return r.query }

// SetFilter searches, and goes to the first match from where the search began.
func (r *Reader) SetFilter(text string) {
	if r.query == "" {
		r.origin = min(r.top, r.cursor)
	}
	r.query = text
	r.search()
	r.match, _ = slices.BinarySearch(r.matches, r.origin)
	r.NextMatch(0)
}

func (r *Reader) search() {
	r.matches = nil
	if r.query == "" {
		return
	}
	for i, at := range r.rows {
		if left, right := r.texts(at); r.index(left) >= 0 || r.index(right) >= 0 {
			r.matches = append(r.matches, i)
		}
	}
	r.match = min(r.match, max(len(r.matches)-1, 0))
}

// index finds the query in text. Case counts only if the query has a capital.
func (r *Reader) index(text string) int {
	if r.query == strings.ToLower(r.query) {
		if lower := strings.ToLower(text); len(lower) == len(text) {
			text = lower
		}
	}
	return strings.Index(text, r.query)
}

// NextMatch goes step matches on, around either end.
func (r *Reader) NextMatch(step int) {
	if len(r.matches) == 0 {
		return
	}
	r.match = around(r.match+step, len(r.matches))
	at := r.matches[r.match]
	r.top, r.skip = r.above(at, r.matchLine(r.rows[at]), leadRows)
	if file := r.rows[at].file; r.rows[r.top].file != file {
		r.top, r.skip = r.startOf(file), 0
	}
	r.jump(at)
}

// Update implements [Part] for the pages that are a reader.
func (r *Reader) Update(_ *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		if !msg.Wheel {
			r.Move(msg.Rows)
		} else if len(r.rows) > 0 {
			r.scroll(msg.Rows)
			r.pointOnView(r.cursor)
		}
	case Click:
		r.click(msg)
	case Drag:
		r.drag(msg)
	case clearFilter:
		if r.anchor != none {
			r.anchor = none
			return Batch{}
		}
	case startFilter:
		r.SetFilter("") // Each search begins afresh.
	}
	return updateFilter(r, msg, "search")
}

// View implements [Part].
func (r *Reader) View(c Canvas, at Place, _ *Scene) []string {
	body := slices.Concat(c.wrapAll(r.Banner, at.W-4, c.Plain), c.wrapAll(r.Warning, at.W-4, c.Waiting))
	if room := max(at.H/2, 1); len(body) > room {
		hidden := plain.Count(len(body)-room+1, "more line")
		body = append(body[:room-1], c.Waiting.Render("… and "+hidden+", which a larger window shows."))
	}
	if len(body) > 0 {
		body = append(body, c.Border.Render(strings.Repeat("─", at.W-4)))
	}
	r.fit(c, Rect{X: 2, Y: 1 + len(body), W: at.W - 4, H: at.H - 2 - len(body)})
	frame := Frame{Title: c.Accent.Bold(true).Render(plain.Line(r.Title)), Focused: at.Focused}
	if len(r.rows) == 0 {
		return c.Box(at.Rect, frame, append(body, c.Muted.Render(r.Empty)))
	}

	lines, next := r.drawText()
	for y, name := range r.fileList() {
		lines[y] = name + c.Border.Render(" │ ") + lines[y]
	}

	frame.FooterNote = c.Muted.Render(fmt.Sprintf("%d%%", 100*next/len(r.rows)))
	if files := len(r.patch.Files); r.listsFiles() {
		frame.Note = c.Muted.Render(plain.Count(files, "file")) + " " + lineCounts(c, r.added, r.removed)
		frame.Footer = c.Muted.Render(fmt.Sprintf("%d of %d ", r.file()+1, files)) + c.Path(r.Path(), at.W/2)
	}
	if note := r.blameNote(); note != "" {
		frame.Footer = c.Accent.Render(note)
	}
	if len(r.comments) > 0 {
		frame.Note = strings.TrimSpace(c.Waiting.Render(plain.Count(len(r.comments), "comment")) + " " + frame.Note)
	}
	if r.anchor != none {
		frame.FooterNote = c.Accent.Render(plain.Count(len(r.selection()), "line")+" selected  ") + frame.FooterNote
	}
	if len(r.matches) > 0 {
		frame.FooterNote = filterNote(c, r.query) + fmt.Sprintf(" %d of %d  ", r.match+1, len(r.matches)) + frame.FooterNote
	} else if r.query != "" {
		frame.FooterNote = filterNote(c, r.query) + c.Failure.Render(" not found")
	}
	return c.Box(at.Rect, frame, append(body, lines...))
}

// drawText returns the lines on view, and the row after them.
func (r *Reader) drawText() (lines []string, next int) {
	r.skip = min(r.skip, r.height(r.top)-1)
	last, _ := r.lastOnView()
	if r.cursor < r.top || r.cursor > last {
		r.reveal()
	} else if last == len(r.rows)-1 { // A jump must not leave the end of the page empty.
		if top, skip := r.above(len(r.rows), 0, r.text.H); top < r.top {
			r.top, r.skip = top, skip
		}
	}
	next = r.top
	for skip := r.skip; next < len(r.rows) && len(lines) < r.text.H; next, skip = next+1, 0 {
		for y, line := range r.draw(next, skip, r.text.H-len(lines)) {
			lines = append(lines, r.drawGutter(next, y == 0)+r.margin(next, y == 0)+line)
		}
	}
	return append(lines, make([]string, r.text.H-len(lines))...), next
}

// listsFiles reports whether the reader has a diff's files to count and to list.
func (r *Reader) listsFiles() bool { return !r.whole && !r.oneFile && len(r.patch.Files) > 0 }

// fit shares out the room between the list and the text.
func (r *Reader) fit(c Canvas, room Rect) {
	r.canvas, r.text, r.list = c, room, Rect{}
	listByDefault := room.W >= listFrom && len(r.patch.Files) > 1
	if r.listsFiles() && listByDefault != r.flipList {
		r.list = Rect{X: room.X, Y: room.Y, W: max(26, min(room.W/5, 44)), H: room.H}
		r.text.X, r.text.W = room.X+r.list.W+3, room.W-r.list.W-3
	}
	splitByDefault := r.text.W >= splitFrom
	split := !r.whole && splitByDefault != r.flipSplit
	r.text.W -= r.gutter.fit(room.W) + 1 // The cursor's margin is one more.
	if split != r.split {
		r.split = split
		r.arrange()
	}
}

func (r *Reader) fileList() []string {
	if r.list.H == 0 {
		return nil
	}
	c, files, lines := r.canvas, r.patch.Files, make([]string, r.list.H)
	r.listOffset = scrollTo(r.file(), r.listOffset, r.list.H, len(files))
	for y := range lines {
		var left, right string
		if i := r.listOffset + y; i < len(files) {
			right = lineCounts(c, files[i].Added, files[i].Removed)
			left = pointer(c, i == r.file()) + changeGlyph(c, files[i].Kind) + " " + c.Path(files[i].Path, r.list.W-5-c.Width(right))
		}
		lines[y] = c.Spread(left, right, r.list.W)
	}
	return lines
}
