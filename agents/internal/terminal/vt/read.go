package vt

import (
	"bytes"
	"iter"
)

// Lines returns the numbers of the oldest line that can be read and of the
// screen's first row. The alternate screen has no history.
func (t *Terminal) Lines() (oldest, top int) {
	if t.modes.AltScreen {
		return t.history.end, t.history.end
	}
	return t.history.first(), t.history.end
}

// lines yields the rows from one line number up to another. A row is valid until
// the next is yielded.
func (t *Terminal) lines(from, to int) iter.Seq2[int, *row] {
	return func(yield func(int, *row) bool) {
		var unpacked row
		for line := max(from, t.history.first()); line < min(to, t.history.end+t.rows); line++ {
			r := &unpacked
			if line < t.history.end {
				t.collectClusters()
				t.history.load(line, r, &t.clusters)
			} else {
				r = t.screen.rows[line-t.history.end]
			}
			if !yield(line, r) {
				return
			}
		}
	}
}

// A Run is text in one style.
type Run struct {
	Text  []byte // valid until the next run
	Width int
	Style Style
}

// Runs yields the first cols columns of a line, without the blanks that end it.
func (t *Terminal) Runs(line, cols int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for _, r := range t.lines(line, line+1) {
			var run Run
			for _, c := range clip(r.content(), cols) {
				if c.style.rendition() != run.Style && c.char != wideTail {
					if run.Width > 0 && !yield(run) {
						return
					}
					run = Run{Text: run.Text[:0], Style: c.style.rendition()}
				}
				run.Text = t.clusters.appendText(run.Text, c.char)
				run.Width++
			}
			if run.Width > 0 {
				yield(run)
			}
		}
	}
}

// clip returns the characters that fit in cols.
func clip(cells []cell, cols int) []cell {
	if cols = max(cols, 0); len(cells) <= cols {
		return cells
	}
	if cells[cols].char == wideTail {
		cols--
	}
	return cells[:cols]
}

func (t *Terminal) appendCells(out []byte, cells []cell) []byte {
	for _, c := range cells {
		out = t.clusters.appendText(out, c.char)
	}
	return out
}

// TextOptions selects what [Terminal.Text] returns.
type TextOptions struct {
	// From is the number of the first line. Zero means all of the history.
	From int
	// Unwrap joins the rows of a wrapped line.
	Unwrap bool
}

// Text returns plain text down to the last row that has any.
func (t *Terminal) Text(opts TextOptions) string {
	var out []byte
	for _, r := range t.lines(opts.From, t.history.end+t.rows) {
		out = t.appendCells(out, r.cells)
		if !opts.Unwrap || !r.wrapped {
			out = append(bytes.TrimRight(out, " "), '\n')
		}
	}
	if out = bytes.TrimRight(out, "\n"); len(out) == 0 {
		return ""
	}
	return string(out) + "\n"
}
