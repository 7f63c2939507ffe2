package vt

import "strings"

// A Caret is the screen as seen from its cursor, where a program takes its input.
type Caret struct {
	// Rows are the screen's, without the blanks that end them. The cursor is in column X of row Y.
	Rows []string
	X, Y int
	// After is its row from the cursor on. Hint means that there is text past the cursor's own cell, and all of it is faint.
	After string
	Hint  bool
	// Visible is false for a hidden cursor, and TakesPastes means that the program has asked for pastes in brackets.
	Visible, TakesPastes bool
	Progress             Progress
}

// Caret describes the screen around the cursor.
func (t *Terminal) Caret() Caret {
	c := Caret{X: t.cursor.x, Y: t.cursor.y, Visible: !t.modes.HideCursor, TakesPastes: t.modes.BracketedPaste, Progress: t.progress}
	for _, r := range t.screen.rows {
		c.Rows = append(c.Rows, strings.TrimRight(string(t.appendCells(nil, r.cells)), " "))
	}
	cells := t.screen.rows[c.Y].cells
	cells = cells[min(c.X, len(cells)):]
	c.After = strings.TrimRight(string(t.appendCells(nil, cells)), " ")
	for _, cell := range cells[min(1, len(cells)):] {
		if cell.char == ' ' || cell.char == wideTail {
			continue
		}
		if c.Hint = cell.style.Attrs&Faint != 0; !c.Hint {
			break
		}
	}
	return c
}
