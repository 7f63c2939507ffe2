package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

// lineOf names a line by the indexes of its file and of itself.
type lineOf struct{ file, line int }

// setComments shows each comment under its last line, wherever the patch has that. One that was
// made on this diff, or on this file, goes under the nearest line if its own is not there.
func (r *Reader) setComments(comments []control.Comment, about Subject) {
	same := func(a, b control.Comment) bool { return a.ID == b.ID && a.Text == b.Text && a.Now == b.Now }
	if slices.EqualFunc(comments, r.comments, same) {
		return
	}
	r.comments, r.commentsAt = comments, map[lineOf][]int{}
	for _, c := range comments {
		for f, file := range r.patch.Files {
			if asSent(file.Path) != c.Path {
				continue
			}
			line := lineFor(c, file.Lines, r.whole)
			if line == none && r.whole && !c.Removed && c.Draft == "" {
				line = nearest(file.Lines, cmp.Or(c.Now.Line, c.Lines.Last))
			} else if line == none && !r.whole && c.Turn == about.Turn && c.Draft == about.Draft {
				line = nearest(file.Lines, c.Lines.Last)
			}
			if line != none {
				r.commentsAt[lineOf{f, line}] = append(r.commentsAt[lineOf{f, line}], c.ID)
			}
		}
	}
	r.arrange()
}

// asSent replaces invalid UTF-8, as JSON does on the way to the supervisor and back.
func asSent(text string) string { return string([]rune(text)) }

// lineFor returns the index of the line that a comment ends on, or none. That line must have the text of the comment's last quoted
// line, and the number that this had either when the comment was made or now.
func lineFor(c control.Comment, lines []patch.Line, whole bool) int {
	quote, removedAfter := c.Quote, 0
	for !c.Removed && len(quote) > 0 && strings.HasPrefix(quote[len(quote)-1], "-") {
		quote, removedAfter = quote[:len(quote)-1], removedAfter+1
	}
	start := "" // A long line is quoted only in part.
	if len(quote) > 0 {
		start = strings.TrimSuffix(quote[len(quote)-1][1:], "…")
	}
	then, now := c.Lines.Last, c.Lines.Last
	if c.Now.State == control.LinesMoved {
		now += c.Now.Line - c.Lines.First
	}
	numbers := []int{then, now}
	if whole { // A file is shown as it is now.
		numbers = []int{now}
	}
	for _, number := range numbers {
		at := slices.IndexFunc(lines, func(l patch.Line) bool {
			hasNumber := (c.Removed && l.Op == patch.Removed && l.Old == number) || (!c.Removed && l.Op != patch.Hunk && l.New == number)
			return hasNumber && strings.HasPrefix(asSent(strings.TrimPrefix(l.Text, "\uFEFF")), start)
		})
		if at < 0 {
			continue
		}
		for ; removedAfter > 0 && at+1 < len(lines) && lines[at+1].Op == patch.Removed; removedAfter-- {
			at++
		}
		return at
	}
	return none
}

// nearest returns the index of the line whose new number is nearest to number.
func nearest(lines []patch.Line, number int) int {
	best, distance := none, func(i int) int { return max(lines[i].New-number, number-lines[i].New) }
	for i, line := range lines {
		if line.Op != patch.Hunk && (best == none || distance(i) < distance(best)) {
			best = i
		}
	}
	return best
}

// addRow adds a row of code, and the comments on its lines.
func (r *Reader) addRow(at row) {
	r.rows = append(r.rows, at)
	if len(r.commentsAt) == 0 {
		return
	}
	for _, line := range slices.Compact([]int{at.left, at.right}) {
		for _, id := range r.commentsAt[lineOf{at.file, line}] {
			r.rows = append(r.rows, row{rowComment, at.file, id, none})
		}
	}
}

func (r *Reader) comment(id int) control.Comment {
	return find(r.comments, func(c control.Comment) bool { return c.ID == id })
}

// pointedComment returns the comment under the cursor, unless lines are selected. It is zero if there is none.
func (r *Reader) pointedComment() control.Comment {
	if len(r.rows) == 0 || r.anchor != none || r.rows[r.cursor].kind != rowComment {
		return control.Comment{}
	}
	return r.comment(r.rows[r.cursor].left)
}

// showComment brings the cursor to a comment, or else to its file.
func (r *Reader) showComment(c control.Comment) {
	r.Show(c.Path)
	r.showRow(slices.IndexFunc(r.rows, func(at row) bool { return at.kind == rowComment && at.left == c.ID }))
}

func (r *Reader) drawComment(at row) []string {
	c, comment := r.canvas, r.comment(at.left)
	indent := r.digits + 1
	if !r.whole && !r.split {
		indent *= 2
	}
	text := strings.Split(comment.Text, "\n")
	text[0] = linesOf(comment.Excerpt) + plain.Since(comment) + ": " + text[0]
	return each(c.wrapAll(text, max(r.text.W-indent-2, 4), c.Waiting), func(line string) string {
		return c.Fit("", indent) + c.Waiting.Render("┃ ") + line
	})
}

// linesOf is, for example, "line 3" or "old lines 3-5".
func linesOf(e control.Excerpt) string {
	words := "line"
	if e.Removed {
		words = "old line"
	}
	if e.Lines.First != e.Lines.Last {
		words += "s"
	}
	return fmt.Sprint(words, " ", e.Lines)
}

// excerptOf describes lines of a file for a comment. It numbers them as the file is after the diff, unless all of them were removed.
func excerptOf(about Subject, path string, lines []patch.Line) control.Excerpt {
	e := control.Excerpt{Turn: about.Turn, Draft: about.Draft, Path: path, Lines: numbersOf(lines, patch.Same, patch.Added)}
	if e.Lines.First == 0 {
		e.Lines, e.Removed = numbersOf(lines, patch.Removed), true
	}
	e.Quote = each(lines, func(l patch.Line) string { return string(l.Op) + l.Text[:min(len(l.Text), maxLine)] })
	return e
}

// numbersOf returns the range of those lines that have one of ops. A removed line has its old number.
func numbersOf(lines []patch.Line, ops ...patch.Op) (numbers checkpoint.LineRange) {
	for _, line := range lines {
		if !slices.Contains(ops, line.Op) {
			continue
		}
		numbers.Last = line.New
		if line.Op == patch.Removed {
			numbers.Last = line.Old
		}
		if numbers.First == 0 {
			numbers.First = numbers.Last
		}
	}
	return numbers
}
