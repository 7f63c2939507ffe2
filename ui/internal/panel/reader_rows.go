package panel

import (
	"slices"

	"github.com/baton/baton/ui/internal/patch"
)

// maxLine is how much of a line is shown, so that a minified file cannot stall a frame.
const maxLine = 8 << 10

type rowKind uint8

const (
	rowNote rowKind = iota
	rowGap
	rowFile
	rowHunk
	rowLine
	rowPair
	rowComment
)

// none is the side of a row that has no line, and the file of a note.
const none = -1

// A row is one or more lines of a reader. left and right index its file's lines, or
// left the notes. A comment has its id in left.
type row struct {
	kind              rowKind
	file, left, right int
}

func (at row) isCode() bool { return at.kind == rowLine || at.kind == rowPair }

// isRule reports whether a row only parts others, so that the cursor passes over it.
func (at row) isRule() bool { return at.kind == rowGap || at.kind == rowHunk }

// arrange makes the rows, and keeps the view, the cursor and the selection.
func (r *Reader) arrange() {
	before := r.rows
	r.rows = make([]row, 0, len(before))
	for i := range r.patch.Notes {
		r.rows = append(r.rows, row{rowNote, none, i, none})
	}
	for f, file := range r.patch.Files {
		if len(r.rows) > 0 {
			r.rows = append(r.rows, row{rowGap, f - 1, len(r.patch.Files[max(f-1, 0)].Lines), none})
		}
		if !r.whole {
			r.rows = append(r.rows, row{rowFile, f, none, none})
		}
		r.arrangeLines(f, file)
	}
	// now returns the new index of one of the rows before.
	now := func(index int) int {
		for index = min(index, len(before)-1); index >= 0; index-- { // A comment that has gone leaves its place to its line.
			if found := slices.IndexFunc(r.rows, before[index].becomes); found >= 0 {
				return found
			}
		}
		return 0
	}
	r.top, r.skip, r.cursor = now(r.top), 0, now(r.cursor)
	if r.anchor != none {
		r.anchor = now(r.anchor)
	}
	r.search()
}

// becomes reports whether other, a row of a new arrangement, shows what this row did. Of a row with an old and a new line, the new one
// counts.
func (at row) becomes(other row) bool {
	line := max(at.left, at.right)
	return at == other || (at.isCode() && other.isCode() && at.file == other.file && (other.left == line || other.right == line))
}

func (r *Reader) arrangeLines(f int, file patch.File) {
	// A file that is all new or all gone would leave a column empty.
	split := r.split && slices.ContainsFunc(file.Lines, func(l patch.Line) bool { return l.Op != patch.Hunk && l.Old > 0 }) &&
		slices.ContainsFunc(file.Lines, func(l patch.Line) bool { return l.Op != patch.Hunk && l.New > 0 })
	for i := 0; i < len(file.Lines); i++ {
		switch line := file.Lines[i]; {
		case line.Op == patch.Hunk && i == 0: // The file's name is rule enough.
		case line.Op == patch.Hunk:
			r.rows = append(r.rows, row{rowHunk, f, i, none})
		case !split:
			r.addRow(row{rowLine, f, i, none})
		case line.Op == patch.Same:
			r.addRow(row{rowPair, f, i, i})
		default:
			middle, end := patch.Block(file.Lines, i)
			for old, next := i, middle; old < middle || next < end; {
				at := row{rowPair, f, none, none}
				// A line with a pair waits until that is opposite.
				met := old < middle && next < end && file.Lines[old].Pair == next
				if met || (old < middle && file.Lines[old].Pair == 0) {
					at.left, old = old, old+1
				}
				if met || (next < end && file.Lines[next].Pair == 0) {
					at.right, next = next, next+1
				}
				r.addRow(at)
			}
			i = end - 1
		}
	}
}

// texts returns the text on both sides of a row, which is what a search looks at.
func (r *Reader) texts(at row) (left, right string) {
	switch at.kind {
	case rowNote:
		return r.patch.Notes[at.left], ""
	case rowFile:
		return r.patch.Files[at.file].Path, ""
	case rowComment:
		return r.comment(at.left).Text, ""
	case rowLine, rowPair:
		lines := r.patch.Files[at.file].Lines
		if at.left != none {
			left = lines[at.left].Text
		}
		if at.right != none && at.right != at.left {
			right = lines[at.right].Text
		}
	}
	return left, right
}
