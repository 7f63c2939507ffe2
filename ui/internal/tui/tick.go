package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// catchUp is how long changes to other sandboxes gather before they are drawn.
const catchUp = 250 * time.Millisecond

type tickMsg struct{}

// scheduleTick redraws when a time on screen will next have changed. With none
// there, the workbench sleeps.
func (m *model) scheduleTick() tea.Cmd {
	now := time.Now()
	var wait time.Duration
	need := func(d time.Duration) {
		if d > 0 && (wait == 0 || d < wait) {
			wait = d
		}
	}
	need(m.footer.notice.until.Sub(now))
	if m.drawn.behind {
		need(catchUp)
	}
	for _, sb := range m.watch.Sandboxes {
		switch {
		case sb.Turn != nil && sb.Name == m.scene.Sandbox.Name:
			need(time.Second - now.Sub(sb.Turn.Since)%time.Second)
		case sb.Name == m.scene.Sandbox.Name && len(panel.AtWork(sb)) > 0:
			need(time.Second)
		case sb.Turn != nil: // On its own second, each would cost a redraw.
			need(time.Second)
		case sb.ExpiresAt != nil:
			need(coarse(sb.ExpiresAt.Sub(now)))
		}
	}
	if history := m.scene.Turns; len(history) > 0 {
		need(coarse(now.Sub(history[len(history)-1].EndedAt)))
	}
	comesInTime := m.nextTick.After(now) && !m.nextTick.After(now.Add(wait+time.Millisecond))
	if wait == 0 || comesInTime {
		return nil
	}
	m.nextTick = now.Add(wait)
	return tea.Tick(wait, func(time.Time) tea.Msg { return tickMsg{} })
}

// coarse is how often to redraw a time that is this far from now.
func coarse(distance time.Duration) time.Duration {
	if distance < 90*time.Second {
		return time.Second
	}
	return 30 * time.Second
}
