package pane

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

// flood writes until stop is closed, and returns once the pane has taken that for a flood.
func flood(t *testing.T, p *Pane, program *os.File, stop <-chan struct{}) (over <-chan error) {
	ended := make(chan error, 1)
	go func() {
		// Each of these takes far longer to show than to write, so the pane never has to wait.
		output := bytes.Repeat([]byte("x\x1b[200b"), 1000)
		for {
			_, err := program.Write(output)
			select {
			case <-stop:
			default:
				if err == nil {
					continue
				}
			}
			ended <- err
			return
		}
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); runtime.Gosched() {
		p.mu.Lock()
		unwatched := p.terminal.master.file == nil
		p.mu.Unlock()
		if unwatched {
			return ended
		}
	}
	t.Fatal("the runtime still watches the terminal")
	return nil
}

func TestAFloodTakesInputAndEnds(t *testing.T) {
	p, program := rawProgram(t)
	stop := make(chan struct{})
	over := flood(t, p, program, stop)
	check(t, p.Send(t.Context(), control.SendOptions{Text: []byte("key")}))
	typed := make([]byte, 3)
	if _, err := io.ReadFull(program, typed); err != nil || string(typed) != "key" {
		t.Errorf("the program read %q, %v", typed, err)
	}
	close(stop)
	check(t, <-over)
	for _, text := range []string{"the end", "and more"} {
		_, err := program.WriteString("\r\n" + text)
		check(t, err)
		_, err = p.WaitText(t.Context(), text, nil)
		check(t, err)
	}
}

func TestClosingAPaneInAFloodHangsUp(t *testing.T) {
	p, program := rawProgram(t)
	over := flood(t, p, program, nil)
	p.Close()
	if err := <-over; !errors.Is(err, syscall.EIO) {
		t.Errorf("the program's write ended with %v", err)
	}
}
