package profile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

const (
	// pastedBreak stands for a pasted line break, which must not submit the prompt.
	pastedBreak = "⏎"
	// maxTypedPrompt is where the line editor stops taking keys, though not pastes.
	maxTypedPrompt = 4096
)

// A console is the pane of an agent that has no interface of its own: a line for the prompt, and below that what comes of it.
type console struct {
	// The editor is also a way to write that keeps a half-typed line whole, and suits a raw terminal.
	*term.Terminal
	keys *promptKeys
}

func newConsole(in io.Reader) console {
	keys := &promptKeys{Writer: os.Stdout, in: bufio.NewReader(in)}
	return console{term.NewTerminal(keys, "> "), keys}
}

// converse answers prompts until Ctrl-D, or until the keys fail. forget begins a new conversation.
func (c console) converse(answer func(prompt string) error, forget func() error) error {
	for {
		prompt, err := c.readPrompt()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case prompt == "":
			continue
		case prompt == "/new":
			if err = forget(); err == nil {
				fmt.Fprint(c, aside("This is a new conversation."))
			}
		default:
			err = answer(prompt)
		}
		if err != nil {
			fmt.Fprintf(c, "\r\x1b[K\x1b[31m✗ %s\x1b[m\n", spellControls(err.Error())) // Over the ^C.
		}
		fmt.Fprintln(c)
	}
}

// consoleKeys is the end of a console's first line.
const consoleKeys = "Ctrl-C cancels, /new forgets the conversation, Ctrl-D exits."

// errInterrupted is how a prompt ends that the user has cancelled.
var errInterrupted = errors.New("interrupted")

// endOf returns the signal that ends a prompt.
func endOf(answer string, spent *control.Usage, err error) control.Signal {
	end := control.Signal{Kind: control.SignalEnd, Answer: answer, Usage: spent}
	if errors.Is(err, errInterrupted) {
		end.Outcome = control.OutcomeInterrupted
	} else if err != nil {
		end.Outcome, end.Text = control.OutcomeFailed, spellControls(err.Error())
	}
	return end
}

// ownClient is for an agent that runs in baton's own binary.
func ownClient() (*control.Client, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	return control.NewClient(control.Options{Paths: paths, Executable: executable}), err
}

func (c console) readPrompt() (string, error) {
	editor, keys := c.Terminal, c.keys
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

// promptKeys is the terminal as the line editor sees it: Ctrl-C clears the line,
// and a paste is only text.
type promptKeys struct {
	io.Writer
	in *bufio.Reader
	// pasted means that the present line has had a paste.
	pasting, pasted bool
	pending         []byte
}

func (k *promptKeys) Read(to []byte) (int, error) {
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

func (k *promptKeys) translate(key byte) []byte {
	const ctrlC, toEnd, eraseBack, escape = 3, 5, 21, 27
	switch {
	case key == escape:
		next, _ := k.in.Peek(min(k.in.Buffered(), len("[200~")))
		if k.pasting {
			next, _ = k.in.Peek(len("[201~")) // A paste's end is sure to come.
		}
		if marks := string(next) == "[200~" || string(next) == "[201~"; marks || (!k.pasting && bytes.HasPrefix(next, []byte("["))) {
			k.pasting, k.pasted = string(next) == "[200~", k.pasted || marks
			return []byte{key}
		}
		return nil // The editor would take Esc for the start of a key, and swallow what follows.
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

func aside(text string) string { return "\x1b[2m" + spellControls(text) + "\x1b[m\n" }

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
		shown += aside("    " + gist(line))
	}
	return shown
}
