package profile

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
)

const (
	// pastedBreak stands for a pasted line break, which must not submit the prompt.
	pastedBreak = "⏎"
	// maxTypedPrompt is where the line editor stops taking keys, though not pastes.
	maxTypedPrompt = 4096
)

// converse answers prompts until Ctrl-D.
func (b *builtinAgent) converse(ctx context.Context) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // An interrupt between prompts must not end the agent.
	const keys = "Ctrl-C cancels, /new forgets the conversation, Ctrl-D exits."
	showBuiltinAside(fmt.Sprintf("%s, %s, on %s. %s", b.Agent, b.Mode, b.Profile.Model, keys))
	var err error
	if b.memory, err = recallBuiltin(b.Dir, b.Session); err != nil {
		showBuiltinAside("Starting afresh: " + err.Error())
	} else if len(b.memory.Messages) > 0 {
		showBuiltinAside("The earlier conversation goes on.")
	}
	// Without a supervisor, the first prompt says so.
	_, _ = b.client.Signal(ctx, control.Signal{Kind: control.SignalSession, Session: b.memory.Session})

	typed := &builtinKeys{Writer: os.Stdout, in: bufio.NewReader(os.Stdin)}
	editor := term.NewTerminal(typed, "> ")
	for {
		prompt, err := readBuiltinPrompt(editor, typed)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case prompt == "":
			continue
		case prompt == "/new":
			b.agent.Forget(ctx)
			b.memory.Messages = nil
			showBuiltinAside("This is a new conversation.")
		default:
			err = b.answer(ctx, prompt)
		}
		whole := builtinMemory{Session: b.memory.Session, Messages: slices.Concat(b.memory.Messages, b.agent.History(ctx))}
		if err = errors.Join(err, whole.save(b.Dir)); err != nil {
			fmt.Printf("\r\x1b[K\x1b[31m✗ %s\x1b[m\n", builtinProblem(err)) // Over the ^C.
		}
		fmt.Println()
	}
}

func readBuiltinPrompt(editor *term.Terminal, keys *builtinKeys) (string, error) {
	fd := int(os.Stdin.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }()
	editor.SetBracketedPasteMode(true)
	defer editor.SetBracketedPasteMode(false)
	defer followSize(editor, fd)()
	keys.pasted = false
	line, err := editor.ReadLine()
	if len([]rune(line)) == maxTypedPrompt && !keys.pasted {
		fmt.Print("That is too long to type, and was not sent: paste it instead.\r\n")
		return "", nil
	}
	return strings.TrimSpace(strings.ReplaceAll(line, pastedBreak, "\n")), err
}

// followSize keeps the editor as wide as its terminal.
func followSize(editor *term.Terminal, fd int) (stop func()) {
	fit := func() {
		if cols, rows, err := term.GetSize(fd); err == nil {
			_ = editor.SetSize(cols, rows)
		}
	}
	resized, stopped := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(resized, syscall.SIGWINCH)
	fit() // Only now, so that no change of size falls between the two.
	go func() {
		defer close(stopped)
		for range resized {
			fit()
			_, _ = editor.Write(nil) // A new supervisor has a blank screen, and asks for the line by a change of size.
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
		<-stopped
	}
}

// builtinKeys is the terminal as the line editor sees it: Ctrl-C clears the line,
// and a paste is only text.
type builtinKeys struct {
	io.Writer
	in *bufio.Reader
	// pasted means that the present line has had a paste.
	pasting, pasted bool
	pending         []byte
}

func (k *builtinKeys) Read(to []byte) (int, error) {
	for len(k.pending) == 0 || (k.in.Buffered() > 0 && len(k.pending) < len(to)) {
		key, err := k.in.ReadByte()
		if err != nil {
			return 0, err
		}
		k.pending = append(k.pending, k.translate(key)...)
	}
	n := copy(to, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

func (k *builtinKeys) translate(key byte) []byte {
	const ctrlC, toEnd, eraseBack, escape = 3, 5, 21, 27
	switch {
	case key == escape:
		next, _ := k.in.Peek(min(k.in.Buffered(), len("[200~")))
		if k.pasting {
			next, _ = k.in.Peek(len("[201~")) // A paste's end is sure to come.
		}
		if marks := string(next) == "[200~" || string(next) == "[201~"; marks || !k.pasting {
			k.pasting, k.pasted = string(next) == "[200~", k.pasted || marks
			return []byte{key}
		}
		return nil
	case !k.pasting && key == ctrlC:
		return []byte{toEnd, eraseBack}
	case !k.pasting || key >= ' ':
		return []byte{key}
	case key == '\r' || key == '\n':
		return []byte(pastedBreak)
	case key == '\t':
		return []byte("    ")
	}
	return nil
}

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

func asBuiltinAside(text string) string { return "\x1b[2m" + spellControls(text) + "\x1b[m\n" }

func showBuiltinAside(text string) { fmt.Print(asBuiltinAside(text)) }

func builtinGist(text string) string {
	const width = 100
	return ansi.Truncate(spellControls(strings.Join(strings.Fields(text), " ")), width, "…")
}

func showBuiltinCalls(reply agents.Message) {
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
