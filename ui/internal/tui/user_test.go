package tui

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// A user works a model in-process, and is also its supervisor's watch. No command is run.
type user struct {
	*testing.T
	m *model
}

// newUser shows m the sandboxes api and web, which each have two agents with a pane.
func newUser(t *testing.T, m *model) *user {
	u := &user{t, m}
	return u.watchShows(running("api"), running("web"))
}

func running(name string) control.Sandbox {
	sb := control.Sandbox{Name: name, State: control.SandboxRunning, Provider: "local", HostCommands: true, Revision: 1}
	for _, agent := range []string{name + "-coder", name + "-tester"} {
		sb.Agents = append(sb.Agents, control.Agent{Name: agent, Mode: workspace.ReadWrite, Attention: control.AttentionIdle})
		sb.Panes = append(sb.Panes, control.Pane{Name: agent, Agent: agent, State: control.PaneRunning})
	}
	return sb
}

func (u *user) send(msg tea.Msg) *user {
	u.m.update(msg)
	u.m.draw()
	return u
}

func (u *user) watchShows(all ...control.Sandbox) *user {
	update := updateMsg{Changed: all}
	for _, sb := range all {
		update.Names = append(update.Names, sb.Name)
	}
	return u.send(update)
}

func (u *user) press(keys ...string) *user {
	for _, name := range keys {
		key := tea.KeyPressMsg{Code: rune(name[0]), Text: name}
		if code, ok := namedKey(name); ok {
			key = tea.KeyPressMsg{Code: code, Text: map[string]string{"space": " "}[name]}
		} else if letter, ok := strings.CutPrefix(name, "ctrl+"); ok {
			key = tea.KeyPressMsg{Code: rune(letter[0]), Mod: tea.ModCtrl}
		}
		u.send(key)
	}
	return u
}

func (u *user) screen() string { return ansi.Strip(content(u.m)) }

func content(m *model) string {
	frame, _ := m.draw()
	return strings.Join(frame.Rows, "\n")
}

// on returns a button at the cell where text begins.
func (u *user) on(text string, button tea.MouseButton) tea.Mouse {
	u.Helper()
	before, _, found := strings.Cut(u.screen(), text)
	if !found {
		u.Fatalf("%q is not on the screen:\n%s", text, u.screen())
	}
	lines := strings.Split(before, "\n")
	return tea.Mouse{X: ansi.StringWidth(lines[len(lines)-1]), Y: len(lines) - 1, Button: button}
}

func (u *user) click(text string) *user {
	u.Helper()
	at := u.on(text, tea.MouseLeft)
	return u.send(tea.MouseClickMsg(at)).send(tea.MouseReleaseMsg(at))
}

func (u *user) wheelDown(text string) *user {
	u.Helper()
	return u.send(tea.MouseWheelMsg(u.on(text, tea.MouseWheelDown)))
}

func (u *user) sees(texts ...string) *user {
	u.Helper()
	for _, text := range texts {
		u.on(text, tea.MouseNone)
	}
	return u
}

func (u *user) lacks(texts ...string) *user {
	u.Helper()
	for _, text := range texts {
		if strings.Contains(u.screen(), text) {
			u.Fatalf("%q is on the screen:\n%s", text, u.screen())
		}
	}
	return u
}
