package profile

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// spellControls writes out whatever a terminal would act on, other than a line
// break or a tab. All text from the model, files and commands goes through it.
func spellControls(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// faintLine shows a remark of baton's own.
func faintLine(text string) string { return "\x1b[2m" + spellControls(text) + "\x1b[m\n" }

// gist puts text on one line that is short and safe to print.
func gist(text string) string {
	const width = 100
	return ansi.Truncate(spellControls(strings.Join(strings.Fields(text), " ")), width, "…")
}

// callLine shows the use of a tool.
func callLine(tool, subject string) string {
	return fmt.Sprintf("  \x1b[1m%-10s\x1b[m  %s\n", gist(tool), gist(subject))
}

// resultLines shows the last lines of what a tool has said.
func resultLines(result string, last int) (shown string) {
	lines := strings.Split(result, "\n")
	for _, line := range lines[max(len(lines)-last, 0):] {
		shown += faintLine("    " + gist(line))
	}
	return shown
}
