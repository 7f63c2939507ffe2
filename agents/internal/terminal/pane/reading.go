package pane

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// unit is what a selection grows by.
type unit int

const (
	byCell unit = iota
	byWord
	byLine
)

// A selection reaches from its anchor to the reading cursor.
type selection struct {
	anchor vt.Point
	unit   unit
}

// reader is a viewer's place in the text. Points name lines, and not rows of the
// view, so they stay on their text while output goes on.
type reader struct {
	reading   bool
	cursor    vt.Point
	selection *selection
	search    string
	match     *vt.Span
	drag      drag
}

func (v *Viewer) selectedLocked() (span vt.Span, selected bool) {
	if v.selection == nil {
		return span, false
	}
	span = vt.Span{From: v.clampLocked(v.selection.anchor), To: v.clampLocked(v.cursor)}
	if span.To.Compare(span.From) < 0 {
		span.From, span.To = span.To, span.From
	}
	term := v.pane.term
	switch v.selection.unit {
	case byWord:
		span.From, span.To = term.WordAt(span.From).From, term.WordAt(span.To).To
	case byLine:
		span.From, span.To = term.LineAt(span.From).From, term.LineAt(span.To).To
	case byCell:
	}
	return span, true
}

// markedLocked is what the view shows in reverse.
func (v *Viewer) markedLocked() vt.Span {
	if span, selected := v.selectedLocked(); selected {
		return span
	}
	return *cmp.Or(v.match, &vt.Nowhere)
}

func (v *Viewer) clampLocked(at vt.Point) vt.Point {
	oldest, top := v.pane.term.Lines()
	cols, rows := v.pane.term.Size()
	return vt.Point{Line: max(oldest, min(at.Line, top+rows-1)), Col: max(0, min(at.Col, cols-1))}
}

// holdLocked keeps the view where it is, even if that is the live screen.
func (v *Viewer) holdLocked() { v.anchor, v.scrolled = v.firstLineLocked(), true }

func (v *Viewer) beginReadingLocked() {
	if v.reading {
		return
	}
	v.holdLocked()
	_, top := v.pane.term.Lines()
	x, y := v.pane.term.Cursor()
	v.reader = reader{reading: true, search: v.search, cursor: vt.Point{Line: min(top+y, v.anchor+v.size.Rows-1), Col: x}}
}

func (v *Viewer) endReadingLocked() {
	v.reader, v.scrolled = reader{search: v.search}, false
	v.pane.announceLocked()
}

func (v *Viewer) readLocked(action control.ReadAction) {
	v.beginReadingLocked()
	term := v.pane.term
	switch action {
	case control.ReadCopy:
		span, selected := v.selectedLocked()
		if !selected {
			span = term.LineAt(v.clampLocked(v.cursor))
		}
		v.once.Copied = term.Between(span)
		fallthrough
	case control.ReadEnd:
		v.endReadingLocked()
		return
	case control.ReadSelect:
		v.toggleSelection(byCell)
	case control.ReadSelectLines:
		v.toggleSelection(byLine)
	case control.ReadOlder, control.ReadNewer:
		v.findLocked(action == control.ReadOlder)
	default:
		v.cursor, v.match = v.clampLocked(v.movedLocked(action)), nil
	}
	v.anchor = max(min(v.anchor, v.cursor.Line), v.cursor.Line-v.size.Rows+1)
	v.pane.announceLocked()
}

func (r *reader) toggleSelection(by unit) {
	switch {
	case r.selection == nil:
		r.selection = &selection{anchor: r.cursor, unit: by}
	case r.selection.unit == by:
		r.selection = nil
	default:
		r.selection.unit = by
	}
}

func (v *Viewer) movedLocked(action control.ReadAction) vt.Point {
	at, page := v.clampLocked(v.cursor), max(v.size.Rows-1, 1)
	switch action {
	case control.ReadUp:
		at.Line--
	case control.ReadDown:
		at.Line++
	case control.ReadLeft:
		at.Col--
	case control.ReadRight:
		at.Col++
	case control.ReadWordLeft:
		return v.wordLocked(at, -1)
	case control.ReadWordRight:
		return v.wordLocked(at, 1)
	case control.ReadLineStart:
		at.Col = 0
	case control.ReadLineEnd:
		at.Col = v.lastColLocked(at.Line)
	case control.ReadPageUp:
		at.Line, v.anchor = at.Line-page, v.anchor-page
	case control.ReadPageDown:
		at.Line, v.anchor = at.Line+page, v.anchor+page
	case control.ReadTop:
		at = vt.Point{}
	case control.ReadBottom:
		_, top := v.pane.term.Lines()
		at.Col, at.Line = v.pane.term.Cursor()
		at.Line += top
	default:
	}
	return at
}

func (v *Viewer) lastColLocked(line int) int {
	return max(ansi.StringWidthWc(strings.TrimRight(v.pane.term.RowText(line), " "))-1, 0)
}

// wordLocked returns the start of the next word in a direction.
func (v *Viewer) wordLocked(at vt.Point, step int) vt.Point {
	term := v.pane.term
	for {
		next := vt.Point{Line: at.Line, Col: at.Col + step}
		if next.Col < 0 {
			next = vt.Point{Line: at.Line - 1, Col: v.lastColLocked(at.Line - 1)}
		} else if step > 0 && next.Col > v.lastColLocked(at.Line) {
			next = vt.Point{Line: at.Line + 1}
		}
		if next != v.clampLocked(next) {
			return at
		}
		at = next
		if word := term.WordAt(at); word.From == at && strings.TrimSpace(term.Between(word)) != "" {
			return at
		}
	}
}

// findLocked moves to the next match of the search, and goes round at either end of the text.
func (v *Viewer) findLocked(backward bool) {
	if v.search == "" {
		return
	}
	term := v.pane.term
	match, found := term.Find(v.search, v.cursor, backward)
	if !found {
		oldest, top := term.Lines()
		_, rows := term.Size()
		end := vt.Point{Line: oldest, Col: -1}
		if backward {
			end = vt.Point{Line: top + rows - 1, Col: vt.MaxSize}
		}
		match, found = term.Find(v.search, end, backward)
	}
	v.match = nil
	if !found {
		v.once.Notice = fmt.Sprintf("%.60q is not in this pane", v.search)
		return
	}
	v.cursor, v.match = match.From, &match
	if match.From.Line < v.anchor || match.To.Line >= v.anchor+v.size.Rows {
		v.anchor = match.From.Line - v.size.Rows/2
	}
}
