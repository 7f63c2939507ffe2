package tui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// After the screen has changed unasked, keys are dropped for a moment, and then for
// as long as the user goes on typing text that was meant for something else.
const (
	deafFor     = 300 * time.Millisecond
	typingPause = 800 * time.Millisecond
)

func (m *model) ignoreKeys(d time.Duration) { m.deafTill = time.Now().Add(d) }

// hasScreen reports whether both the supervisor and the terminal have said what there is to draw.
func (m *model) hasScreen() bool { return m.watch.everUp && m.terminal.width > 0 }

// passToPane gives the panes a key, a paste or the mouse's motion, and reports whether that is all there is to do with msg.
func (m *model) passToPane(msg tea.Msg) bool {
	if motion, ok := msg.(tea.MouseMotionMsg); ok && m.pending == nil && m.front() == nil {
		m.panes.Hover(m.scene, motion)
		return true
	}
	typed := m.keyMode == panel.Typing && m.pending == nil && !m.terminal.tooSmall() && m.panes.Type(m.scene, msg)
	_, released := msg.(tea.KeyReleaseMsg) // Only a program has any use for one.
	return typed || released
}

// routeInput handles a key or paste that does not go to a program.
func (m *model) routeInput(msg tea.Msg) tea.Cmd {
	pressed, isKey := msg.(tea.KeyPressMsg)
	key := panel.KeyName(msg)
	leave, justLeft := key == m.opts.Settings.LeavePaneKey, m.justLeft
	m.justLeft = false
	switch {
	case !m.hasScreen():
		m.early = append(m.early, msg)
		if key == "ctrl+c" {
			return tea.Quit
		}
	case m.terminal.tooSmall():
		return m.pressWhileTooSmall(key)
	case m.pending != nil:
		m.holdOrCancel(msg)
	case time.Now().Before(m.deafTill):
		if pressed.Text != "" && key != "y" { // An impatient answer is not typing.
			m.ignoreKeys(typingPause)
		}
	case m.dialog != nil:
		return m.updateDialog(msg)
	case m.edit != nil:
		handle := m.edit.Handle
		if key == "enter" || key == "esc" || key == "ctrl+c" {
			m.edit = nil
		}
		return m.apply(handle(m.survey(), msg))
	case m.keyMode == panel.Typing:
		m.typeAtNoProgram(key)
	case leave && justLeft && m.panes.Linked():
		return m.apply(panel.Batch{panel.EnterPane(m.scene.Pane.Name), m.scene.KeyInput(pressed)})
	case !isKey && !m.opts.Watch:
		m.footer.complain("nothing takes a paste here: press " + m.setup.Keys["type"] + " to type in a pane first")
	default:
		m.justLeft = justLeft // Reading returns to the typing that it came from.
		defer func() { m.justLeft = false }()
		return m.pressKey(key)
	}
	return nil
}

// pressWhileTooSmall lets the user leave a pane and quit, and nothing else.
func (m *model) pressWhileTooSmall(key string) tea.Cmd {
	typing, table := m.keyMode == panel.Typing, m.setup.Table
	if key == "ctrl+c" || (table[indexOf(table, "quit")].HasKey(key) && !typing) {
		return tea.Quit
	}
	if typing && key == m.opts.Settings.LeavePaneKey {
		m.setKeyMode(panel.Steering)
	}
	return nil
}

func (m *model) pressKey(key string) tea.Cmd {
	m.footer.notice = notice{}
	if key == "enter" && m.watch.Down != "" {
		return m.watch.reconnect()
	}
	return m.apply(m.survey().PressKey(key))
}

// typeAtNoProgram handles input that the pane has not taken while the user types in it: the leave key, a paste that is too long, or
// anything once its program has ended. Stray keys must not become actions then.
func (m *model) typeAtNoProgram(key string) {
	switch ended := m.scene.Pane.State != control.PaneRunning; {
	case key == m.opts.Settings.LeavePaneKey:
		m.keyMode, m.justLeft = panel.Steering, true
	case ended && (key == "enter" || key == "esc"):
		m.keyMode = panel.Steering
	case !ended && key == "":
		m.footer.complain(fmt.Sprintf("nothing was pasted: a pane takes up to %d MiB at once", control.MaxSend>>20))
	}
}

func (m *model) updateDialog(msg tea.Msg) tea.Cmd {
	switch m.dialog.Update(msg) {
	case panel.Dismissed:
		m.dialog = m.dialog.Under
	case panel.Accepted:
		return m.apply(m.dialog.Accept)
	}
	return nil
}

// escapeThenLeave returns Escape and the leave key as two messages if msg is Alt with the leave key, and otherwise nil. A terminal
// without exact keys reports those two that way when they come close together.
func (m *model) escapeThenLeave(msg tea.Msg) (both []tea.Msg) {
	key, ok := msg.(tea.KeyPressMsg)
	if !ok || m.keyMode != panel.Typing || m.terminal.ExactKeys || !key.Mod.Contains(tea.ModAlt) {
		return nil
	}
	key.Mod &^= tea.ModAlt
	if key.String() != m.opts.Settings.LeavePaneKey {
		return nil
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, key}
}
