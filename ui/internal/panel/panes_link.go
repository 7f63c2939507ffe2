package panel

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
)

// A link is the connection to a tile's pane. Input goes through one queue,
// since a tea.Cmd for each key would reorder them.
type link struct {
	target Target
	stop   context.CancelFunc
	// outages is the scene's count from when the link was made.
	outages int

	// These are what the pane has been told, whether a frame was heard from it, and why the link ended. Only Update uses them.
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

// PaneFrame is the message that brings a frame from a pane, for [Panes.Apply].
type PaneFrame struct {
	tile *tile
	link *link
	control.Frame
}

func (l *link) push(input control.Input) {
	l.mu.Lock()
	l.queue = append(l.queue, input)
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default: // The writer has been woken already.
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

// keepLinks keeps a link for each tile.
func (p *Panes) keepLinks(s *Scene) (connect tea.Cmd) {
	for i, place := range p.tileRects(s, s.PaneRoom) {
		t := p.split.tiles[i]
		target := Target{s.Sandbox.Name, t.pane}
		wanted := t.pane != "" && target != s.Within && s.Down == ""
		if t.link != nil && (!wanted || t.link.target != target) {
			t.unlink()
		}
		tooSmall := len(s.Places) == 0
		if !wanted || tooSmall || !s.Up {
			continue
		}
		if t.link == nil || t.link.isWorthRetrying(s) {
			connect = tea.Batch(connect, t.connect(s, target, sizeOf(place)))
		}
		t.link.brief(s, sizeOf(place), t == p.split.current)
	}
	return connect
}

// isWorthRetrying reports whether a link has ended and a new one may work: its pane may have been opened again under the same
// name, or have a new supervisor. A link that never got a frame from this supervisor would only fail again.
func (l *link) isWorthRetrying(s *Scene) bool {
	return l.err != nil && (l.heard || l.outages != s.Outages)
}

// brief tells the link's pane of any change to its size, the terminal's colours and measure, its focus, and whether it is being read.
func (l *link) brief(s *Scene, size control.Size, current bool) {
	focused := current && s.KeyMode == Typing && !s.Blurred
	reading := current && s.KeyMode == Reading
	read := control.ReadEnd
	if reading {
		read = control.ReadBegin
	}
	tellOnce(l, &l.size, size, control.Input{Size: &size})
	tellOnce(l, &l.colors, s.Colors, control.Input{Colors: &s.Colors})
	tellOnce(l, &l.graphemes, s.Graphemes, control.Input{Graphemes: &s.Graphemes})
	tellOnce(l, &l.focused, focused, control.Input{Focus: &focused})
	tellOnce(l, &l.reading, reading, control.Input{Read: read})
}

// tellOnce sends input, which tells the pane the value now, unless told shows that the pane has that value already.
func tellOnce[T comparable](l *link, told *T, now T, input control.Input) {
	if *told != now {
		*told = now
		l.push(input)
	}
}

// connect gives the tile a new link, and returns the command that reads its frames. Keys and pastes that the old link could not send
// go to the new one.
func (t *tile) connect(s *Scene, target Target, size control.Size) tea.Cmd {
	ctx, stop := context.WithCancel(s.Context)
	l := &link{target: target, stop: stop, outages: s.Outages, size: size, wake: make(chan struct{}, 1)}
	if t.link != nil {
		for _, input := range t.link.unsent() {
			if input.Key != nil || input.Paste != "" {
				l.push(input)
			}
		}
	}
	t.unlink()
	t.link = l
	open := s.Client.ViewPane
	if s.Watching {
		open = s.Client.WatchPane
	}
	return func() tea.Msg {
		view, err := open(s.Context, target.Sandbox, target.Pane, size)
		if err != nil {
			return l.ended(err)
		}
		go l.write(ctx, view)
		for {
			frame, err := view.Next()
			if err != nil {
				return l.ended(err)
			}
			s.Send(PaneFrame{t, l, frame})
		}
	}
}

func (l *link) ended(err error) Step { return does(func() { l.err = err }) }

// Apply takes in a frame, and returns what else that asks for, such as a bell. It returns nil for a frame that changes only its pane.
func (p *Panes) Apply(s *Scene, frame PaneFrame) (asked Batch) {
	const betweenBells = 250 * time.Millisecond
	t := frame.tile
	if frame.link != t.link {
		return nil
	}
	t.link.heard = true
	t.lines = t.screen.Apply(frame.Frame, t.lines)
	if frame.Notice != "" {
		asked = append(asked, Complain("pane "+t.pane+": "+frame.Notice))
	}
	if frame.Bell && time.Since(p.rung) >= betweenBells {
		p.rung = time.Now()
		asked = append(asked, tea.Raw("\a"))
	}
	if frame.Copied != "" {
		asked = append(asked, Inform("copied "+amount(frame.Copied)), Copy(frame.Copied))
	}
	if frame.Clipboard != "" {
		asked = append(asked, p.copyForProgram(s, t, frame.Clipboard))
	}
	return asked
}

// copyForProgram sets the clipboard for a pane's program, if the settings allow that. Either way, the footer says what happened.
func (p *Panes) copyForProgram(s *Scene, t *tile, text string) tea.Msg {
	switch allowed := s.Settings.Clipboard; {
	case allowed == config.ClipboardNever:
		return Complain(t.pane + ` may not set the clipboard: the setting clipboard is "never"`)
	case allowed != config.ClipboardAlways && (s.KeyMode != Typing || t != p.split.current):
		return Complain(t.pane + " may set the clipboard only while you type in it")
	}
	return Batch{Inform(t.pane + " copied " + amount(text)), Copy(text)}
}

func amount(text string) string {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		return plain.Count(lines, "line")
	}
	return plain.Count(utf8.RuneCountInString(text), "character")
}
