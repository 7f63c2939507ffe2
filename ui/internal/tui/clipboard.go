package tui

import (
	"context"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// setClipboard uses OSC 52, which reaches the user's own machine over SSH. By default
// tmux drops that from a program, but sends it itself for a buffer.
func setClipboard(ctx context.Context, env []string, text string) tea.Cmd {
	direct := tea.Raw(ansi.SetSystemClipboard(text))
	if !isSet(env, "TMUX=") {
		return direct
	}
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
		tmux.Env, tmux.Stdin = env, strings.NewReader(text)
		if tmux.Run() != nil {
			return direct()
		}
		return nil
	}
}
