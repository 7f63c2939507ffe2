// Package tui runs the workbench. Its one tea.Model keeps the focus and the layout, and routes keys and messages to the parts in
// package panel. Update does no I/O, and all that it knows of the supervisor comes through package control.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
)

// lastSaveLimit is how long a supervisor that does not answer can delay quitting.
const lastSaveLimit = time.Second

// Options configures the workbench.
type Options struct {
	Control  control.Options
	Settings config.Settings
	// Env is for the programs that the workbench starts.
	Env []string

	// Sandbox is selected at first, and Pane, if set, is being typed in.
	Sandbox, Pane string
	// Watch is for an audience: nothing reaches a program, and nothing can be changed.
	Watch bool
	// Dir is the current folder. With no Sandbox, its sandbox is selected or offered.
	Dir string
	// Within names the pane that this workbench runs in, which it must not show.
	Within Target
	// Warning shows in the footer at first.
	Warning string

	// Captions narrates a demo.
	Captions <-chan Caption
}

// Target names a pane.
type Target = panel.Target

// A Caption is one step of a demo's story.
type Caption struct {
	Text        string
	Step, Steps int
	// Pane is brought to the front, unless the viewer is typing.
	Pane string
	// Undo is a turn whose undo is previewed for as long as the caption shows.
	Undo int
	// Why opens the why view for as long as the caption shows.
	Why bool
}

// RequireTerminal fails unless the workbench could draw and read keys. instead
// says what to do without a terminal.
func RequireTerminal(instead string) error {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return fmt.Errorf("the workbench needs a terminal, and its input or output is not one: run it in a terminal, or %s", instead)
	}
	if os.Getenv("TERM") == "dumb" {
		return fmt.Errorf("the workbench needs a terminal that can move its cursor, and TERM is dumb: use another terminal, or %s", instead)
	}
	return nil
}

// Run shows the workbench until the user quits, SIGINT comes or ctx is cancelled. Everything
// that it started keeps running.
func Run(ctx context.Context, opts Options) error {
	streams, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	m, err := newModel(streams, opts, panel.All(opts.Settings.LeavePaneKey))
	if err != nil {
		return err
	}
	program := tea.NewProgram(m, tea.WithFPS(120), tea.WithoutSignalHandler(), tea.WithFilter(withPresentSize),
		tea.WithOutput(&emojiPinner{terminalFile: os.Stdout}))
	m.setup.Send = program.Send
	if opts.Warning != "" {
		m.footer.complain(opts.Warning)
	}
	defer context.AfterFunc(ctx, func() { program.Send(tea.Quit()) })()
	go onHangUp(program.Quit)
	defer followSize(program)()
	defer onSignal(os.Interrupt, func() {
		if m.setup.Lent.Load() == 0 { // Otherwise Ctrl-C was meant for the program that has the terminal.
			program.Quit()
		}
	})()
	_, err = program.Run()
	cancel() // A save that hangs must not hold up the last.
	m.setup.Tidying.Lock()
	defer m.setup.Tidying.Unlock()
	saving, stop := context.WithTimeout(context.WithoutCancel(ctx), lastSaveLimit)
	defer stop()
	m.panes.SaveLayouts(saving, m.scene)
	// Bubble Tea takes a blinking block for the default, and would leave one behind.
	_, _ = os.Stdout.WriteString(ansi.SetCursorStyle(0))
	return errors.Join(err, m.fatal)
}
