package panel

import (
	"strings"

	"charm.land/lipgloss/v2"
)

// Frame is a panel's border. Its texts are styled already.
type Frame struct {
	Title, Note          string // in the top edge
	Footer, FooterNote   string // in the bottom edge
	Focused, FullToEdges bool
}

func (c Canvas) border(focused bool) (lipgloss.Border, lipgloss.Style) {
	if focused {
		return lipgloss.ThickBorder(), c.Accent
	}
	return lipgloss.RoundedBorder(), c.Border
}

// Box draws body inside a frame, with a column of padding unless FullToEdges.
func (c Canvas) Box(area Rect, frame Frame, body []string) []string {
	shape, _ := c.border(frame.Focused)
	line := c.boxLine(area.W, frame)
	lines := make([]string, 0, area.H)
	lines = append(lines, c.edge(area.W, frame.Focused, shape.TopLeft, shape.TopRight, frame.Title, frame.Note))
	for y := range area.H - 2 {
		var text string
		if y < len(body) {
			text = body[y]
		}
		lines = append(lines, line(text))
	}
	return append(lines, c.edge(area.W, frame.Focused, shape.BottomLeft, shape.BottomRight, frame.Footer, frame.FooterNote))
}

// boxLine returns what puts a line of a box's body between its sides.
func (c Canvas) boxLine(width int, frame Frame) func(text string) string {
	shape, style := c.border(frame.Focused)
	side := style.Render(shape.Left)
	if frame.FullToEdges {
		return func(text string) string { return side + c.fit(text, width-2, "") + side }
	}
	return func(text string) string { return side + " " + c.Fit(text, width-4) + " " + side }
}

// titleOffset is the column of a title's first cell within its panel.
const titleOffset = 3

func (c Canvas) edge(width int, focused bool, leftCorner, rightCorner, left, right string) string {
	shape, style := c.border(focused)
	room := width - 4
	spaced := func(text string) string {
		if text == "" || room < 4 {
			return ""
		}
		text = " " + c.Method.Truncate(text, room-2, "…") + " "
		room -= c.Width(text)
		return text
	}
	right = spaced(right)
	left = spaced(left)
	middle := style.Render(strings.Repeat(shape.Top, max(room, 0)))
	return style.Render(leftCorner+shape.Top) + left + middle + right + style.Render(shape.Top+rightCorner)
}

// title is a panel's number key and name.
func (c Canvas) title(at Place, name string) string {
	if at.Focused {
		return c.Accent.Bold(true).Render(at.Key + " " + name)
	}
	return c.Accent.Render(at.Key) + " " + c.Strong.Render(name)
}

// Place is where and how a panel is drawn.
type Place struct {
	Rect
	Focused bool
	// Key is the panel's number key.
	Key string
	// Behind is the panel that a narrow screen keeps behind this one, and Folded the hint that names it.
	Behind ID
	Folded string
}
