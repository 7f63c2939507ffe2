package panel

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// KeptEvents is how many events the panel holds. `baton log` has more.
const KeptEvents = 2000

// ActivitySyntax is an example of the activity's filter.
const ActivitySyntax = "agent:coder kind:refused any words"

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

// SetFilter keeps the events that match text, as in [ActivitySyntax]. Several
// agents, or several kinds, are alternatives.
func (a *Activity) SetFilter(text string) { a.filter, a.back = text, 0 }

// Filter returns the filter.
func (a *Activity) Filter() string { return a.filter }

func (a *Activity) matching(events []control.Event) []control.Event {
	if a.filter == "" {
		return events
	}
	var agents, kinds, words []string
	for word := range strings.FieldsSeq(strings.ToLower(a.filter)) {
		switch field, value, _ := strings.Cut(word, ":"); {
		case field == "agent" && field != word:
			agents = append(agents, strings.Split(value, ",")...)
		case field == "kind" && field != word:
			kinds = append(kinds, strings.Split(value, ",")...)
		default:
			words = append(words, word)
		}
	}
	// The start of a name will do, unless it is a whole one: coder is not coder-2.
	whole := map[string]bool{}
	for _, e := range a.events {
		whole[strings.ToLower(e.Agent)] = true
	}
	return slices.DeleteFunc(slices.Clone(events), func(e control.Event) bool {
		agent := strings.ToLower(e.Agent)
		return !anyOf(agents, func(name string) bool {
			return agent == name || ((name == "" || !whole[name]) && strings.HasPrefix(agent, name))
		}) ||
			!anyOf(kinds, func(kind string) bool { return strings.Contains(string(e.Kind), kind) }) ||
			!hasWords(e.Agent+" "+string(e.Kind)+" "+e.Message, strings.Join(words, " "))
	})
}

func anyOf(wanted []string, matches func(string) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
}

// kinds lists those that have occurred, for a filter that has matched none.
func (a *Activity) kinds() string {
	var kinds []string
	for _, e := range a.events {
		kinds = append(kinds, plain.Line(string(e.Kind)))
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// View draws the panel. With wrap, long messages take more rows.
func (a *Activity) View(c Canvas, at Place, wrap bool) []string {
	frame := Frame{Title: c.title("5", "Activity", at.Focused), Focused: at.Focused, Footer: at.Folded}
	events, height := a.matching(a.events), at.H-2
	if at.Focused {
		frame.Note = c.Hint(c.Keys["filter"], ActivitySyntax)
	}
	if a.filter != "" {
		if frame.Note = filterNote(c, a.filter); len(events) == 0 {
			return c.Box(at.Rect, frame, append(noMatch(c), c.Wrap("Kinds here: "+a.kinds(), at.W-4, c.Muted)...))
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
	case e.Kind == control.EventSurvivors || e.Kind == control.EventOpenWriter || e.Kind == control.EventAlert:
		glyph, style = "!", c.Waiting
	case e.Kind == control.EventFix:
		glyph, style = "→", c.Accent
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
