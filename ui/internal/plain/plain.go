// Package plain words things for a terminal: text from elsewhere made harmless,
// and times made short.
package plain

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Line returns text on one line, with whatever a terminal would act on spelled
// out as an escape. All text from users, agents and files goes through it.
func Line(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if (r == utf8.RuneError && size == 1) || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Code is Line for a line of a file, whose tabs become spaces.
func Code(text string) string {
	const tabStop = 4
	var out strings.Builder
	for {
		before, after, isTab := strings.Cut(text, "\t")
		before = Line(before)
		out.WriteString(before)
		if !isTab {
			return out.String()
		}
		out.WriteString(strings.Repeat(" ", tabStop-utf8.RuneCountInString(before)%tabStop))
		text = after
	}
}

// Text is Code for each line of a text.
func Text(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = Code(line)
	}
	return strings.Join(lines, "\n")
}

// Gist is the start of a text as one harmless line of at most width columns, with single spaces between its words.
func Gist(text string, width int) string {
	return ansi.Truncate(Line(strings.Join(strings.Fields(text), " ")), width, "…")
}

// Words writes a constant such as "too_large" as words.
func Words[T ~string](name T) string { return Line(strings.ReplaceAll(string(name), "_", " ")) }

// Some lists up to limit items, and counts the rest.
func Some(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	return strings.Join(items, ", ")
}

// Path is Line with ~ for the home folder.
func Path(path string) string { return Line(Home(path)) }

// Home writes ~ for the home folder at the start of path.
func Home(path string) string {
	if home, err := os.UserHomeDir(); err == nil && home != "/" {
		if rest, ok := strings.CutPrefix(path, home); ok && (rest == "" || rest[0] == '/') {
			path = "~" + rest
		}
	}
	return path
}

// Clock writes an age as a stopwatch does: 0:42, 12:05, 1:02:03.
func Clock(d time.Duration) string {
	seconds := int(max(d, 0) / time.Second)
	if seconds < 3600 {
		return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

// Span writes a duration in its one largest useful unit: 45s, 4m, 24h, 7d.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d.Round(time.Second)/time.Second)
	case d < 100*time.Minute:
		return fmt.Sprintf("%dm", d.Round(time.Minute)/time.Minute)
	case d < 3*day:
		return fmt.Sprintf("%dh", d.Round(time.Hour)/time.Hour)
	}
	return fmt.Sprintf("%dd", d.Round(day)/day)
}

// Count writes "1 pane" or "2 panes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// List writes "a", "a or b" and "a, b or c", where conjunction is "or".
func List(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
