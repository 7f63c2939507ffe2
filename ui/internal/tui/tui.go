// Package tui runs the workbench. Its one model keeps the focus and the layout, and routes keys and messages to the parts in
// package panel. The model does no I/O, and all that it knows of the supervisor comes through package control.
package tui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/tty"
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
	// Farewell, if set, is told what still runs once the user has quit.
	Farewell io.Writer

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
	shown := &display{model: m}
	profile := max(lipgloss.Writer.Profile, colorprofile.ASCII) // Lip Gloss has found it, which under tmux takes a process.
	// Bubble Tea only runs the loop, so its clock has nothing to do.
	program := tea.NewProgram(shown, tea.WithoutRenderer(), tea.WithInput(nil), tea.WithFPS(1), tea.WithColorProfile(profile),
		tea.WithoutSignalHandler(), tea.WithoutCatchPanics(), tea.WithFilter(shown.emitRaw))
	m.setup.Send, m.setup.Lend = program.Send, shown.lend
	defer onSignal(unix.SIGWINCH, func() { program.Send(resizedMsg{}) })()
	m.terminal.apply(presentSize())
	m.terminal.apply(tea.ColorProfileMsg{Profile: profile})
	if opts.Warning != "" {
		m.footer.complain(opts.Warning)
	}
	quit := func() { program.Send(tea.Quit()) }
	defer context.AfterFunc(ctx, quit)()
	// The wait for a hang-up begins late, since it holds a processor for up to 20 ms, which the first frame needs.
	defer time.AfterFunc(startUp, func() { onHangUp(quit) }).Stop()
	defer onSignal(os.Interrupt, func() {
		if m.setup.Lent.Load() == 0 { // Otherwise Ctrl-C was meant for the program that has the terminal.
			quit()
		}
	})()
	if shown.terminal, err = tty.Open(profile, program.Send); err != nil {
		return err
	}
	defer shown.terminal.Close() // For a panic.
	_, err = program.Run()
	shown.terminal.Close()
	cancel()               // A save that hangs must not hold up the last.
	m.setup.Tidying.Lock() // This waits for a commit that has been cancelled to free git's lock.
	defer m.setup.Tidying.Unlock()
	saving, stop := context.WithTimeout(context.WithoutCancel(ctx), lastSaveLimit)
	defer stop()
	m.panes.SaveLayouts(saving, m.scene)
	if opts.Farewell != nil && err == nil && m.fatal == nil && ctx.Err() == nil {
		_, _ = io.WriteString(opts.Farewell, farewell(m.scene.Supervisor)) // The terminal may have hung up.
	}
	return errors.Join(err, m.fatal)
}
