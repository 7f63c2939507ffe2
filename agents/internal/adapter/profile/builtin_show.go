package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents"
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

// builtinProblem puts the library's advice in the words of config.toml.
func builtinProblem(err error) string {
	return spellControls(strings.NewReplacer(
		"BaseURL", "the profile's url", "the APIKey", "the key", "APIKey", "the key that key_env names",
		", or raise MaxAttempts and Timeout", "", "raise Timeout, or ", "", "raise MaxSteps, or invoke it", "prompt it",
	).Replace(err.Error()))
}

func showBuiltinText(text string) {
	if text = strings.TrimSpace(text); text != "" {
		fmt.Println(spellControls(text))
	}
}

func showBuiltinAside(text string) { fmt.Printf("\x1b[2m%s\x1b[m\n", spellControls(text)) }

func builtinGist(text string) string {
	const width = 100
	return ansi.Truncate(spellControls(strings.Join(strings.Fields(text), " ")), width, "…")
}

func showBuiltinCalls(reply agents.Message) {
	showBuiltinText(reply.Text)
	for _, call := range reply.ToolCalls {
		var args struct{ Command, Path string }
		_ = json.Unmarshal(call.Arguments, &args) // The tool reports bad arguments.
		fmt.Printf("  \x1b[1m%-10s\x1b[m  %s\n", builtinGist(call.Name), builtinGist(cmp.Or(args.Command, args.Path)))
	}
}

// showBuiltinResults shows how the latest calls ended, if they failed or ran a command.
func showBuiltinResults(messages []agents.Message) {
	first := len(messages)
	for first > 0 && messages[first-1].Role == agents.RoleTool {
		first--
	}
	for _, result := range messages[first:] {
		lines := strings.Split(result.Text, "\n")
		last := lines[len(lines)-1]
		if result.Failed {
			showBuiltinAside("    " + builtinGist(last))
		} else if strings.HasPrefix(last, "[exit code ") {
			for _, line := range lines[max(len(lines)-4, 0):] {
				showBuiltinAside("    " + builtinGist(line))
			}
		}
	}
}
