package pane

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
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
