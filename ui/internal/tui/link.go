package tui

import (
	"context"
	"fmt"
	"slices"
	"sync"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

// A link is the connection to a tile's pane. Input goes through one queue,
// since a tea.Cmd for each key would reorder them.
type link struct {
	target Target
	stop   context.CancelFunc
	// outages is the model's count when the link was made.
	outages int

	// What the pane has been told, and why the link ended. Only Update uses these.
	size      control.Size
	colors    control.Colors
	graphemes bool
	focused   bool
	reading   bool
	heard     bool
	err       error

	mu sync.Mutex
	// queue keeps an input until it has been sent.
	queue []control.Input
	wake  chan struct{}
}

type (
	frameMsg struct {
		tile *tile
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
		for _, input := range l.unsent() {
			if view.Send(input) != nil {
				return
			}
			l.mu.Lock()
			l.queue = l.queue[1:]
			l.mu.Unlock()
		}
	}
}

func (l *link) unsent() []control.Input {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.queue)
}

// followPanes keeps a link for each tile.
func (m *model) followPanes() (connect tea.Cmd) {
	sandbox := m.sandboxes.Selected()
	if m.entered != (Target{sandbox, m.panes.Selected()}) {
		m.leavePaneUnasked(fmt.Sprintf("pane %s has gone", m.entered.Pane))
	}
	for i, place := range m.tileRects() {
		t := m.split.tiles[i]
		target := Target{sandbox, t.pane}
		if t.pane == "" || target == m.opts.Within || m.connection.down != "" {
			target = Target{}
		}
		if t.link != nil && t.link.target != target {
			t.unlink()
		}
		if target == (Target{}) || m.tooSmall() || !m.connection.up {
			continue
		}
		// The pane may have been opened again under its name, or have a new supervisor.
		if l := t.link; l == nil || (l.err != nil && (l.heard || l.outages != m.outages)) {
			connect = tea.Batch(connect, m.connect(t, target, sizeOf(place)))
		}
		m.brief(t, sizeOf(place))
	}
	return connect
}

// brief tells a tile's pane of whatever has changed here.
func (m *model) brief(t *tile, size control.Size) {
	l, current := t.link, t == m.split.current
	if l.size != size {
		l.size = size
		l.push(control.Input{Size: &size})
	}
	if colors := m.colors; l.colors != colors {
		l.colors = colors
		l.push(control.Input{Colors: &colors})
	}
	if graphemes := m.canvas.Method == ansi.GraphemeWidth; l.graphemes != graphemes {
		l.graphemes = graphemes
		l.push(control.Input{Graphemes: &graphemes})
	}
	if focused := current && m.typing && !m.blurred; l.focused != focused {
		l.focused = focused
		l.push(control.Input{Focus: &focused})
	}
	if reading := current && m.reading != nil; l.reading != reading {
		step := control.ReadEnd
		if l.reading = reading; reading {
			step = control.ReadBegin
		}
		l.push(control.Input{Read: step})
	}
}

// connect replaces a link that has ended, and takes over what was typed at that in vain.
func (m *model) connect(t *tile, target Target, size control.Size) tea.Cmd {
	ctx, stop := context.WithCancel(m.ctx)
	l := &link{target: target, stop: stop, outages: m.outages, size: size, wake: make(chan struct{}, 1)}
	if t.link != nil {
		for _, input := range t.link.unsent() {
			if input.Key != nil || input.Paste != "" {
				l.push(input)
			}
		}
	}
	t.unlink()
	t.link = l
	open := m.client.ViewPane
	if m.opts.Watch {
		open = m.client.WatchPane
	}
	return func() tea.Msg {
		view, err := open(m.ctx, target.Sandbox, target.Pane, size)
		if err != nil {
			return linkEndedMsg{l, err}
		}
		go l.write(ctx, view)
		for {
			frame, err := view.Next()
			if err != nil {
				return linkEndedMsg{l, err}
			}
			m.send(frameMsg{t, l, frame})
		}
	}
}

func (m *model) applyFrame(msg frameMsg) (cmd tea.Cmd) {
	t := msg.tile
	if msg.link != t.link {
		return nil
	}
	t.link.heard, m.drawn.paneStale = true, true
	t.lines = t.screen.Apply(msg.Frame, t.lines)
	if msg.Notice != "" {
		m.complain("pane " + t.pane + ": " + msg.Notice)
	}
	if msg.Bell {
		cmd = m.ring()
	}
	if msg.Copied != "" {
		cmd = tea.Batch(cmd, m.copySelection(msg.Copied))
	}
	if msg.Clipboard != "" {
		cmd = tea.Batch(cmd, m.copyForProgram(t, msg.Clipboard))
	}
	return cmd
}

// toPane sends input to the current tile's pane.
func (m *model) toPane(input control.Input) { m.split.current.send(input) }
