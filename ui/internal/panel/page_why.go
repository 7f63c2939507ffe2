package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// whyPage is the page of findings, above the details of the one under the cursor.
type whyPage struct {
	refresher refresher
	// problem says why the findings could not be refreshed.
	problem string

	list     List
	findings map[string]control.Finding
	limits   []string
	// scrolled is the first line of the details on view. height is how many lines of them fitted when last drawn.
	scrolled, height int
}

// open fetches the findings, and shows the page. Its cursor is on the stall of the agent that the user came to see, if any.
func (w *whyPage) open(s *Scene) tea.Msg {
	return load(s, "Looking…", s.Client.Why, func(s *Scene, diagnosis control.Diagnosis) tea.Msg {
		w.Set(diagnosis)
		w.refresher.fetched = time.Now()
		if s.visiting != "" {
			visited := func(name string) bool { return w.findings[name].Agent == s.visiting && w.findings[name].Stalled }
			w.list.Select(find(w.list.all, visited))
		}
		return Batch{ClosePages(isA[*whyPage]), Push{Page: w}}
	})
}

// Actions has a key for each remedy. They have no hints in the footer, since the page itself lists those on offer.
func (w *whyPage) Actions() (table []Action) {
	offer := func(key, title string) Action {
		onOffer := func(s *Scene) string {
			return unless(w.Fix(key).Kind != "", "that remedy is not on offer here: press "+s.key("processes")+" to act on any process")
		}
		return act("", key, title, func(s *Scene) tea.Msg { return applyFix(s, w.Fix(key)) }).needs(onOffer)
	}
	for _, r := range remedies {
		table = append(table, offer(r.key, r.title))
	}
	needItsDraft := func(s *Scene) string {
		return unless(findDrafter(s.Sandbox, w.findings[w.list.selected].Agent).Name != "", "that is about no agent with a draft")
	}
	itsDraft := func(s *Scene) tea.Msg { return showStuck(s, w.findings[w.list.selected].Agent) }
	table = append(table, act("", "W", "Review its draft", itsDraft).looks().needs(needSandbox, needItsDraft).urgentHint("draft", OnPage))
	further := steer("A further remedy", "1-9", func(s *Scene, key string) tea.Msg { return offer(key, "").Perform(s, key) },
		strings.Split("123456789", "")...)
	further.Looks = false
	scroll := steerBothWays("Scroll the details", func(step int) { w.scroll(step * max(w.height-1, 1)) }, "pgdown", "pgup", "space")
	scroll.Label = "pgup/dn"
	return append(table, further, scroll)
}

func (w *whyPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		w.Move(msg.Rows)
	case Click:
		w.list.update(msg)
	}
	return w.refresher.update(s, w, msg, func(ctx context.Context, deliver func(Step)) {
		for live := true; live; live = pause(ctx, refreshEvery) {
			if diagnosis, err := s.Client.Why(ctx, s.Sandbox.Name); err != nil {
				deliver(does(func() { w.problem = err.Error() }))
			} else {
				deliver(does(func() { w.Set(diagnosis) }))
			}
		}
	})
}

// Set replaces the findings. Each keeps its row, and new ones come last.
func (w *whyPage) Set(diagnosis control.Diagnosis) {
	w.findings, w.limits, w.problem = map[string]control.Finding{}, diagnosis.Limits, ""
	names := slices.Clone(w.list.all)
	for _, finding := range diagnosis.Findings {
		name := finding.Agent + "/" + finding.Pane
		for w.findings[name].Cause != "" {
			name += "+"
		}
		w.findings[name] = finding
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	w.list.SetNames(slices.DeleteFunc(names, func(name string) bool { return w.findings[name].Cause == "" }))
}

// Fix returns the remedy that a key stands for, or the zero Fix.
func (w *whyPage) Fix(key string) control.Fix {
	fixes := w.findings[w.list.selected].Fixes
	if i := slices.Index(fixKeys(fixes), key); i >= 0 {
		return fixes[i]
	}
	return control.Fix{}
}

// Move chooses among several findings, and scrolls a lone one.
func (w *whyPage) Move(rows int) {
	if len(w.findings) < 2 {
		w.scroll(rows)
		return
	}
	w.list.Move(rows)
	w.scrolled = 0
}

// scroll moves the details down by rows.
func (w *whyPage) scroll(rows int) { w.scrolled = max(w.scrolled+rows, 0) }

func (w *whyPage) Rows() int { return w.height }

func (w *whyPage) View(c Canvas, at Place, s *Scene) (lines []string) {
	frame := Frame{Title: c.Accent.Bold(true).Render("Why"), Focused: at.Focused}
	finding, found := w.findings[w.list.selected]
	if len(w.findings) > 1 {
		list := at
		list.Rect, at.Rect = at.SplitTop(min(len(w.findings)+2, at.H/3))
		lines = w.list.draw(c, list, frame, nil, func(name string) (string, string) { return findingRow(c, w.findings[name]) })
		frame = Frame{Title: c.Strong.Render(plain.Line(finding.Agent))}
	} else if found {
		frame.Note, _ = findingRow(c, finding)
	}

	width := min(at.W-4, readableWidth)
	var body []string
	if w.problem != "" {
		body = append(c.Wrap("✗ This is out of date: "+w.problem, width, c.Failure), "")
	}
	if found {
		body = append(body, findingDetails(c, finding, isStuck(findDrafter(s.Sandbox, finding.Agent)), width, at.W-4)...)
	} else {
		body = append(body, c.Holding.Render("✓ ")+c.Strong.Render("Nothing is stalled, and nobody holds the turn."))
	}
	body = append(body, section(c, "Not known", w.limits, at.W-4, c.Waiting)...)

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

// findingDetails draws a finding's summary, remedies and evidence. If its agent's draft is stuck, the key that opens that draft comes
// before the remedies.
func findingDetails(c Canvas, f control.Finding, stuck bool, width, fullWidth int) []string {
	body := c.Wrap(f.Summary, width, c.Strong)
	if len(f.Blocks) > 0 {
		body = append(body, c.Wrap("◇ Waiting behind it: "+strings.Join(f.Blocks, ", "), width, c.Waiting)...)
	}
	if stuck {
		body = append(body, "", c.Hint("W", "opens its draft, where keys do what the commands below do"))
	}
	if c.Watching {
		f.Fixes, f.Remedies = nil, nil
	}
	if len(f.Fixes) == 0 {
		body = append(body, section(c, "What to do", f.Remedies, width, c.Plain)...)
	} else {
		body = append(body, "", c.Muted.Render("What to do"))
	}
	for i, key := range fixKeys(f.Fixes) {
		label := plain.Line(cmp.Or(f.Fixes[i].Label, string(f.Fixes[i].Kind)))
		body = append(body, "  "+c.Fit(c.Accent.Render(key), len("enter  "))+label)
	}
	return append(body, section(c, "Evidence", f.Evidence, fullWidth, c.Plain)...)
}

// section is a heading over items that wrap with a hanging indent.
func section(c Canvas, heading string, items []string, width int, style lipgloss.Style) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{"", c.Muted.Render(heading)}
	for _, item := range items {
		wrapped := c.Wrap(item, width-4, style)
		lines = slices.Concat(lines, []string{"  " + wrapped[0]}, c.Hang("    ", wrapped[1:]))
	}
	return lines
}

// WhyOrUndo is for a demo's captions. It returns the why page, or else the preview of a turn's undo, and the step that opens it.
func WhyOrUndo(why bool, turn int) (Page, Step) {
	if why {
		page := &whyPage{}
		return page, page.open
	}
	page := newRevert(turn, control.Undo)
	return page, page.open
}
