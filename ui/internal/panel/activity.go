package panel

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// KeptEvents is how many events the panel holds. `baton log` has them all.
const KeptEvents = 2000

// Activity shows a sandbox's events, newest last.
type Activity struct {
	events []control.Event
	filter string
	// back is how many shown events lie below the panel.
	back int
}

// Add appends events. A panel that is scrolled back holds its place.
func (a *Activity) Add(events []control.Event) {
	if a.back > 0 {
		a.back += len(a.matching(events))
	}
	a.events = append(a.events, events...)
	a.events = slices.Delete(a.events, 0, max(len(a.events)-KeptEvents, 0))
}

// Move scrolls down by rows.
func (a *Activity) Move(rows int) { a.back = max(a.back-rows, 0) }

// SetFilter keeps the events that have every word of text.
func (a *Activity) SetFilter(text string) { a.filter, a.back = text, 0 }

// Filter returns the filter.
func (a *Activity) Filter() string { return a.filter }

func (a *Activity) matching(events []control.Event) []control.Event {
	if a.filter == "" {
		return events
	}
	return slices.DeleteFunc(slices.Clone(events), func(e control.Event) bool {
		return !hasWords(e.Agent+" "+string(e.Kind)+" "+e.Message, a.filter)
	})
}

// View draws the panel. With wrap, long messages take more rows.
func (a *Activity) View(c Canvas, at Place, wrap bool) []string {
	frame := Frame{Title: c.title("5", "Activity", at.Focused), Focused: at.Focused, Footer: at.Folded}
	events, height := a.matching(a.events), at.H-2
	if a.filter != "" {
		if frame.Note = filterNote(c, a.filter); len(events) == 0 {
			return c.Box(at.Rect, frame, noMatch(c))
		}
	}
	a.back = min(a.back, max(len(events)-1, 0))
	if !wrap {
		a.back = min(a.back, max(len(events)-height, 0))
	}
	if a.back > 0 {
		frame.FooterNote = c.Waiting.Render(fmt.Sprintf("↓ %d newer", a.back))
	}
	var body []string
	for i := len(events) - a.back - 1; i >= 0 && len(body) < height; i-- {
		body = append(eventLines(c, events[i], at.W-4, wrap), body...)
	}
	return c.Box(at.Rect, frame, body[max(len(body)-height, 0):])
}

// IsTrouble reports whether an event is a refusal or a failure.
func IsTrouble(e control.Event) bool {
	return e.Kind == control.EventRefused || e.Kind == control.EventPaneLost || e.Kind == control.EventFailure || e.Kind == control.EventHooks || (e.Outcome != "" && e.Outcome != control.OutcomeOK)
}

func eventLines(c Canvas, e control.Event, width int, wrap bool) []string {
	glyph, style := " ", c.Muted
	switch {
	case IsTrouble(e):
		glyph, style = "✗", c.Failure
	case e.Kind == control.EventTurnQueued || e.Kind == control.EventTurnPaused:
		glyph, style = "◇", c.Waiting
	case e.Kind == control.EventSurvivors || e.Kind == control.EventOpenWriter:
		glyph, style = "!", c.Waiting
	case e.Kind == control.EventTurnGranted || e.Kind == control.EventTurnResumed:
		glyph, style = c.Holding.Render("◆"), c.Strong.Bold(false)
	case e.Kind == control.EventTurnEnded || e.Kind == control.EventFlushed:
		glyph, style = c.Holding.Render("✓"), c.Strong.Bold(false)
	}
	lead := c.Muted.Render(e.Time.Local().Format(time.TimeOnly)) + "  " + c.Fit(plain.Line(e.Agent), 9) + " " + style.Render(glyph) + " "
	if !wrap {
		return []string{lead + style.Render(plain.Line(e.Message))}
	}
	lines := c.Wrap(plain.Line(e.Message), width-c.Width(lead), style)
	for i := range lines {
		lines[i], lead = lead+lines[i], c.Fit("", c.Width(lead))
	}
	return lines
}
