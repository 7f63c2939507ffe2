package tty

import (
	"errors"
	"io"
	"os"
	"testing"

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

func TestAReadDoesNotBlockOnceAnotherProgramHasTakenTheKey(t *testing.T) {
	keys, terminal, l := listenToPTY(t)
	if _, err := keys.WriteString("q"); err != nil {
		t.Fatal(err)
	}
	if _, err := terminal.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	own, _ := l.(listener).SyscallConn()
	err := own.Control(func(fd uintptr) {
		if flags, _ := unix.FcntlInt(fd, unix.F_GETFL, 0); flags&unix.O_NONBLOCK == 0 {
			t.Error("its file blocks")
		} else if n, errno := rawRead(fd, make([]byte, 1)); errno != unix.EAGAIN {
			t.Errorf("the read returned %d, %v", n, errno)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestACancelEndsTheListenersRead(t *testing.T) {
	_, _, l := listenToPTY(t)
	ended := make(chan error)
	go func() {
		_, err := l.Read(make([]byte, 1))
		ended <- err
	}()
	l.Cancel()
	if err := <-ended; !errors.Is(err, cancelreader.ErrCanceled) {
		t.Errorf("the read ended with %v", err)
	}
}
