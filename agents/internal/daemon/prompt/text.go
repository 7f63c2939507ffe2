// Package prompt decides what text can be a queued prompt, and when an agent can be given one. It does no I/O.
package prompt

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/wire"
)

// quitWords end Claude Code or opencode when they are all of a prompt.
var quitWords = []string{"exit", "quit", ":q", ":q!", ":wq", ":wq!"}

// Clean returns text as an agent will be given it, or says why no agent would take it for a prompt.
func Clean(text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	text = spellUnseen(strings.TrimSpace(text))
	const fix = "put a word before it"
	switch {
	case text == "":
		return "", wire.Invalid.With("the prompt is empty: say what the agent should do")
	case len(text) > control.MaxPrompt:
		return "", wire.Invalid.Withf("the prompt is over the limit of %d KiB: put the text in a file, and name that in the prompt",
			control.MaxPrompt>>10)
	case text[0] == '/':
		return "", wire.Invalid.With("an agent would take a prompt that begins with / for one of its own commands: " + fix)
	case text[0] == '!':
		return "", wire.Invalid.With("an agent would run a prompt that begins with ! in a shell: " + fix)
	case slices.Contains(quitWords, text):
		return "", wire.Invalid.Withf("an agent would take %q alone for the order to quit: %s", text, fix)
	}
	return text, nil
}

// spellUnseen writes out controls, which would act as keys, and invisible characters, which Claude Code would remove.
// The joiners inside emoji and other scripts stay.
func spellUnseen(text string) string {
	var out strings.Builder
	var last rune
	for _, r := range text {
		joins := unicode.Is(unicode.Join_Control, r) && last > unicode.MaxASCII && unicode.IsGraphic(last)
		unseen := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point)
		if unseen && r != '\n' && r != '\t' && !joins {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
		last = r
	}
	return out.String()
}

// FromOutput returns what a command has printed as text for a prompt: without its colours, and with each line as it last stood.
func FromOutput(output []byte) string {
	var lines []string
	for line := range strings.Lines(ansi.Strip(strings.ToValidUTF8(string(output), "\uFFFD"))) {
		line = strings.TrimRight(line, "\r\n")
		lines = append(lines, spellUnseen(line[strings.LastIndexByte(line, '\r')+1:]))
	}
	return strings.Join(lines, "\n")
}

// AsPasted returns what to paste for a prompt. After a final backslash or @file, Enter would break the line or complete the name.
func AsPasted(text string) string { return text + " " }

// oldHookLimit is how many bytes of a prompt are signalled by a pane that still runs an earlier release's hooks.
const oldHookLimit = 4096

// Confirms reports whether what an agent says it was given is the text of a prompt: it has that text's words, in order.
// CLIs change blanks, put markup around a paste, compose accents, and rewrite what they take for the name of a file.
func Confirms(heard, text string) bool {
	// The notice of a background task can come just as a prompt is typed, and have the few words of that.
	if strings.TrimSpace(heard) == "" || (profile.MadeUp(heard) && !profile.MadeUp(text)) {
		return false
	}
	if cutShort := len(heard) > oldHookLimit-utf8.UTFMax && len(heard) <= oldHookLimit; cutShort {
		text = text[:min(len(text), oldHookLimit/2)] // The rest leaves room for what the CLI has added.
	}
	return hasWords(heard, text) || hasWords(heard, profile.AsSignalled(text))
}

func hasWords(heard, text string) bool {
	isAccent := func(r rune) bool { return unicode.Is(unicode.Mn, r) }
	isSign := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for field := range strings.FieldsSeq(text) {
		if strings.ContainsAny(field, "@/") || strings.ContainsFunc(field, isAccent) {
			continue
		}
		for word := range strings.FieldsFuncSeq(field, isSign) {
			var found bool
			if _, heard, found = strings.Cut(heard, word); !found {
				return false
			}
		}
	}
	return true
}
