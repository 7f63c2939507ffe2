package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// apply acts on what a part asks for. Package panel says what each message means.
func (m *model) apply(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case nil:
	case tea.Cmd:
		return msg
	case panel.Step:
		return m.apply(msg(m.survey()))
	case panel.Batch:
		return inOrder(msg, m.apply)
	case panel.To:
		if asked := m.part(msg.ID).Update(m.survey(), msg.Msg); asked != nil {
			return m.apply(asked)
		}
		return m.apply(msg.Else)
	case panel.Operation:
		return m.begin(msg)
	case panel.Copy:
		return setClipboard(m.setup.Context, m.opts.Env, string(msg))
	case panel.Inform:
		m.footer.inform(string(msg))
	case panel.Complain:
		m.footer.complain(string(msg))
	case panel.EnterPane:
		return m.enterPane(string(msg))
	case panel.Focus:
		m.focus = panel.ID(msg)
	case panel.Zoom:
		m.zoom = msg
	case panel.KeyMode:
		m.setKeyMode(msg)
	case panel.Edit:
		m.edit = &msg
	case *panel.Ask:
		m.dialog = msg
		if msg != nil && msg.Sudden {
			m.ignoreKeys(deafFor)
		}
	case panel.Push:
		m.pages = append(m.pages, msg)
		m.setKeyMode(panel.Steering)
	case panel.Back:
		m.dialog = m.pages[len(m.pages)-1].Under
		m.closePages(panel.Close(m.front()))
	case panel.ClosePages:
		m.closePages(msg)
	default:
		return m.broadcast(msg)
	}
	return nil
}

// inOrder has handle act on one message after another, and gathers the commands.
func inOrder(msgs []tea.Msg, handle func(tea.Msg) tea.Cmd) tea.Cmd {
	cmds := make([]tea.Cmd, len(msgs))
	for i, msg := range msgs {
		cmds[i] = handle(msg)
	}
	return tea.Batch(cmds...)
}

// broadcast gives a message to every part, and then acts on what they ask for.
func (m *model) broadcast(msg tea.Msg) tea.Cmd {
	s := m.survey()
	var asked panel.Batch
	for _, p := range m.panels {
		asked = append(asked, p.Update(s, msg))
	}
	for _, open := range m.pages {
		asked = append(asked, open.Page.Update(s, msg))
	}
	return m.apply(asked)
}

func (m *model) part(id panel.ID) panel.Part {
	if id == panel.OnPage {
		return m.front()
	}
	return m.panels[slices.Index(m.setup.Panels, id)].Part
}

// front returns the page on view, or nil.
func (m *model) front() panel.Page {
	if len(m.pages) == 0 {
		return nil
	}
	return m.pages[len(m.pages)-1].Page
}

func (m *model) closePages(unwanted panel.ClosePages) {
	m.pages = slices.DeleteFunc(m.pages, func(open panel.Push) bool {
		closes := unwanted(open.Page)
		if closes {
			open.Page.Update(m.scene, panel.Closed{})
			m.footer.hints = nil // A click that has had to wait must not find the page's.
		}
		return closes
	})
}

// setKeyMode also closes the footer's line of text, which belongs to the mode that ends.
func (m *model) setKeyMode(mode panel.KeyMode) {
	if mode != panel.Steering && m.keyMode == panel.Steering {
		m.entered, m.fromTyping = m.survey().Target(), m.justLeft
	}
	m.keyMode, m.edit = mode, nil
}

// enterPane selects a pane and gives it the keys. A watcher gets only the focus there.
func (m *model) enterPane(name string) tea.Cmd {
	cmd := m.apply(panel.ShowPane(name))
	if target := m.survey().Target(); target.Pane != name || target == m.opts.Within {
		return cmd
	}
	m.closePages(panel.EveryPage)
	m.setKeyMode(panel.Steering)
	if m.opts.Watch {
		m.focus = panel.PanesID
	} else {
		m.setKeyMode(panel.Typing)
	}
	return cmd
}

// leavePaneUnasked takes the keys from a pane that can no longer have them, and drops what the user goes on typing at it. why, if set,
// shows in the footer.
func (m *model) leavePaneUnasked(why string) {
	if m.keyMode == panel.Steering {
		return
	}
	m.setKeyMode(panel.Steering)
	m.ignoreKeys(typingPause)
	if why != "" {
		m.footer.complain(why)
	}
}
