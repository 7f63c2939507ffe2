package tui

import (
	"runtime"
	"testing"
	"time"

	"github.com/creack/pty"
)

func TestAHangUpIsSeenAndAKeyIsNone(t *testing.T) {
	for _, block := range []bool{false, runtime.GOOS != "darwin"} {
		master, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer terminal.Close()
		if _, err := master.WriteString("unread\n"); err != nil {
			t.Fatal(err)
		}
		seen := make(chan struct{})
		go func(fd int) {
			awaitHangUp(fd, block, time.Millisecond)
			close(seen)
		}(int(terminal.Fd()))
		select {
		case <-seen:
			t.Fatalf("block %v: a key was taken for a hang-up", block)
		case <-time.After(50 * time.Millisecond):
		}
		master.Close()
		select {
		case <-seen:
		case <-time.After(time.Minute):
			t.Fatalf("block %v: the hang-up was missed", block)
		}
	}
}
