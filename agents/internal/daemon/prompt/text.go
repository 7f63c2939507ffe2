// Package prompt decides what text can be a queued prompt, and when an agent can be given one. It does no I/O.
package prompt

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// Clean returns text as it will be pasted into an agent's pane, or says why it cannot be.
func Clean(text string) (string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return "", wire.Invalid.With("the prompt is empty: say what the agent should do")
	case len(text) > control.MaxPrompt:
		return "", wire.Invalid.Withf("the prompt has %d bytes, and the limit is %d KiB: put the text in a file, and name that in the prompt",
			len(text), control.MaxPrompt>>10)
	}
	return text, nil
}

// Confirms reports whether the text that an agent says it was given is that of a prompt.
// CLIs change blanks and line breaks, and may put markup around a paste.
func Confirms(heard, text string) bool {
	return strings.Contains(withoutBlanks(heard), withoutBlanks(text))
}

func withoutBlanks(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsSpace), "")
}

// maxKept bounds what an agent reports. It leaves room for markup around the largest prompt.
const maxKept = 4 * control.MaxPrompt

// Bound returns as much of an agent's prompt or answer as is kept.
func Bound(text string) string {
	if len(text) <= maxKept {
		return text
	}
	end := maxKept
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
