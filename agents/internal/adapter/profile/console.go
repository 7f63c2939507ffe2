package profile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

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
				fmt.Fprint(c, faintLine("This is a new conversation."))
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

// greeting is what a console begins with. backend is its model, or its program. The keys have a line of their own, to fit a narrow pane.
func greeting(launch Launch, backend string) string {
	return fmt.Sprintf("%s, %s, on %s.\nCtrl-C cancels, and Ctrl-D exits.\n/new forgets the conversation.", launch.Agent, launch.Mode, backend)
}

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

// ownClient returns the supervisor's client for an agent that runs in baton's own binary.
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
