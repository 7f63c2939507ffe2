package pane

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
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

// sendMeanwhile sends in the background. A failure hangs up, so that the program does not wait for ever.
func sendMeanwhile(t *testing.T, p *Pane, send func(context.Context, control.SendOptions) error, inputs ...control.SendOptions) (wait func()) {
	var sending sync.WaitGroup
	sending.Go(func() {
		for _, input := range inputs {
			if err := send(t.Context(), input); err != nil {
				t.Errorf("sending %+v: %v", input, err)
				p.Close()
				return
			}
		}
	})
	return sending.Wait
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
			defer sendMeanwhile(t, p, p.Send, sends...)()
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

// getsInput reports whether a program has something to read within a time. A signal does not cut that short.
func getsInput(t *testing.T, program *os.File, within time.Duration) bool {
	for {
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(program.Fd()), Events: unix.POLLIN}}, int(within.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			check(t, err)
			return ready > 0
		}
	}
}

func TestEnterWaitsUntilAPromptShows(t *testing.T) {
	for _, shown := range []string{"a note", "[Pasted text #1]"} {
		t.Run(shown, func(t *testing.T) {
			t.Parallel()
			p, program := rawProgram(t)
			defer sendMeanwhile(t, p, p.SendPrompt, control.SendOptions{Text: []byte("a note"), Enter: true})()
			got := make([]byte, 16)
			_, err := program.Read(got)
			check(t, err)
			_, _ = program.WriteString("the last turn is done. ")
			if getsInput(t, program, 2*enterPause) {
				t.Fatal("Enter came before the text had been drawn")
			}
			_, _ = program.WriteString(shown)
			if n, err := program.Read(got); string(got[:n]) != "\r" {
				t.Fatalf("the program read %q, %v; want Enter", got[:n], err)
			}
			// Enter would also have come after showPatience, had the text gone unseen.
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.sightingsLocked("note") == 0 {
				t.Errorf("%q does not count as the prompt", shown)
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
