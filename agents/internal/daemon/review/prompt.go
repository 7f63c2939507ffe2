package review

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
)

const (
	// maxBody is the room in a prompt for comments or a patch. The rest is for the note and a turn's prompts.
	maxBody = control.MaxPrompt * 3 / 4
	// maxText bounds a comment, a note, and what is repeated of a turn's prompts.
	maxText = 8 << 10
	// maxLeftOut is how many of the files that did not fit a prompt names.
	maxLeftOut = 50
)

// Clean returns a comment or a note as it is stored. what names it in an error.
func Clean(what, text string) (string, error) {
	text = strings.TrimSpace(harmless(strings.TrimPrefix(text, "\uFEFF")))
	if len(text) > maxText {
		return "", wire.Invalid.Withf("the %s has %d bytes, and the limit is %d KiB: shorten it", what, len(text), maxText>>10)
	}
	return text, nil
}

// CheckFit refuses comments that one prompt could not hold, so that those which are stored can always be sent.
func CheckFit(comments []control.Comment) error {
	const remark = 100 // Room for a remark on each comment whose lines move before it is sent.
	if len(Comments(comments, ""))+remark*len(comments) > maxBody {
		return wire.Refused.Withf("the comments would take more than the %d KiB that one prompt has for them: send or drop some first",
			maxBody>>10)
	}
	return nil
}

// Comments words the prompt for some comments.
func Comments(comments []control.Comment, note string) string {
	// It must not begin with the note, in which a leading / or ! would be a command to an agent CLI.
	parts := []string{"Address " + phrase.Count(len(comments), "review comment") + "."}
	if note != "" {
		parts = append(parts, note)
	}
	for i, c := range comments {
		parts = append(parts, fmt.Sprintf("%d. %s:%v%s\n%s%s", i+1, pathIn(c.Path), c.Lines, remarks(c), quoted(c.Quote), c.Text))
	}
	return strings.Join(parts, "\n\n")
}

func pathIn(path string) string {
	if quoted := strconv.Quote(path); len(quoted) != len(path)+2 {
		return quoted
	}
	return path
}

func remarks(c control.Comment) string {
	var said []string
	if c.Removed {
		said = append(said, "removed lines, by their old numbers")
	}
	if len(c.Quote) == 0 {
		said = append(said, "not quoted, since it may be secret")
	}
	switch c.Now.State {
	case control.LinesMoved:
		said = append(said, fmt.Sprint("has since moved to line ", c.Now.Line))
	case control.LinesChanged:
		said = append(said, fmt.Sprint("has since been changed or removed; look near line ", c.Now.Line))
	case control.LinesFileGone:
		said = append(said, "the file is no longer there")
	}
	if len(said) == 0 {
		return ""
	}
	return " (" + strings.Join(said, "; ") + ")"
}

// quoted returns quoted lines as a Markdown block. It keeps their signs only if a line was
// removed, since they would otherwise pass for code.
func quoted(quote []string) string {
	if len(quote) == 0 {
		return ""
	}
	if slices.ContainsFunc(quote, func(line string) bool { return line[0] == '-' }) {
		return fenced("diff", strings.Join(quote, "\n")) + "\n"
	}
	code := make([]string, len(quote))
	for i, line := range quote {
		code[i] = line[1:]
	}
	return fenced("", strings.Join(code, "\n")) + "\n"
}

// fenced makes a Markdown block whose fence is longer than any run of backticks in text.
func fenced(language, text string) string {
	fence := "```"
	for _, run := range regexp.MustCompile("`{3,}").FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	return fence + language + "\n" + harmless(text) + "\n" + fence
}

// A Patch is as many of a patch's files as a prompt has room for.
type Patch struct {
	Text    string
	LeftOut []string
}

// ReadPatch keeps as much of a patch as a prompt has room for. It keeps each file whole or leaves
// it out, so that a lock file does not crowd out the code after it.
func ReadPatch(from io.Reader) (Patch, error) {
	patch := Patch{LeftOut: []string{}}
	var file strings.Builder
	name := "the notes on what a patch cannot hold"
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadString('\n')
		if names, begins := strings.CutPrefix(line, "diff --git "); begins || line == "" {
			if len(patch.Text)+file.Len() <= maxBody {
				patch.Text += file.String()
			} else {
				patch.LeftOut = append(patch.LeftOut, name)
			}
			// There are no renames, so the second half is the name.
			name = strings.Replace(strings.TrimSpace(names[len(names)/2:]), "b/", "", 1)
			file.Reset()
		}
		if line == "" {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return patch, err
		}
		if file.Len() <= maxBody {
			file.WriteString(harmless(line))
		}
	}
}

// Request words the prompt that asks for a review of what, such as "turn 3 by coder". task is what that was asked to do.
func Request(what, task, note string, patch Patch) string {
	parts := []string{"Review " + what + ". Report bugs, risks and what is missing, each with its path and line. Change no files."}
	if note != "" {
		parts = append(parts, note)
	}
	if len(task) > maxText {
		task = strings.ToValidUTF8(task[:maxText], "") + "… (the rest is left out)"
	}
	if task != "" {
		parts = append(parts, "Its task was:\n"+fenced("", task))
	}
	if patch.Text != "" {
		parts = append(parts, "Its changes:\n"+fenced("diff", strings.TrimSuffix(patch.Text, "\n")))
	}
	if names := patch.LeftOut; len(names) > 0 {
		list := strings.Join(names[:min(len(names), maxLeftOut)], ", ")
		if len(names) > maxLeftOut {
			list += fmt.Sprintf(" and %d more", len(names)-maxLeftOut)
		}
		parts = append(parts, fmt.Sprintf("The patch is limited to %d KiB, so it leaves out: %s. Read those files yourself.", maxBody>>10, list))
	}
	return strings.Join(parts, "\n\n")
}

// harmless spells out the control characters but for tabs and line breaks, since a prompt is typed into a terminal.
func harmless(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
