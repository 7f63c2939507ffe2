package tui

import (
	"cmp"
	"os"
	"os/signal"
	"strconv"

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

// resizedMsg says that the terminal may have another size. It carries no size, since two of them could arrive in the wrong order.
type resizedMsg struct{}

// presentSize falls back on the environment, and then on 80x24, for a terminal that does not say.
func presentSize() tea.WindowSizeMsg {
	cols, rows, _ := term.GetSize(unix.Stdout)
	known := func(reported int, variable string, usual int) int {
		set, _ := strconv.Atoi(os.Getenv(variable))
		return min(cmp.Or(reported, max(set, 0), usual), maxSide)
	}
	return tea.WindowSizeMsg{Width: known(cols, "COLUMNS", 80), Height: known(rows, "LINES", 24)}
}

// maxSide keeps a size that is nonsense from taking all memory.
const maxSide = 4096
