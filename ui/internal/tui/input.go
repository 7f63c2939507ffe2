package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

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

// typeIntoPane sends a key or paste to the program, if that is where it belongs.
func (m *model) typeIntoPane(msg tea.Msg) bool {
	if !m.typing || m.pending != nil || m.link == nil || m.tooSmall() || m.pane().State != control.PaneRunning {
		return false
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if msg.String() == m.opts.Settings.LeavePaneKey {
			return false
		}
		if key, ok := paneKey(tea.Key(msg)); ok {
			m.link.push(control.Input{Key: &key})
		}
		return true
	case tea.PasteMsg:
		if len(msg.Content) > control.MaxSend {
			return false
		}
		m.link.push(control.Input{Paste: msg.Content})
		return true
	}
	return false
}

// paneKey fails for a key that no program on an xterm would be sent.
func paneKey(k tea.Key) (key control.Key, ok bool) {
	key.Modifiers = modifiers(k.Mod)
	switch name := strings.TrimPrefix(tea.Key{Code: k.Code}.Keystroke(), "kp"); {
	case k.Mod&(tea.ModSuper|tea.ModHyper) != 0:
		return key, false
	case k.Text != "":
		key.Text = k.Text
	case !unicode.IsPrint(k.Code):
		key.Name = control.KeyName(name)
	case key.Shift && k.ShiftedCode != 0:
		key.Text = string(k.ShiftedCode)
	case key.Shift:
		key.Text = string(unicode.ToUpper(k.Code))
	default:
		key.Text = string(k.Code)
	}
	return key, true
}

func modifiers(mod tea.KeyMod) control.Modifiers {
	return control.Modifiers{Shift: mod&tea.ModShift != 0, Alt: mod&(tea.ModAlt|tea.ModMeta) != 0, Ctrl: mod&tea.ModCtrl != 0}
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
		if key == "ctrl+c" || (key == "q" && !m.typing) {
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
	case m.filter != nil:
		m.updateFilter(msg, key)
	case m.typing:
		m.typeAtNoProgram(key, leave)
	case leave && justLeft && m.link != nil:
		m.typing = true
		if literal, ok := paneKey(tea.Key(pressed)); ok {
			m.toPane(control.Input{Key: &literal})
		}
	case !isKey:
		m.complain("nothing takes a paste here: press enter to type in a pane first")
	default:
		m.notice = notice{}
		table := m.actions()
		if i := slices.IndexFunc(table, func(a action) bool { return slices.Contains(a.keys, key) }); i >= 0 {
			return m.perform(table[i], key)
		}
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
	if m.link != nil && m.link.target.Pane != name {
		m.link.focused = false // Leaving it is no surprise.
	}
	m.typing, m.filter, m.pages = true, nil, nil
}

func (m *model) stopTypingUnasked(why string) {
	if !m.typing {
		return
	}
	m.typing = false
	m.ignoreKeys(typingPause)
	if why != "" {
		m.complain(why)
	}
}

// filterable is a panel that / narrows.
type filterable interface {
	SetFilter(text string)
	Filter() string
}

func (m *model) filterable() filterable {
	switch m.keyed() {
	case areaPage:
		return m.front()
	case areaChanges:
		return &m.changes
	case areaAgents:
		return &m.agents
	case areaActivity:
		return &m.activity
	case areaSandboxes:
		return &m.sandboxes
	default:
		return nil
	}
}

func (m *model) startFilter() {
	if m.filterable() == nil {
		m.focus = areaSandboxes
	}
	placeholder := "filter"
	if inFront[*panel.Reader](m) {
		placeholder = "search"
		m.front().SetFilter("")
	} else if m.keyed() == areaActivity {
		placeholder = panel.ActivitySyntax
	}
	m.filter = panel.NewInput(placeholder, 50)
	m.filter.SetValue(m.filterable().Filter())
}

func (m *model) updateFilter(msg tea.Msg, key string) {
	switch key {
	case "enter":
		m.filter = nil
	case "esc", "ctrl+c":
		m.filter = nil
		m.filterable().SetFilter("")
	case "up":
		m.move(m.keyed(), -1)
	case "down":
		m.move(m.keyed(), 1)
	default:
		m.filter.Update(msg)
		m.filterable().SetFilter(m.filter.Value())
	}
}

// move moves a panel's cursor, or scrolls it, down by rows.
func (m *model) move(in area, rows int) {
	switch in {
	case areaSandboxes:
		m.sandboxes.Move(rows)
	case areaAgents:
		m.agents.Move(rows)
		m.showAgentsPane()
	case areaTurn:
		m.turn.Move(rows)
	case areaChanges:
		m.changes.Move(rows)
	case areaPage:
		m.front().Move(rows)
	case areaActivity:
		m.activity.Move(rows)
	default:
		m.toPane(control.Input{Scroll: -rows})
	}
}

// showAgentsPane brings the selected agent's newest pane to the front.
func (m *model) showAgentsPane() {
	if m.pane().Agent == m.agents.Selected() {
		return
	}
	for _, pane := range m.sandbox().Panes {
		if pane.Agent == m.agents.Selected() {
			m.panes.Select(pane.Name)
		}
	}
}
