package tui

import (
	"os"
	"os/signal"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// onSignal calls handle for each signal that comes before stop.
func onSignal(which os.Signal, handle func()) (stop func()) {
	received := make(chan os.Signal, 1)
	signal.Notify(received, which)
	go func() {
		for range received {
			handle()
		}
	}()
	return func() {
		signal.Stop(received)
		close(received)
	}
}

// followSize is called before the program runs. Bubble Tea listens for a new size only after its
// first frame, and so misses a window manager that tiles the terminal while baton starts.
func followSize(program *tea.Program) (stop func()) {
	return onSignal(unix.SIGWINCH, func() {
		if size, known := presentSize(); known {
			program.Send(size)
		}
	})
}

// withPresentSize brings a reported size up to date. Several goroutines report, so an older size can arrive last.
func withPresentSize(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, isSize := msg.(tea.WindowSizeMsg); isSize {
		if size, known := presentSize(); known {
			return size
		}
	}
	return msg
}

func presentSize() (size tea.WindowSizeMsg, known bool) {
	cols, rows, err := term.GetSize(unix.Stdout)
	return tea.WindowSizeMsg{Width: cols, Height: rows}, err == nil && cols > 0 && rows > 0
}
