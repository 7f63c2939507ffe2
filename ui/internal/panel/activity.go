package panel

import (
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

const (
	// KeptEvents is how many events the panel holds. `baton log` has more.
	KeptEvents    = 2000
	timelineTurns = 200
	// Below activityColumnsWidth there is no room for the time and the agent in columns of their own.
	activityColumnsWidth = 60
	// activitySyntax is an example of the activity's filter.
	activitySyntax = "agent:coder kind:refused any words"
)

// The Activity panel's feed of events sends these messages to all parts.
type (
	// eventsBegan says that what is known of the past is another sandbox's, or out of date.
	eventsBegan struct{}
	// pastTurns are the latest turns that have ended, oldest first. They come again whenever another has.
	pastTurns []control.TurnRecord
)

// activityPanel shows the selected sandbox's events, newest last.
type activityPanel struct {
	sandbox identity
	feed    feed
	events  []control.Event
	filter  string
	// back is how far the user has scrolled back: the number of matching events that are newer than those on view.
	back int
	task taskFeed
}

func (*activityPanel) Actions() []Action { return nil }

// Contribute gives the footer what is going on that has no event yet.
func (a *activityPanel) Contribute(s *Scene) { s.Task = a.task.Task }

func (a *activityPanel) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Move:
		a.back = max(a.back-msg.Rows, 0)
	case Follow:
		sandbox := identify(s.Sandbox)
		begin, tasks := a.feed.follow(s, true, fmt.Sprint(sandbox), a.source(s)), a.task.follow(s)
		if begin != nil || a.sandbox != sandbox { // Without a supervisor, the sandbox changes and no feed begins.
			*a = activityPanel{sandbox: sandbox, feed: a.feed, task: a.task}
			return Batch{eventsBegan{}, begin, tasks}
		}
		return tasks
	}
	return updateFilter(a, msg, activitySyntax)
}

// source reads the selected sandbox's events, and its latest turns again whenever one has ended.
func (a *activityPanel) source(s *Scene) source {
	endsTurn := func(e control.Event) bool { return e.Kind == control.EventTurnEnded || e.Kind == control.EventOutside }
	return func(ctx context.Context, deliver func(Step)) {
		if s.Sandbox.Name == "" {
			return
		}
		news := false // The first batch is of the past.
		for events, err := range s.Client.Events(ctx, s.Sandbox.Name, control.EventsOptions{Last: KeptEvents / 4, Follow: true}) {
			if err != nil {
				return // The watch reports whatever is wrong.
			}
			var turns pastTurns
			if !news || slices.ContainsFunc(events, endsTurn) {
				turns, _ = s.Client.Turns(ctx, s.Sandbox.Name, control.TurnsOptions{Last: timelineTurns, Brief: true})
			}
			deliver(a.receive(events, turns, news))
			news = true
		}
	}
}

// receive returns the step that adds events to the panel, and tells the other parts of turns unless that is nil. If the events are
// news and the panel is out of sight, any trouble among them goes to the footer.
func (a *activityPanel) receive(events []control.Event, turns pastTurns, news bool) Step {
	return func(s *Scene) tea.Msg {
		a.Add(events)
		var asked Batch
		if turns != nil {
			asked = append(asked, turns)
		}
		for _, event := range events {
			if news && !s.onView(ActivityID) && isTrouble(event) {
				asked = append(asked, Complain(event.Agent+": "+event.Message))
			}
		}
		return asked
	}
}

// Add appends events. A panel that is scrolled back holds its place.
func (a *activityPanel) Add(events []control.Event) {
	if a.back > 0 {
		a.back += len(a.matching(events))
	}
	a.events = append(a.events, events...)
	a.events = slices.Delete(a.events, 0, max(len(a.events)-KeptEvents, 0))
}

// SetFilter keeps the events that match text, as in activitySyntax. Several
// agents, or several kinds, are alternatives.
func (a *activityPanel) SetFilter(text string) { a.filter, a.back = text, 0 }

func (a *activityPanel) Filter() string { return a.filter }

func (a *activityPanel) matching(events []control.Event) []control.Event {
	if a.filter == "" {
		return events
	}
	var agents, kinds, words []string
	for word := range strings.FieldsSeq(strings.ToLower(a.filter)) {
		switch field, value, isField := strings.Cut(word, ":"); {
		case isField && field == "agent":
			agents = append(agents, strings.Split(value, ",")...)
		case isField && field == "kind":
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
	return only(events, func(e control.Event) bool {
		agent := strings.ToLower(e.Agent)
		isAgent := func(name string) bool {
			return agent == name || ((name == "" || !whole[name]) && strings.HasPrefix(agent, name))
		}
		isKind := func(kind string) bool { return strings.Contains(string(e.Kind), kind) }
		return anyOf(agents, isAgent) && anyOf(kinds, isKind) && hasWords(e.Agent+" "+string(e.Kind)+" "+e.Message, words)
	})
}

// anyOf reports whether one of wanted matches. Wanting nothing matches everything.
func anyOf(wanted []string, matches func(string) bool) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, matches)
}

