package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
)

// Split returns a file's lines in the form in which they are quoted and compared.
func Split(content string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(content, "\uFEFF")) {
		lines = append(lines, clip(line))
	}
	return lines
}

// clip cuts a line to maxLine characters, without its line break. It also replaces invalid UTF-8, as JSON has done to a client's quote.
func clip(line string) string {
	runes := []rune(strings.TrimRight(line[:min(len(line), 4*(maxLine+2))], "\r\n"))
	if len(runes) > maxLine {
		runes = append(runes[:maxLine], '…')
	}
	return string(runes)
}

// Check refuses an excerpt that no file could have.
func Check(e control.Excerpt) error {
	unsigned := func(line string) bool { return line == "" || !strings.ContainsAny(line[:1], " +-") }
	switch count := max(e.Lines.Last-e.Lines.First+1, len(e.Quote)); {
	case e.Path == "":
		return wire.Invalid.With("the lines need a file: give its path")
	case e.Draft != "" && e.Turn != 0:
		return wire.Invalid.With("work that has not landed is in no turn: name either a draft or a turn")
	case e.Lines.First < 1 || e.Lines.Last < e.Lines.First:
		return wire.Invalid.Withf("%v is no range of lines: the first line is 1, and the lower number comes first", e.Lines)
	case count > control.MaxExcerpt:
		return wire.Invalid.Withf("that is %d lines, and a comment takes up to %d: choose fewer", count, control.MaxExcerpt)
	case slices.ContainsFunc(e.Quote, unsigned):
		return wire.Invalid.With("each quoted line must begin with its sign: a blank, + or -")
	}
	return nil
}

// Quote returns an excerpt's lines as they are stored. If it has none yet, they are taken from file.
func Quote(e control.Excerpt, file []string) (quote []string, _ error) {
	for _, line := range e.Quote {
		quote = append(quote, line[:1]+clip(strings.TrimPrefix(line[1:], "\uFEFF")))
	}
	if len(quote) > 0 {
		return quote, nil
	}
	if e.Lines.Last > len(file) {
		return nil, wire.NotFound.Withf("%s has %s%s, so no line %d",
			phrase.Command(e.Path), phrase.Count(len(file), "line"), When(e), e.Lines.Last)
	}
	sign := " "
	if e.Removed {
		sign = "-"
	}
	for _, line := range file[e.Lines.First-1 : e.Lines.Last] {
		quote = append(quote, sign+line)
	}
	return quote, nil
}

// When ends a clause with the moment at which an excerpt's file is meant, unless that is now.
func When(e control.Excerpt) string {
	switch {
	case e.Draft != "" && e.Removed:
		return " before the work in the draft of " + e.Draft
	case e.Draft != "":
		return " in the draft of " + e.Draft
	case e.Turn > 0 && e.Removed:
		return fmt.Sprint(" before turn ", e.Turn)
	case e.Turn > 0:
		return fmt.Sprint(" after turn ", e.Turn)
	case e.Removed:
		return " at the sandbox's beginning"
	}
	return ""
}
