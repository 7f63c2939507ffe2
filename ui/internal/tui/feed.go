package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const timelineTurns = 200

// A feed streams the selected sandbox's events and past turns, or its changes.
type feed struct {
	sandbox string
	// state is the one that it began in. A watch that failed is tried again in another.
	state control.SandboxState
	stop  context.CancelFunc
}

type feedMsg struct {
	feed   *feed
	first  bool
	events []control.Event
	turns  []control.TurnRecord // nil if unchanged
}

func (m *model) followSandbox() tea.Cmd {
	name := m.sandboxes.Selected()
	if m.feed != nil && !m.connection.up {
		m.feed.stop()
		m.feed = nil
	}
	if m.feed != nil || !m.connection.up {
		return nil
	}
	ctx, stop := context.WithCancel(m.ctx)
	f := &feed{sandbox: name, stop: stop}
	m.feed, m.activity, m.turn = f, panel.Activity{}, panel.Turn{}
	if name == "" {
		return nil
	}
	return func() tea.Msg {
		first := true
		for events, err := range m.client.Events(ctx, name, control.EventsOptions{Last: panel.KeptEvents / 4, Follow: true}) {
			if err != nil {
				break // The watch reports whatever is wrong.
			}
			msg := feedMsg{feed: f, first: first, events: events}
			if first || slices.ContainsFunc(events, func(e control.Event) bool { return e.Kind == control.EventTurnEnded || e.Kind == control.EventOutside }) {
				msg.turns, _ = m.client.Turns(ctx, name, control.TurnsOptions{Last: timelineTurns, Brief: true})
			}
			m.send(msg)
			first = false
		}
		return nil
	}
}

func (m *model) applyFeed(msg feedMsg) (reload tea.Cmd) {
	if msg.feed != m.feed {
		return nil
	}
	m.activity.Add(msg.events)
	if msg.turns != nil {
		m.turn.History = msg.turns
		for _, p := range m.pages {
			reload = tea.Batch(reload, p.reload)
		}
	}
	if msg.first || m.onView(areaActivity) {
		return reload
	}
	for _, event := range msg.events { // With the panel out of sight, trouble must still show.
		if panel.IsTrouble(event) {
			m.complain(event.Agent + ": " + event.Message)
		}
	}
	return reload
}

type changesMsg struct {
	feed *feed
	control.TurnChanges
}

// followChanges watches only while the panel is on view, since that scans the files.
func (m *model) followChanges() tea.Cmd {
	sb := m.sandbox()
	wanted := m.connection.up && sb.Name != "" && sb.Kind != control.SandboxExternal && m.onView(areaChanges)
	if f := m.changesFeed; f != nil && (!wanted || f.sandbox != sb.Name || f.state != sb.State) {
		f.stop()
		m.changesFeed = nil
	}
	if !wanted || m.changesFeed != nil {
		return nil
	}
	ctx, stop := context.WithCancel(m.ctx)
	f := &feed{sandbox: sb.Name, state: sb.State, stop: stop}
	m.changesFeed = f
	return func() tea.Msg {
		for changes, err := range m.client.WatchChanges(ctx, f.sandbox) {
			if err != nil {
				return changesMsg{f, control.TurnChanges{Problem: err.Error()}}
			}
			m.send(changesMsg{f, changes})
		}
		return nil
	}
}
