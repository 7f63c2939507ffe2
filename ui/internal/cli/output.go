package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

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

// joinNumbers writes numbers with separator between them.
func joinNumbers(numbers []int, separator string) string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = strconv.Itoa(number)
	}
	return strings.Join(words, separator)
}

// conclude prints the result of a change as JSON, or else says what was done.
func conclude[T any](cmd *cobra.Command, result T, err error, format string, args ...any) error {
	if err == nil && wantsJSON(cmd) {
		return printJSON(result)
	}
	return done(err, format, args...)
}
