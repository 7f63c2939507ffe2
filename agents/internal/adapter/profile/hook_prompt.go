package profile

import (
	"cmp"
	"html"
	"regexp"
	"strings"
)

// A wrapper is the markup of a prompt that a CLI makes up by itself.
type wrapper struct {
	// lead says what has happened, in words for the user. gist is the tag of the element that has the details, which may be the wrapper.
	lead, gist string
}

// wrappers are those of all the CLIs, by their tags. One with no lead only adds context, ahead of the prompt itself.
var wrappers = map[string]wrapper{
	// Claude Code
	"task-notification":     {"A background task reported", "summary"},
	"teammate-message":      {"A teammate sent a message", "teammate-message"},
	"cross-session-message": {"Another session sent a message", "cross-session-message"},
	"channel":               {"A channel sent a message", "channel"},
	"command-message":       {"A command was given", "command-name"},
	"command-name":          {"A command was given", "command-name"},
	"local-command-stdout":  {"A command printed", "local-command-stdout"},
	"bash-input":            {"A shell command was run", "bash-input"},
	"system-reminder":       {},
	"ide_opened_file":       {},
	"ide_selection":         {},
	// Codex
	"subagent_notification": {"A subagent reported", ""},
	"codex_delegation":      {"Another thread sent a message", "input"},
	"realtime_delegation":   {"A spoken request", "input"},
	"user_shell_command":    {"A shell command was run", "command"},
	// GitHub Copilot CLI
	"system_notification": {"A background task reported", "system_notification"},
	// Gemini CLI
	"hook_context": {},
}

// wentOn stands for a prompt that has no words of its own.
const wentOn = "The agent went on by itself"

// AsSignalled returns a prompt as a CLI's hook will report it. That is the same text, unless it looks like the CLI's own markup.
func AsSignalled(prompt string) string { return plainPrompt(prompt) }

// MadeUp reports whether a prompt, as it is or as it is signalled, is one that a CLI gives itself.
func MadeUp(prompt string) bool {
	prompt = plainPrompt(prompt)
	lead, _, _ := strings.Cut(prompt, ": ")
	for _, w := range wrappers {
		if w.lead != "" && w.lead == lead {
			return true
		}
	}
	return prompt == wentOn
}

// plainPrompt returns a prompt as the user gave it, or a short sentence for one that the CLI made up.
func plainPrompt(prompt string) string {
	for {
		text := strings.TrimSpace(prompt)
		tag := openingTag(text)
		w, known := wrappers[tag]
		_, rest, closed := strings.Cut(text, "</"+tag+">")
		switch {
		case !known || !closed:
			return withoutAdditions(prompt)
		case w.lead != "":
			return w.sentence(text)
		}
		prompt = cmp.Or(strings.TrimSpace(rest), wentOn)
	}
}

func openingTag(text string) string {
	if end := strings.IndexAny(text, "> \n"); strings.HasPrefix(text, "<") && end > 0 {
		return text[1:end]
	}
	return ""
}

func (w wrapper) sentence(markup string) string {
	const maxGist = 160
	found := regexp.MustCompile(`(?s)<` + w.gist + `(?:\s[^>]*)?>(.*?)</` + w.gist + `>`).FindStringSubmatch(markup)
	if found == nil || strings.TrimSpace(found[1]) == "" {
		return w.lead
	}
	gist := []rune(strings.Join(strings.Fields(html.UnescapeString(found[1])), " "))
	if len(gist) > maxGist {
		gist = append(gist[:maxGist], '…')
	}
	return w.lead + ": " + string(gist)
}

// withoutAdditions removes the files that Gemini CLI appends for each @path, and the tags that Claude Code puts around a paste.
func withoutAdditions(prompt string) string {
	if strings.HasSuffix(strings.TrimSpace(prompt), "\n--- End of content ---") {
		prompt, _, _ = strings.Cut(prompt, "\n--- Content from referenced files ---")
	}
	if strings.Contains(prompt, "<pasted_content id=") {
		tags := regexp.MustCompile(`<pasted_content id="[0-9a-f]{4}"[^>\n]*>\n?|\n?</pasted_content id="[0-9a-f]{4}">`)
		prompt = strings.TrimSpace(tags.ReplaceAllString(prompt, ""))
	}
	return prompt
}
