package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/ui/internal/plain"
)

func printJSON[T any](value T) error { return writeJSON(os.Stdout, value) }

// writeJSON writes one line. It escapes the controls that JSON allows raw, since
// the output may go to a terminal.
func writeJSON[T any](out io.Writer, value T) error {
	var line, safe strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := strings.TrimSuffix(line.String(), "\n")
	for {
		at := strings.IndexFunc(text, unicode.IsControl)
		if at < 0 {
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(&safe, `%s\u%04x`, text[:at], r)
		text = text[at+size:]
	}
	_, err := io.WriteString(out, safe.String()+text+"\n")
	return err
}

// printTable aligns rows, and makes each cell harmless.
func printTable(rows [][]string) error {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = plain.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t")) // A row with fewer cells would end its columns.
	}
	if err := table.Flush(); err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	return out.Flush()
}

// say prints a message for the person at the terminal.
func say(format string, args ...any) {
	meter.println(plain.Line(fmt.Sprintf(format, args...)))
}

// done says what was done, unless it failed.
func done(err error, format string, args ...any) error {
	if err == nil {
		say(format, args...)
	}
	return err
}

func warn(warning string) { say("baton: %s", warning) }

func onTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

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

// interactive reports whether a person can be asked a question.
func interactive() bool { return onTerminal(os.Stdin) && onTerminal(os.Stderr) }

// agrees asks on the terminal. Anything but a yes is a no.
func agrees(question string) bool {
	fmt.Fprint(os.Stderr, question+" [y/N] ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// joinNumbers writes numbers with separator between them.
func joinNumbers(numbers []int, separator string) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.Itoa(number)
	}
	return strings.Join(words, separator)
}
