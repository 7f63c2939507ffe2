package tui

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

const (
	reconnectDelay = 200 * time.Millisecond
	maxReconnects  = 3
)

// connection is the state of the watch.
type connection struct {
	up, everUp bool
	failures   int
	// hangs means that the supervisor is stopped, or does not answer.
	hangs bool
	// down says why the workbench has stopped trying.
	down string
}

type (
	updateMsg     control.Update
	watchEndedMsg struct{ err error }
	// unansweredMsg is why the supervisor does not answer, and empty once it does.
	unansweredMsg string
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

// isElsewhere reports whether an update is only about sandboxes that nobody is working in.
func (m *model) isElsewhere(update updateMsg) bool {
	return m.connection.up && m.pending == nil && slices.Equal(update.Names, m.names) &&
		!slices.ContainsFunc(update.Changed, func(sb control.Sandbox) bool { return sb.Name == m.sandboxes.Selected() })
}

func (m *model) applyUpdate(update control.Update) {
	for _, sb := range update.Changed {
		m.all[sb.Name] = sb
	}
	if !slices.Equal(update.Names, m.names) {
		maps.DeleteFunc(m.all, func(name string, _ control.Sandbox) bool { return !slices.Contains(update.Names, name) })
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
	for _, known := range m.names {
		sb := m.all[known]
		if sb.Kind == control.SandboxExternal {
			overlaps = true // There is something to see, so no dialog covers it.
			continue
		}
		if name == "" && sb.Root != "" && within(m.opts.Dir, sb.Root) { // A pod has no root here.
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
	m.outages++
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
