package engine

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/agents/internal/wire"
)

const (
	maxName = 48
	// maxCommand bounds a command's description, not the command.
	maxCommand = 200
	// maxListed bounds the names that an error offers.
	maxListed = 8
)

// checkName keeps names safe to show on a screen and to paste into a shell.
func checkName(kind, name string) error {
	valid := name != "" && utf8.RuneCountInString(name) <= maxName
	for i, r := range name {
		valid = valid && (unicode.IsLetter(r) || unicode.IsDigit(r) || (i > 0 && strings.ContainsRune("-_.", r)))
	}
	if valid {
		return nil
	}
	return wire.Invalid.With(fmt.Sprintf("%.60q cannot be the name of %s: use up to %d letters, digits, '-', '_' and '.', starting with a letter or digit", name, kind, maxName))
}

// known completes an error about an unknown name.
func known(names []string, otherwise string) string {
	if len(names) == 0 {
		return otherwise
	}
	return "there is " + listed(names) + "; or " + otherwise
}

func listed(names []string) string {
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

// describe writes a command line for people to read.
func describe(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if quoted := strconv.Quote(arg); arg == "" || strings.ContainsAny(arg, " '") || len(quoted) != len(arg)+2 {
			words[i] = quoted
		}
	}
	line := []rune(strings.Join(words, " "))
	if len(line) > maxCommand {
		line = append(line[:maxCommand], '…')
	}
	return string(line)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// excerpt is the start of a prompt, on one line.
func excerpt(text string) string {
	line := []rune(strings.Join(strings.Fields(text[:min(len(text), 8*maxCommand)]), " "))
	if len(line) > maxCommand {
		line = append(line[:maxCommand], '…')
	}
	return string(line)
}
