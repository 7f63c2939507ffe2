package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

func onTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// interactive reports whether a person can be asked a question.
func interactive() bool { return onTerminal(os.Stdin) && onTerminal(os.Stderr) }

// agrees asks on the terminal. Anything but a yes is a no.
func agrees(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// A job is where this process stands on a terminal.
type job int

const (
	// noJob means that the file is not the process's controlling terminal.
	noJob job = iota
	foregroundJob
	// backgroundJob means that another job has the terminal, such as the shell at its prompt.
	backgroundJob
)

func jobOn(terminal *os.File) job {
	switch inFront, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP); {
	case err != nil:
		return noJob
	case inFront == syscall.Getpgrp():
		return foregroundJob
	}
	return backgroundJob
}

// rememberTerminal saves the terminal's settings. A shell restores those after a command that was
// killed, but it sees only baton, which exits normally.
func rememberTerminal() (restore func()) {
	fd := int(os.Stdin.Fd())
	state, err := term.GetState(fd)
	return func() {
		if err == nil && jobOn(os.Stdin) == foregroundJob {
			_ = term.Restore(fd, state)
		}
	}
}
