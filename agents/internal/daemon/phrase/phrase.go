// Package phrase words what the supervisor tells the user: names, commands, lists and limits.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// MaxName is the most characters that a name or a label may have.
	MaxName = 48
	// MaxListed is the most items that a message names.
	MaxListed = 8
	// maxLine bounds the description of a command or a prompt, not the thing itself.
	maxLine = 200
)

// CheckName keeps names safe to show on a screen and to paste into a shell. kind is, for example, "a pane".
func CheckName(kind, name string) error {
	valid := name != "" && utf8.RuneCountInString(name) <= MaxName
	for i, r := range name {
		valid = valid && (unicode.IsLetter(r) || unicode.IsDigit(r) || (i > 0 && strings.ContainsRune("-_.", r)))
	}
	if valid {
		return nil
	}
	const rule = "letters, digits, '-', '_' and '.', starting with a letter or digit"
	return wire.Invalid.Withf("%.60q cannot be the name of %s: use up to %d %s", name, kind, MaxName, rule)
}

// CheckRoom refuses one more of something that has reached its limit. fix says how to make room.
func CheckRoom(has, limit int, what, fix string) error {
	if has < limit {
		return nil
	}
	return wire.Refused.Withf("there are %d %s already, which is the limit: %s", has, what, fix)
}

// Known completes an error about an unknown name with the names that there are.
func Known(names []string, otherwise string) string {
	if len(names) == 0 {
		return otherwise
	}
	return "there is " + List(names) + "; or " + otherwise
}

// List joins the first few items, and counts the rest.
func List(items []string) string {
	if len(items) > MaxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:MaxListed], ", "), len(items)-MaxListed)
	}
	return strings.Join(items, ", ")
}

// Command writes a command line, or a single path, for people to read.
func Command(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if quoted := strconv.Quote(arg); arg == "" || strings.ContainsAny(arg, " '") || len(quoted) != len(arg)+2 {
			words[i] = quoted
		}
	}
	return shorten(strings.Join(words, " "))
}

// Excerpt returns the start of a text, on one line.
func Excerpt(text string) string {
	return shorten(strings.Join(strings.Fields(text[:min(len(text), 8*maxLine)]), " "))
}

func shorten(text string) string {
	line := []rune(text)
	if len(line) > maxLine {
		line = append(line[:maxLine], '…')
	}
	return string(line)
}

// Count returns, for example, "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Round rounds a duration to what a reader cares about.
func Round(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < 10*time.Second:
		return d.Round(time.Second / 10)
	}
	return d.Round(time.Second)
}

// Writer says how a process keeps a gate from closing.
func Writer(w control.OpenWriter) string {
	switch w.Path {
	case "":
		return fmt.Sprintf("%s (pid %d) has a writable mount of its own", w.Command, w.PID)
	case gate.SomeFile:
		return fmt.Sprintf("%s (pid %d) may have a file open for writing", w.Command, w.PID)
	}
	return fmt.Sprintf("%s (pid %d) has %s open for writing", w.Command, w.PID, Command(w.Path))
}

// Skips lists the paths that a copy or a flush left out, with the reason unless they were excluded.
func Skips(skipped []workspace.Skip) string {
	paths := make([]string, len(skipped))
	for i, skip := range skipped {
		paths[i] = Command(skip.Path)
		if skip.Reason != workspace.SkipExcluded {
			paths[i] += " (" + string(skip.Reason) + ")"
		}
	}
	return List(paths)
}
