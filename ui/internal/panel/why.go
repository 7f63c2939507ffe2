package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// FixKey is the key for a kind of remedy. Keys go by kind and not by position, so
// that none changes its meaning when the findings do.
func FixKey(kind control.FixKind) string {
	return map[control.FixKind]string{
		control.FixOpen: "enter", control.FixInterrupt: "i", control.FixContinue: "c", control.FixEnd: "x",
		control.FixEndTree: "X", control.FixRelease: "e", control.FixTakeOver: "T", control.FixRestart: "R",
	}[kind]
}

// fixKeys has a key for each fix. A further one of a kind gets a digit.
func fixKeys(fixes []control.Fix) (keys []string) {
	spare := 0
	for _, fix := range fixes {
		key := FixKey(fix.Kind)
		if key == "" || slices.Contains(keys, key) {
			spare++
			key = strconv.Itoa(spare)
		}
		keys = append(keys, key)
	}
	return keys
}

// Why is the page of findings, above the details of the one under the cursor.
type Why struct {
	// Problem says why the findings could not be refreshed.
	Problem string

	list     List
	findings map[string]control.Finding
	limits   []string
	// scrolled is into the details. The heights are as last drawn.
	scrolled, height, listHeight int
}

// Set replaces the findings. Each keeps its row, and new ones come last.
func (w *Why) Set(diagnosis control.Diagnosis) {
	w.findings, w.limits, w.Problem = map[string]control.Finding{}, diagnosis.Limits, ""
	names := slices.Clone(w.list.all)
	for _, finding := range diagnosis.Findings {
		name := finding.Agent + "/" + finding.Pane
		for w.findings[name].Cause != "" {
			name += "+"
		}
		if w.findings[name] = finding; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	w.list.SetNames(slices.DeleteFunc(names, func(name string) bool { return w.findings[name].Cause == "" }))
}

// Show moves the cursor to an agent's stall, if it has one.
func (w *Why) Show(agent string) {
	if i := slices.IndexFunc(w.list.all, func(name string) bool { return w.findings[name].Agent == agent && w.findings[name].Stalled }); i >= 0 {
		w.list.selectIndex(i)
	}
}

// Fix returns the remedy that a key stands for.
func (w *Why) Fix(key string) (fix control.Fix, ok bool) {
	fixes := w.findings[w.list.selected].Fixes
	if i := slices.Index(fixKeys(fixes), key); i >= 0 {
		return fixes[i], true
	}
	return fix, false
}

// Move chooses among several findings, and scrolls a lone one.
func (w *Why) Move(rows int) {
	if len(w.findings) < 2 {
		w.Scroll(rows)
		return
	}
	w.list.Move(rows)
	w.scrolled = 0
}

// Scroll moves the details down by rows.
func (w *Why) Scroll(rows int) { w.scrolled = max(w.scrolled+rows, 0) }

// Rows implements [Page].
func (w *Why) Rows() int { return w.height }

// Click implements [Page].
func (w *Why) Click(_, y int) {
	if y > 0 && y < w.listHeight-1 {
		w.list.Click(y - 1)
	}
}

// SetFilter implements [Page]. Findings are too few to filter.
func (*Why) SetFilter(string) {}

// Filter implements [Page].
func (*Why) Filter() string { return "" }

// View implements [Page].
func (w *Why) View(c Canvas, at Place) (lines []string) {
	frame := Frame{Title: c.Accent.Bold(true).Render("Why"), Focused: at.Focused}
	finding, found := w.findings[w.list.selected]
	if w.listHeight = 0; len(w.findings) > 1 {
		list := at
		list.H = min(len(w.findings)+2, at.H/3)
		lines = w.list.draw(c, list, frame, nil, func(name string) (string, string) { return findingRow(c, w.findings[name]) })
		w.listHeight, frame = list.H, Frame{Title: c.Strong.Render(plain.Line(finding.Agent))}
	} else if found {
		frame.Note, _ = findingRow(c, finding)
	}

	width := min(at.W-4, readableWidth)
	var body []string
	if w.Problem != "" {
		body = append(c.Wrap("✗ This is out of date: "+plain.Line(w.Problem), width, c.Failure), "")
	}
	if found {
		body = append(body, findingDetails(c, finding, width, at.W-4)...)
	} else {
		body = append(body, c.Holding.Render("✓ ")+c.Strong.Render("Nothing is stalled, and nobody holds the turn."))
	}
	body = append(body, section(c, "Not known", w.limits, at.W-4, c.Waiting)...)

	at.H -= w.listHeight
	w.height = at.H - 2
	w.scrolled = min(w.scrolled, max(len(body)-w.height, 0))
	if below := len(body) - w.scrolled - w.height; below > 0 {
		frame.FooterNote = c.Hint("pgdown", fmt.Sprintf("%d more", below))
	}
	return append(lines, c.Box(at.Rect, frame, body[w.scrolled:])...)
}

// readableWidth keeps sentences easy to follow on a wide screen.
const readableWidth = 100

func findingRow(c Canvas, f control.Finding) (left, right string) {
	glyph, state := c.Holding.Render("◆"), c.Muted.Render("not stalled")
	if f.Cause != control.CauseUnknown || f.Stalled {
		state = c.Muted.Render(plain.Words(f.Cause))
	}
	if f.Stalled {
		glyph, state = needsYouGlyph(c), c.Waiting.Render(plain.Words(f.Cause))
	}
	if len(f.Blocks) > 0 {
		right = c.Waiting.Render(fmt.Sprintf("blocks %d", len(f.Blocks)))
	}
	return glyph + " " + plain.Line(f.Agent) + "  " + state, right
}

func findingDetails(c Canvas, f control.Finding, width, fullWidth int) []string {
	body := c.Wrap(plain.Line(f.Summary), width, c.Strong)
	if len(f.Blocks) > 0 {
		body = append(body, c.Wrap("◇ Waiting behind it: "+plain.Line(strings.Join(f.Blocks, ", ")), width, c.Waiting)...)
	}
	if c.Watching {
		f.Fixes, f.Remedies = nil, nil
	}
	if len(f.Fixes) == 0 {
		body = append(body, section(c, "What to do", f.Remedies, width, lipgloss.NewStyle())...)
	} else {
		body = append(body, "", c.Muted.Render("What to do"))
	}
	for i, key := range fixKeys(f.Fixes) {
		body = append(body, "  "+c.Fit(c.Accent.Render(key), len("enter  "))+plain.Line(cmp.Or(f.Fixes[i].Label, string(f.Fixes[i].Kind))))
	}
	return append(body, section(c, "Evidence", f.Evidence, fullWidth, lipgloss.NewStyle())...)
}

// section is a heading over items that wrap with a hanging indent.
func section(c Canvas, heading string, items []string, width int, style lipgloss.Style) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{"", c.Muted.Render(heading)}
	for _, item := range items {
		indent := "  "
		for _, line := range c.Wrap(plain.Line(item), width-4, style) {
			lines, indent = append(lines, indent+line), "    "
		}
	}
	return lines
}
