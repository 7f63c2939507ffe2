package tui

import (
	"context"
	"os/exec"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
)

func (m *model) copySelection(text string) tea.Cmd {
	m.inform("copied " + amount(text))
	return m.setClipboard(text)
}

// copyForProgram never changes the clipboard, or declines to, without saying so.
func (m *model) copyForProgram(t *tile, text string) tea.Cmd {
	switch allowed := m.opts.Settings.Clipboard; {
	case allowed == config.ClipboardNever:
		m.complain(t.pane + ` may not set the clipboard: the setting clipboard is "never"`)
	case allowed != config.ClipboardAlways && (!m.typing || t != m.split.current):
		m.complain(t.pane + " may set the clipboard only while you type in it")
	default:
		m.inform(t.pane + " copied " + amount(text))
		return m.setClipboard(text)
	}
	return nil
}

func amount(text string) string {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		return plain.Count(lines, "line")
	}
	return plain.Count(utf8.RuneCountInString(text), "character")
}

// setClipboard uses OSC 52, which reaches the user's own machine over SSH. By default
// tmux drops that from a program, but sends it itself for a buffer.
func (m *model) setClipboard(text string) tea.Cmd {
	if !isSet(m.opts.Env, "TMUX=") {
		return tea.SetClipboard(text)
	}
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(m.ctx, 5*time.Second)
		defer cancel()
		tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
		tmux.Env, tmux.Stdin = m.opts.Env, strings.NewReader(text)
		if tmux.Run() != nil {
			return tea.SetClipboard(text)()
		}
		return nil
	}
}
