package pane

import (
	"bufio"
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/agents/control"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rawProgram returns a pane, and the end of its terminal that a program would have.
func rawProgram(t *testing.T) (*Pane, *os.File) {
	master, program, err := pty.Open()
	check(t, err)
	defer master.Close()
	t.Cleanup(func() { program.Close() })
	_, err = term.MakeRaw(int(program.Fd()))
	check(t, err)
	fd, err := syscall.Dup(int(master.Fd()))
	check(t, err)
	check(t, syscall.SetNonblock(fd, true))
	p := New(control.Size{Cols: 80, Rows: 24}, 0)
	t.Cleanup(p.Close)
	check(t, p.Connect(Connection{Master: os.NewFile(uintptr(fd), "master"), Remember: func(string) {}}))
	return p, program
}

func TestEnterComesApartFromTheTextBeforeIt(t *testing.T) {
	text := []byte("note")
	for name, sends := range map[string][]control.SendOptions{
		"at once":  {{Text: text, Enter: true}},
		"pasted":   {{Text: text, Paste: true, Enter: true}},
		"in parts": {{Text: text}, {Enter: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, program := rawProgram(t)
			go func() {
				for _, input := range sends {
					_ = p.Send(t.Context(), input)
				}
			}()
			// The program is busy: it prints, and reads nothing for longer than the pause.
			for range 4 {
				_, _ = program.WriteString(".")
				time.Sleep(enterPause / 2)
			}
			for _, want := range []string{"note", "\r"} {
				got := make([]byte, 16)
				n, err := program.Read(got)
				if string(got[:n]) != want {
					t.Fatalf("the program read %q, %v; want %q", got[:n], err, want)
				}
			}
		})
	}
}

// unread returns all the input that is waiting for a program.
func unread(t *testing.T, p *Pane, program *os.File) string {
	const end = "\x00"
	check(t, p.Send(t.Context(), control.SendOptions{Text: []byte(end)}))
	text, err := bufio.NewReader(program).ReadString(end[0])
	check(t, err)
	return strings.TrimSuffix(text, end)
}

func TestEnterForAProgramThatDoesNotRead(t *testing.T) {
	note := control.SendOptions{Text: []byte("note"), Enter: true}
	for name, test := range map[string]struct {
		rule    enterRule
		isShell bool
		wantErr error
		want    string
	}{
		"an agent CLI is not given it":  {rule: enterRule{onlyIfRead: true}, wantErr: errUnread, want: "note"},
		"an editor gets it in the end":  {want: "note\r"},
		"a shell gets it with no pause": {rule: enterRule{onlyIfRead: true}, isShell: true, want: "note\r"},
	} {
		t.Run(name, func(t *testing.T) {
			p, program := rawProgram(t)
			if test.isShell {
				settings, err := unix.IoctlGetTermios(int(program.Fd()), unix.TCGETS)
				check(t, err)
				settings.Lflag |= unix.ISIG
				check(t, unix.IoctlSetTermios(int(program.Fd()), unix.TCSETS, settings))
			}
			err := p.send(t.Context(), note, test.rule)
			if got := unread(t, p, program); !errors.Is(err, test.wantErr) || got != test.want {
				t.Errorf("got %q, %v; want %q, %v", got, err, test.want, test.wantErr)
			}
		})
	}
}

func TestWhichPromptsArePasted(t *testing.T) {
	long := strings.Repeat("word ", 20)
	for text, pasted := range map[string]bool{
		"y": false, "/model\t": false, "y\r\n": false, long + "\r": false, "\x15" + long: false,
		long: true, "one\ntwo": true, "one\r\ntwo\r\n": true, "fix:\n\tindented": true,
	} {
		p, program := rawProgram(t)
		_, _ = p.term.Write([]byte("\x1b[?2004h"))
		check(t, p.SendPrompt(t.Context(), control.SendOptions{Text: []byte(text)}))
		if got := unread(t, p, program); strings.HasPrefix(got, "\x1b[200~") != pasted {
			t.Errorf("%q came as %q", text, got)
		}
	}
}

func TestEnterWaitsUntilAPromptShows(t *testing.T) {
	for _, shown := range []string{"a note", "[Pasted text #1]"} {
		t.Run(shown, func(t *testing.T) {
			t.Parallel()
			p, program := rawProgram(t)
			go func() { _ = p.SendPrompt(t.Context(), control.SendOptions{Text: []byte("a note"), Enter: true}) }()
			got := make([]byte, 16)
			_, err := program.Read(got)
			check(t, err)
			_, _ = program.WriteString("the last turn is done. ")
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(program.Fd()), Events: unix.POLLIN}}, int(2*enterPause.Milliseconds()))
			if ready > 0 {
				t.Fatal("Enter came before the text had been drawn")
			}
			_, _ = program.WriteString(shown)
			if n, err := program.Read(got); string(got[:n]) != "\r" {
				t.Fatalf("the program read %q, %v; want Enter", got[:n], err)
			}
		})
	}
}

func TestInputDuringARestartDoesNotCallTheProgramEnded(t *testing.T) {
	p, _ := rawProgram(t)
	p.Freeze()
	if err := p.Send(t.Context(), control.SendOptions{Text: []byte("x")}); !errors.Is(err, errRestarting) {
		t.Errorf("Send returned %v", err)
	}
}
