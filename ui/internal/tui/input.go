package tui

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// After the screen has changed unasked, keys are dropped for a moment, and then for
// as long as the user goes on typing text that was meant for something else.
const (
	deafFor     = 300 * time.Millisecond
	typingPause = 800 * time.Millisecond
)

func (m *model) ignoreKeys(d time.Duration) { m.deafTill = time.Now().Add(d) }

// inPane reports whether keys are a pane's, to type or to read with.
func (m *model) inPane() bool { return m.typing || m.reading != nil }

// typeIntoPane sends a key or paste to the program, if that is where it belongs.
// A release belongs nowhere else.
func (m *model) typeIntoPane(msg tea.Msg) bool {
	_, released := msg.(tea.KeyReleaseMsg)
	if !m.typing || m.pending != nil || m.split.current.link == nil || m.tooSmall() || m.pane().State != control.PaneRunning {
		return released
	}
	switch msg := msg.(type) {
	case tea.KeyMsg:
		if msg.String() == m.opts.Settings.LeavePaneKey {
			return released
		}
		m.toPane(control.Input{Key: m.paneKey(msg)})
		return true
	case tea.PasteMsg:
		if len(msg.Content) > control.MaxSend {
			return false
		}
		m.toPane(control.Input{Paste: msg.Content})
		return true
	}
	return false
}

// routeInput handles a key or paste that does not go to a program.
func (m *model) routeInput(msg tea.Msg) tea.Cmd {
	var key string
	pressed, isKey := msg.(tea.KeyPressMsg)
	if isKey {
		key = pressed.String()
	}
	leave, justLeft := key == m.opts.Settings.LeavePaneKey, m.justLeft
	m.justLeft = false
	switch {
	case !m.connection.everUp || m.width == 0:
		if m.early = append(m.early, msg); key == "ctrl+c" {
			return tea.Quit
		}
	case m.tooSmall():
		if key == "ctrl+c" || (m.named("quit").hasKey(key) && !m.typing) {
			return tea.Quit
		}
		m.typing = m.typing && !leave
	case m.pending != nil:
		m.holdOrCancel(msg, key)
	case time.Now().Before(m.deafTill):
		if pressed.Text != "" && key != "y" { // An impatient answer is not typing.
			m.ignoreKeys(typingPause)
		}
	case m.dialog != nil:
		return m.updateDialog(msg)
	case m.filter != nil && m.reading != nil:
		m.updateSearch(msg, key)
	case m.filter != nil:
		m.updateFilter(msg, key)
	case m.typing:
		m.typeAtNoProgram(key, leave)
	case leave && justLeft && m.split.current.link != nil:
		m.enterPane(m.panes.Selected())
		m.toPane(control.Input{Key: m.paneKey(pressed)})
	case !isKey && !m.opts.Watch:
		m.complain("nothing takes a paste here: press " + m.key("type") + " to type in a pane first")
	default:
		m.justLeft = justLeft // Reading returns to the typing that it came from.
		defer func() { m.justLeft = false }()
		return m.performKey(key)
	}
	return nil
}

func (m *model) performKey(key string) tea.Cmd {
	if m.notice = (notice{}); key == "enter" && m.connection.down != "" {
		return m.reconnect()
	}
	table, hasKey := m.actions(), func(a action) bool { return a.hasKey(key) }
	if i := slices.IndexFunc(table, hasKey); i >= 0 {
		return m.perform(table[i], key)
	}
	if m.opts.Watch && slices.ContainsFunc(m.actionsHere(), hasKey) {
		m.complain("this workbench only watches: open one without --watch to do that")
	}
	return nil
}

// typeAtNoProgram keeps stray keys from becoming actions once a program has ended.
func (m *model) typeAtNoProgram(key string, leave bool) {
	switch ended := m.pane().State != control.PaneRunning; {
	case leave:
		m.typing, m.justLeft = false, true
	case ended && (key == "enter" || key == "esc"):
		m.typing = false
	case !ended && key == "":
		m.complain(fmt.Sprintf("nothing was pasted: a pane takes up to %d MiB at once", control.MaxSend>>20))
	}
}

func (m *model) enterPane(name string) {
	m.fillLists()
	m.panes.Select(name)
	if m.panes.Selected() != name || (Target{m.sandboxes.Selected(), name}) == m.opts.Within {
		return
	}
	if m.reading, m.filter, m.pages = nil, nil, nil; m.opts.Watch {
		m.focus = areaPanes
		return
	}
	m.typing, m.entered = true, Target{m.sandboxes.Selected(), name}
}

func (m *model) leavePaneUnasked(why string) {
	if !m.inPane() {
		return
	}
	m.typing, m.reading, m.filter = false, nil, nil
	m.ignoreKeys(typingPause)
	if why != "" {
		m.complain(why)
	}
}
