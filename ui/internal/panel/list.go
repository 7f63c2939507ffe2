package panel

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/baton/baton/ui/internal/plain"
)

// List is a cursor over names. It follows its name when rows come and go, and a
// filter hides rows without reordering them.
type List struct {
	all, shown []string
	// selected is the name under the cursor, or "" if no row is shown.
	selected string
	filter   string
	offset   int
	// words, if set, has a text for each name. The filter then looks for its words there, and not for its letters in the name.
	words map[string]string
	// toTop sends the cursor to the first row when its own row goes. Otherwise it stays where that was.
	toTop bool
	// problem, if set, says why the rows are out of date.
	problem string
	// heading, if set, names the columns in a row of its own.
	heading string
	// height is how many rows it last had room for.
	height int
}

// SetNames replaces the rows.
func (l *List) SetNames(names []string) {
	was := slices.Index(l.shown, l.selected)
	if l.toTop {
		was = 0
	}
	l.all, l.shown = names, l.matching(names)
	if !slices.Contains(l.shown, l.selected) {
		l.selectIndex(was)
	}
}

func (l *List) matching(names []string) []string {
	switch {
	case l.filter == "":
		return names
	case l.words != nil:
		wanted := strings.Fields(strings.ToLower(l.filter))
		return only(names, func(name string) bool { return hasWords(l.words[name], wanted) })
	}
	return each(fuzzy.FindNoSort(l.filter, names), func(match fuzzy.Match) string { return match.Str })
}

// SetFilter keeps the rows that match text.
func (l *List) SetFilter(text string) {
	l.filter = text
	l.SetNames(l.all)
}

// Filter returns the filter.
func (l *List) Filter() string { return l.filter }

// Select moves to a name, dropping a filter that hides it.
func (l *List) Select(name string) {
	if !slices.Contains(l.all, name) {
		return
	}
	l.selected = name
	if !slices.Contains(l.shown, name) {
		l.SetFilter("")
	}
}

// Move moves the cursor down by rows, stopping at either end.
func (l *List) Move(rows int) { l.selectIndex(slices.Index(l.shown, l.selected) + rows) }

// update answers the messages to move, click and filter.
func (l *List) update(msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		l.Move(msg.Rows)
	case Click:
		row := msg.Y - 1
		if l.heading != "" {
			row--
		}
		if row >= 0 && row < l.height && l.offset+row < len(l.shown) {
			l.selectIndex(l.offset + row)
		}
	}
	return updateFilter(l, msg, "filter")
}

func (l *List) selectIndex(index int) {
	l.selected = ""
	if len(l.shown) > 0 {
		l.selected = l.shown[max(0, min(index, len(l.shown)-1))]
	}
}

// draw boxes the rows around the cursor. row returns the two ends of a name's row.
func (l *List) draw(c Canvas, at Place, frame Frame, empty []string, row func(name string) (left, right string)) []string {
	height, index := at.H-2, slices.Index(l.shown, l.selected)
	var body []string
	if l.heading != "" {
		body, height = []string{l.heading}, height-1
	}
	l.height, l.offset = height, scrollTo(index, l.offset, height, len(l.shown))
	frame.Focused, frame.Footer = at.Focused, at.Folded
	if len(l.shown) > height {
		frame.FooterNote = c.Muted.Render(fmt.Sprintf("%d of %d", index+1, len(l.shown)))
	}
	if l.filter != "" {
		frame.Note, empty = filterNote(c, l.filter), noMatch(c)
	}
	if l.problem != "" {
		frame.Note = c.Failure.Render("✗ " + plain.Line(l.problem))
	}
	if len(l.shown) == 0 {
		return c.Box(at.Rect, frame, empty)
	}
	for _, name := range l.shown[l.offset:min(l.offset+height, len(l.shown))] {
		left, right := row(name)
		body = append(body, c.Spread(pointer(c, name == l.selected)+left, right, at.W-4))
	}
	return c.Box(at.Rect, frame, body)
}

func (l *List) name(c Canvas, name string) string {
	if name == l.selected {
		return c.Strong.Render(plain.Line(name))
	}
	return plain.Line(name)
}

// rowsThatFit draws as many of count rows as height has room for. If it must leave some out and has more than one line,
// the last line counts those.
func rowsThatFit(c Canvas, count, height int, row func(i int) string) (lines []string) {
	for i := range min(count, height) {
		if left := count - i; i == height-1 && left > 1 && height > 1 {
			return append(lines, c.Muted.Render(fmt.Sprintf("  and %d more", left)))
		}
		lines = append(lines, row(i))
	}
	return lines
}

// scrollTo returns the offset nearest to offset at which height of total rows include the cursor's.
func scrollTo(cursor, offset, height, total int) int {
	return max(0, min(max(offset, cursor-height+1), cursor, total-height))
}

// around brings an index that has passed either end of count items back in at the other.
func around(index, count int) int { return (index + count) % count }

func pointer(c Canvas, selected bool) string {
	if selected {
		return c.Accent.Render("▸ ")
	}
	return "  "
}

// hasWords reports whether text, in any case, has every one of words, which are in lower case.
func hasWords(text string, words []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func filterNote(c Canvas, filter string) string { return c.Waiting.Render("/" + plain.Line(filter)) }

func noMatch(c Canvas) []string {
	return []string{c.Muted.Render("Nothing matches."), c.Hint("esc", "clears the filter")}
}
