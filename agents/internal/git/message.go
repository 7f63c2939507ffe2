package git

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// width is that of a subject and of a body's lines, as git's tools expect.
	width = 72
	// maxBodyLines keeps a pasted log or specification out of the message.
	maxBodyLines = 20
)

// The patterns are compiled when needed, since hooks start this binary all the time.
var (
	reviewBatch = pattern(`^Address \d+ review comments?\.`)
	// sentBack is baton's own prompt about a draft's conflict or failed check.
	sentBack = pattern(`^Your changes have not landed\b`)
	// goAhead is a prompt that only lets an agent go on, or a command of its CLI's.
	goAhead    = pattern(`(?i)^(/\S+|((y|yes|ok|okay|sure|please|continue|proceed|go on|go ahead|do it|thanks|try again)[\s,.!]*)+)$`)
	politeness = pattern(`(?i)^((please|now|ok|okay|also|next|(can|could|would) you|i (want|need) you to|let's)[,\s]+)+`)
	// sentenceEnd needs a capital after it, so that "e.g. this" stays whole.
	sentenceEnd = pattern(`[.!?]\s+\p{Lu}|[。\n]`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// Propose words a commit's message. The subject is the start of the first prompt that sets a task. Review
// comments only correct that work, so they are the subject only if there is no such prompt.
func Propose(asked []string, changes []checkpoint.Change) string {
	var prompts []string
	reviewed := false
	for _, prompt := range asked {
		switch prompt = strings.TrimSpace(printable(prompt)); {
		case reviewBatch().MatchString(prompt):
			reviewed = true
		case sentBack().MatchString(prompt):
		case prompt != "" && !goAhead().MatchString(prompt) && !slices.Contains(prompts, prompt):
			prompts = append(prompts, prompt)
		}
	}
	var subject string
	var body []string
	switch {
	case len(prompts) > 0:
		var rest string
		if subject, rest = headline(prompts[0]); rest != "" {
			body = append(body, wrap(rest))
		}
		var others []string
		for _, prompt := range prompts[1:] {
			line, _ := headline(prompt)
			others = append(others, "- "+line)
		}
		if len(others) > 0 {
			body = append(body, strings.Join(others, "\n"))
		}
	case len(changes) == 0:
	case reviewed:
		subject = withFiles("Address review comments on", changes)
	default:
		subject = withFiles(verb(changes), changes)
	}
	return strings.Join(append([]string{subject}, body...), "\n\n")
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\uFEFF' || (unicode.IsControl(r) && r != '\n' && r != '\t') {
			return -1
		}
		return r
	}, text)
}

// headline makes a subject of a prompt's first sentence. rest is what follows that, or the whole prompt if the subject had to be cut.
func headline(prompt string) (subject, rest string) {
	subject = politeness().ReplaceAllString(strings.TrimLeft(prompt, "#*- \n"), "")
	if end := sentenceEnd().FindStringIndex(subject); end != nil {
		subject, rest = subject[:end[0]], strings.TrimSpace(strings.TrimLeft(subject[end[0]:], ".!?。"))
	}
	subject = strings.TrimRight(strings.Join(strings.Fields(subject), " "), ".!?:")
	first, _, _ := strings.Cut(subject, " ")
	if first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == "" { // A name in code keeps its case.
		subject = strings.ToUpper(subject[:1]) + subject[1:]
	}
	if runes := []rune(subject); len(runes) > width {
		cut := string(runes[:width-1])
		if space := strings.LastIndexByte(cut, ' '); space > width/2 {
			cut = cut[:space]
		}
		return strings.TrimRight(cut, ",;") + "…", prompt
	}
	if subject == "" {
		return "Update files", prompt
	}
	return subject, rest
}

// wrap breaks long lines between words.
func wrap(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\n")
		for utf8.RuneCountInString(line) > width && len(lines) <= maxBodyLines {
			space := strings.LastIndexByte(string([]rune(line)[:width+1]), ' ')
			if space <= 0 {
				break
			}
			lines, line = append(lines, line[:space]), line[space+1:]
		}
		if runes := []rune(line); len(runes) > 4*width {
			line = string(runes[:4*width]) + "…"
		}
		if lines = append(lines, line); len(lines) > maxBodyLines {
			return strings.Join(lines[:maxBodyLines], "\n") + "\n…"
		}
	}
	return strings.Join(lines, "\n")
}

func verb(changes []checkpoint.Change) string {
	all := func(kind workspace.ChangeKind) bool {
		return !slices.ContainsFunc(changes, func(c checkpoint.Change) bool { return c.Kind != kind })
	}
	switch {
	case all(workspace.Added):
		return "Add"
	case all(workspace.Deleted):
		return "Remove"
	}
	return "Update"
}

// withFiles ends a subject with the files' names if they fit, and otherwise with their number.
func withFiles(start string, changes []checkpoint.Change) string {
	var names []string
	for _, change := range changes {
		names = append(names, path.Base(change.Path))
	}
	named := start + " " + strings.Join(strings.Fields(printable(strings.Join(names, ", "))), " ")
	if len(names) == 1 || (len(names) <= 3 && utf8.RuneCountInString(named) <= width) {
		return strings.TrimSpace(named)
	}
	return fmt.Sprintf("%s %d files", start, len(names))
}

// Some names the first few paths.
func Some(paths []string) string {
	const most = 5
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
