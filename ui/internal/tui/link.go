package tui

import (
	"context"
	"fmt"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// A link is the connection to the pane in front. Input goes through one queue,
// since a tea.Cmd for each key would reorder them.
type link struct {
	target Target
	stop   context.CancelFunc

	// What the pane has been told, and why the link ended. Only Update uses these.
	size    control.Size
	focused bool
	heard   bool
	err     error

	mu    sync.Mutex
	queue []control.Input
	wake  chan struct{}
}

type (
	frameMsg struct {
		link *link
		control.Frame
	}
	linkEndedMsg struct {
		link *link
		err  error
	}
)

func (l *link) push(input control.Input) {
	l.mu.Lock()
	l.queue = append(l.queue, input)
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// write delivers what was typed before the link was stopped, and then closes the view.
func (l *link) write(ctx context.Context, view *control.View) {
	defer view.Close()
	for last := false; !last; {
		select {
		case <-l.wake:
		case <-ctx.Done():
			last = true
		}
		l.mu.Lock()
		inputs := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, input := range inputs {
			if view.Send(input) != nil {
				return
			}
		}
	}
}

// followPane keeps the link on the pane in front, at the size and focus it has here.
func (m *model) followPane() (connect tea.Cmd) {
	target, size := Target{m.sandboxes.Selected(), m.panes.Selected()}, m.paneSize()
	if target.Pane == "" || target == m.opts.Within || !m.connection.up {
		target = Target{}
	}
	// A pane that was closed and opened again under its name needs a new link.
	if l := m.link; l != nil && (l.target != target || (l.err != nil && l.heard)) {
		l.stop()
		m.link = nil
		m.panes.Clear()
		if l.focused && l.target != target && m.connection.up {
			m.stopTypingUnasked(fmt.Sprintf("pane %s has gone", l.target.Pane))
		}
	}
	if target == (Target{}) || m.tooSmall() {
		return nil
	}
	if m.link == nil {
		connect = m.connect(target, size)
	}
	l := m.link
	if l.size != size {
		l.size = size
		l.push(control.Input{Size: &size})
	}
	if typing := m.typing; l.focused != typing {
		l.focused = typing
		l.push(control.Input{Focus: &typing})
	}
	return connect
}

func (m *model) connect(target Target, size control.Size) tea.Cmd {
	ctx, stop := context.WithCancel(m.ctx)
	l := &link{target: target, stop: stop, size: size, wake: make(chan struct{}, 1)}
	m.link = l
	return func() tea.Msg {
		view, err := m.client.ViewPane(m.ctx, target.Sandbox, target.Pane, size)
		if err != nil {
			return linkEndedMsg{l, err}
		}
		go l.write(ctx, view)
		for {
			frame, err := view.Next()
			if err != nil {
				return linkEndedMsg{l, err}
			}
			m.send(frameMsg{l, frame})
		}
	}
}

func (m *model) applyFrame(msg frameMsg) {
	if msg.link != m.link {
		return
	}
	m.link.heard, m.drawn.paneStale = true, true
	m.panes.Apply(msg.Frame)
	if msg.Notice != "" {
		m.complain("pane " + m.link.target.Pane + ": " + msg.Notice)
	}
}

func (m *model) toPane(input control.Input) {
	if m.link != nil {
		m.link.push(input)
	}
}