// kinds lists the kinds of event that have occurred, as a help when a filter matches nothing.
func (a *activityPanel) kinds() string {
	kinds := each(a.events, func(e control.Event) string { return string(e.Kind) })
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

// View gives long messages more rows while the panel is zoomed, or too narrow for its columns.
func (a *activityPanel) View(c Canvas, at Place, s *Scene) []string {
	narrow := at.W < activityColumnsWidth
	wrap := s.Zoom != NoZoom || narrow
	frame := Frame{Title: c.title(at, "Activity"), Focused: at.Focused, Footer: at.Folded}
	events, height := a.matching(a.events), at.H-2
	if at.Focused && narrow {
		frame.Note = c.Hint(c.Keys["zoom"], "in full")
	} else if at.Focused {
		frame.Note = c.Hint(c.Keys["filter"], activitySyntax)
	}
	if a.filter != "" {
		frame.Note = filterNote(c, a.filter)
		if len(events) == 0 {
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
		if narrow {
			body = append(briefEventLines(c, events[i], at.W-4, height-len(body)), body...)
		} else {
			body = append(eventLines(c, events[i], at.W-4, wrap), body...)
		}
	}
	return c.Box(at.Rect, frame, body[max(len(body)-height, 0):])
}

// isTrouble reports whether an event is a refusal or a failure.
func isTrouble(e control.Event) bool {
	kinds := []control.EventKind{control.EventRefused, control.EventPaneLost, control.EventFailure, control.EventHooks, control.EventNotLanded}
	return slices.Contains(kinds, e.Kind) || (e.Outcome != "" && e.Outcome != control.OutcomeOK)
}

func eventGlyph(c Canvas, e control.Event) (glyph string, style lipgloss.Style) {
	glyph, style = "·", c.Muted
	switch {
	case isTrouble(e):
		glyph, style = "✗", c.Failure
	case e.Kind == control.EventTurnQueued || e.Kind == control.EventTurnPaused:
		glyph, style = "◇", c.Waiting
	case e.Kind == control.EventSurvivors || e.Kind == control.EventOpenWriter || e.Kind == control.EventAlert:
		glyph, style = "!", c.Waiting
	case e.Kind == control.EventOverlap:
		glyph, style = overlapGlyph, c.Waiting
	case e.Kind == control.EventDraft:
		glyph, style = c.Holding.Render("»"), c.Plain
	case e.Kind == control.EventFix:
		glyph, style = "→", c.Accent
	case e.Kind == control.EventTurnGranted || e.Kind == control.EventTurnResumed:
		glyph, style = c.Holding.Render("◆"), c.Plain
	case e.Kind == control.EventTurnEnded || e.Kind == control.EventFlushed || e.Kind == control.EventPromptEnded:
		glyph, style = c.Holding.Render("✓"), c.Plain
	}
	return style.Render(glyph), style
}

// briefEventLines draws an event for a narrow panel, in at most height lines: its agent, its message, and its time if that fits.
// Trouble gets more lines than other events, and so does a reader's prompt, which no other panel shows.
func briefEventLines(c Canvas, e control.Event, width, height int) []string {
	glyph, style := eventGlyph(c, e)
	most := 2
	if isTrouble(e) || e.Kind == control.EventPromptBegan {
		most = 6
	}
	if e.Kind == control.EventAlert || e.Kind == control.EventOutside { // These are whole sentences.
		e.Agent = ""
	}
	most, width = min(most, height), width-2
	lines := clip(c, c.Wrap(strings.TrimSpace(e.Agent+" "+e.Message), width, lipgloss.Style{}), width, most)
	for i, line := range lines {
		lines[i] = style.Render(line)
		if message, named := strings.CutPrefix(line, plain.Line(e.Agent)); named && i == 0 {
			lines[i] = c.Strong.Render(plain.Line(e.Agent)) + style.Render(message)
		}
	}
	clock := c.Muted.Render(e.Time.Local().Format("15:04"))
	if last := len(lines) - 1; last >= 0 && c.Width(lines[last])+c.Width(clock) < width {
		lines[last] = c.Spread(lines[last], clock, width)
	} else if len(lines) < most {
		lines = append(lines, c.Spread("", clock, width))
	}
	return c.Hang(glyph+" ", lines)
}

func eventLines(c Canvas, e control.Event, width int, wrap bool) []string {
	glyph, style := eventGlyph(c, e)
	lead := c.Muted.Render(e.Time.Local().Format(time.TimeOnly)) + "  " + c.Fit(plain.Line(e.Agent), 9) + " " + glyph + " "
	if !wrap {
		return []string{lead + style.Render(plain.Line(e.Message))}
	}
	return c.Hang(lead, c.Wrap(e.Message, width-c.Width(lead), style))
}
