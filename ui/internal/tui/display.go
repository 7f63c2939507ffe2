package tui

import (
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/tty"
)

// display is the tea.Model. It puts the model on the terminal as soon as that has changed.
type display struct {
	model    *model
	terminal *tty.Terminal
	// drawnAt is when the whole screen was last drawn. Until frameInterval later, a change is drawn only if it is urgent.
	drawnAt time.Time
	// urgent means that the user waits for the last change, and alarm that a drawMsg is on its way.
	urgent, alarm bool
}

const frameInterval = time.Second / 120

// drawMsg comes when changes have gathered for frameInterval.
type drawMsg struct{}

func (d *display) Init() tea.Cmd { return d.guard(d.model.Init()) }

// emitRaw is the program's filter. Bubble Tea would send raw sequences only on a tick of its clock.
func (d *display) emitRaw(_ tea.Model, msg tea.Msg) tea.Msg {
	if raw, ok := msg.(tea.RawMsg); ok {
		d.terminal.Emit(fmt.Sprint(raw.Msg))
		return nil
	}
	return msg
}

func (d *display) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg.(type) {
	case tea.KeyMsg, tea.MouseMsg, tea.PasteMsg:
		d.show() // Parts take input as they were last drawn.
		d.urgent = true
	case panel.PaneFrame: // The supervisor has paced these.
		d.urgent = true
	case drawMsg:
		d.urgent, d.alarm = true, false
		return d, nil
	case resizedMsg:
		d.terminal.Forget()
		msg = presentSize()
	case tea.WindowSizeMsg, tea.ColorProfileMsg, tea.EnvMsg: // Bubble Tea's own reports: it has no terminal to ask.
		return d, nil
	}
	return d, d.guard(d.model.update(msg))
}

// View draws at once if the user waits for the change or the last frame is old enough, and otherwise sets a timer for when it is. It
// paints the terminal itself, so Bubble Tea gets an empty view.
func (d *display) View() tea.View {
	if early := frameInterval - time.Since(d.drawnAt); d.urgent || early <= 0 {
		d.show()
	} else if !d.alarm {
		d.alarm = true
		time.AfterFunc(early, func() { d.model.setup.Send(drawMsg{}) })
	}
	d.urgent = false
	return tea.View{}
}

func (d *display) show() {
	if d.model.drawn.stale && d.model.hasScreen() {
		d.drawnAt = time.Now()
	}
	if frame, changed := d.model.draw(); changed {
		d.terminal.Show(frame)
	}
}

// guard wraps cmd so that, if it panics, the terminal is restored before the panic is printed.
func (d *display) guard(cmd tea.Cmd) tea.Cmd {
	if cmd == nil {
		return nil
	}
	return func() tea.Msg {
		returned := false
		defer func() {
			if !returned {
				d.terminal.Close()
			}
		}()
		msg := cmd()
		returned = true
		if batch, ok := msg.(tea.BatchMsg); ok {
			for i := range batch {
				batch[i] = d.guard(batch[i])
			}
		}
		return msg
	}
}

// lend leaves the terminal to another program while use runs. Only that program hears of a resize meanwhile, so the size is read again
// afterwards.
func (d *display) lend(use func()) error {
	defer func() { go d.model.setup.Send(resizedMsg{}) }()
	return d.terminal.Lend(use)
}
