package tty

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/muesli/cancelreader"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// listenToPTY returns both ends of a raw terminal that blocks, as a shell hands it over, and a listener on it.
func listenToPTY(t *testing.T) (keys, terminal *os.File, l cancelreader.CancelReader) {
	keys, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { keys.Close(); terminal.Close() })
	if _, err := term.MakeRaw(int(terminal.Fd())); err != nil {
		t.Fatal(err)
	}
	if l, err = newListener(terminal); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return keys, terminal, l
}

func TestTheListenerReadsKeysAndLeavesTheShellsFileBlocking(t *testing.T) {
	keys, terminal, l := listenToPTY(t)
	shared := terminal.Fd()
	if _, err := keys.WriteString("q"); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 1)
	if _, err := io.ReadFull(l, got); err != nil || string(got) != "q" {
		t.Errorf("it read %q, %v", got, err)
	}
	if flags, err := unix.FcntlInt(shared, unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Errorf("the shell's file has the flags %#o, %v", flags, err)
	}
}

func TestTheListenerCanBeCancelledWhileAnotherProgramTakesKeys(t *testing.T) {
	keys, terminal, l := listenToPTY(t)
	taken, ended := make(chan struct{}), make(chan error, 2)
	take := func(from io.Reader) {
		for {
			if _, err := from.Read(make([]byte, 1)); err != nil {
				ended <- err
				return
			}
			taken <- struct{}{}
		}
	}
	go take(terminal)
	go take(l)
	for range 500 {
		if _, err := keys.WriteString("k"); err != nil {
			t.Fatal(err)
		}
		<-taken
	}
	go l.Cancel()
	select {
	case err := <-ended:
		if !errors.Is(err, cancelreader.ErrCanceled) {
			t.Errorf("the read ended with %v", err)
		}
	case <-time.After(10 * time.Second):
		t.Error("the listener is stuck in a read")
	}
}
