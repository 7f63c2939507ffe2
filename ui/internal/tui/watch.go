package tui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const (
	reconnectDelay = 200 * time.Millisecond
	maxReconnects  = 3
	timelineTurns  = 200
)

// connection is the state of the watch.
type connection struct {
	up, everUp bool
	failures   int
	// down says why the workbench has stopped trying.
	down string
}

type (
	updateMsg     control.Update
	watchEndedMsg struct{ err error }
)

func (m *model) watch(delay time.Duration) tea.Cmd {
	return func() tea.Msg {
		time.Sleep(delay)
		for update, err := range m.starter.Watch(m.ctx) {
			if err != nil {
				return watchEndedMsg{err}
			}
			m.send(updateMsg(update))
		}
		return watchEndedMsg{control.ErrServerStopped}
	}
}

func (m *model) applyUpdate(update control.Update) {
	for _, sb := range update.Changed {
		m.all[sb.Name] = sb
	}
	for name := range m.all {
		if !slices.Contains(update.Names, name) {
			delete(m.all, name)
		}
	}
	m.names = update.Names
	if m.sandboxes.SetNames(m.names); len(m.names) == 0 && m.filter == nil {
		m.focus = areaSandboxes
	}
	if d := m.dialog; d != nil && d.sandbox != "" && d.sandbox != m.sandboxes.Selected() && m.pending == nil {
		m.dialog = nil // It must not act on the sandbox that has moved under the cursor.
		m.complain("sandbox " + d.sandbox + " has gone")
		m.ignoreKeys(typingPause)
	}
	first := !m.connection.everUp
	if m.connection = (connection{up: true, everUp: true}); first {
		m.arrive()
	}
}

// arrive selects what the command line asked for, or offers the current folder.
func (m *model) arrive() {
	name, overlaps := m.opts.Sandbox, false
	for _, sb := range m.all {
		if sb.Kind == control.SandboxExternal {
			overlaps = true // There is something to see, so no dialog covers it.
			continue
		}
		if name == "" && within(m.opts.Dir, sb.Root) {
			name = sb.Name
		}
		overlaps = overlaps || within(sb.Root, m.opts.Dir)
	}
	m.sandboxes.Select(name)
	m.fillLists()
	switch {
	case m.opts.Pane != "":
		m.enterPane(m.opts.Pane)
	case name == "":
		m.focus = areaSandboxes
		if m.opts.Dir != "" && !overlaps && !m.opts.Watch {
			m.askNew("This folder has no sandbox yet. Make one here? Agents then work in place, on your own files, one turn at a time.")
			m.ignoreKeys(deafFor)
		}
	}
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func (m *model) watchEnded(err error) tea.Cmd {
	if !m.connection.everUp {
		m.fatal = err
		return tea.Quit
	}
	m.connection.up, m.pending = false, nil
	m.connection.failures++
	switch {
	case errors.Is(err, control.ErrServerStopped):
		m.connection.down = "The supervisor was stopped."
	case m.connection.failures > maxReconnects:
		m.connection.down = err.Error()
	default:
		return m.watch(reconnectDelay)
	}
	m.dialog, m.filter, m.pages = nil, nil, nil
	m.leavePaneUnasked("")
	return nil
}

func (m *model) reconnect() tea.Cmd {
	m.connection.down, m.connection.failures = "", 0
	return m.watch(0)
}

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
