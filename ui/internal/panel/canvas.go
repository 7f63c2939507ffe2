package panel

import (
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/ui/internal/plain"
	"github.com/baton/baton/ui/internal/theme"
	"github.com/baton/baton/ui/internal/tty"
)

// Rect is an area of the screen. The zero Rect is a panel that is not shown.
type Rect struct {
	X, Y, W, H int
}

// Contains reports whether a cell is in the area.
func (r Rect) Contains(x, y int) bool { return x >= r.X && x < r.X+r.W && y >= r.Y && y < r.Y+r.H }

// Inner is the area inside a border.
func (r Rect) Inner() Rect { return Rect{r.X + 1, r.Y + 1, max(r.W-2, 0), max(r.H-2, 0)} }

// SplitLeft parts the area into one that is width columns wide, and the rest.
func (r Rect) SplitLeft(width int) (left, right Rect) {
	return Rect{r.X, r.Y, width, r.H}, Rect{r.X + width, r.Y, r.W - width, r.H}
}

// SplitTop parts the area into one that is height rows high, and the rest.
func (r Rect) SplitTop(height int) (top, bottom Rect) {
	return Rect{r.X, r.Y, r.W, height}, Rect{r.X, r.Y + height, r.W, r.H - height}
}

// Canvas is what all drawing needs.
type Canvas struct {
	theme.Theme
	// Method is how the terminal measures text. Measuring any other way would
	// shift the borders beside emoji.
	Method tty.Measure
	Now    time.Time
	// Watching leaves out the keys that would change something.
	Watching bool
	// Keys has the key to show for each action, by its name in the settings.
	Keys map[string]string
}

// Width measures styled text.
func (c Canvas) Width(text string) int { return c.Method.StringWidth(text) }

func (c Canvas) widest(lines []string) (width int) {
	for _, line := range lines {
		width = max(width, c.Width(line))
	}
	return width
}

// Fit pads or shortens text to width.
func (c Canvas) Fit(text string, width int) string { return c.fit(text, width, "…") }

func (c Canvas) fit(text string, width int, tail string) string {
	used := c.Width(text)
	if used > width {
		text = c.Method.Truncate(text, max(width, 0), tail)
		used = c.Width(text)
	}
	return text + strings.Repeat(" ", max(width-used, 0))
}

// right pads text at its start.
func (c Canvas) right(text string, width int) string { return c.Fit("", width-c.Width(text)) + text }

// Spread puts left and right at the ends of a line. left gives way.
func (c Canvas) Spread(left, right string, width int) string {
	if right == "" {
		return c.Fit(left, width)
	}
	return c.Fit(c.Fit(left, width-c.Width(right)-1)+" "+right, width)
}

// Wrap makes text harmless, breaks it into lines, and styles each.
func (c Canvas) Wrap(text string, width int, style lipgloss.Style) []string {
	return each(strings.Split(c.Method.Wrap(plain.Line(text), width, ""), "\n"), func(line string) string { return style.Render(line) })
}

// wrapAll is like Wrap, and begins a line for each of texts.
func (c Canvas) wrapAll(texts []string, width int, style lipgloss.Style) []string {
	return slices.Concat(each(texts, func(text string) []string { return c.Wrap(text, width, style) })...)
}

// Hang puts lead before the first of lines, and indents the others as far.
func (c Canvas) Hang(lead string, lines []string) []string {
	for i := range lines {
		lines[i] = lead + lines[i]
		lead = c.Fit("", c.Width(lead))
	}
	return lines
}

// Path shows a path within width, with its folder dimmed.
func (c Canvas) Path(path string, width int) string {
	path = plain.Line(path)
	if c.Width(path) > width {
		path = c.Tail(path, width)
		if _, rest, _ := strings.Cut(path, "/"); rest != "" { // Half a folder's name is noise.
			path = "…/" + rest
		}
	}
	name := strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/') + 1
	return c.Muted.Render(path[:name]) + path[name:]
}

// Tail shortens text at its start, since the end of a path says the most.
func (c Canvas) Tail(text string, width int) string {
	if over := c.Width(text) - width; over > 0 {
		text = c.Method.TruncateLeft(text, over+1, "…")
		if c.Width(text) > width { // The cut is in a wide character.
			return c.Method.TruncateLeft(text, 3, "…")
		}
	}
	return text
}

// Hint is a key and what it does.
func (c Canvas) Hint(key, does string) string {
	return c.Accent.Render(key) + " " + c.Muted.Render(does)
}

// offer is a Hint for a key that changes something. It is empty in a workbench that only watches.
func (c Canvas) offer(key, does string) string {
	if c.Watching {
		return ""
	}
	return c.Hint(key, does)
}

// Overlay draws lines over screen with their corner at x, y.
func (c Canvas) Overlay(screen, lines []string, x, y int) {
	for i, line := range lines {
		if y+i >= len(screen) {
			return
		}
		under := screen[y+i]
		rest := c.Width(under) - x - c.Width(line)
		right := c.Method.TruncateLeft(under, c.Width(under)-rest, "")
		if c.Width(right) > rest { // The edge cuts a wide character.
			right = c.Method.TruncateLeft(under, c.Width(under)-rest+1, " ")
		}
		screen[y+i] = c.fit(under, x, "") + ansi.ResetStyle + line + right
	}
}
