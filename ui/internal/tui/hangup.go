package tui

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// onHangUp calls quit once the terminal has closed. It is needed where no SIGHUP comes, as under nohup or su.
func onHangUp(quit func()) {
	// A poll on macOS is spent by the first key, and would then miss the hang-up. So there it looks each second.
	awaitHangUp(unix.Stdin, runtime.GOOS != "darwin", time.Second)
	quit()
}

// awaitHangUp returns once a terminal has closed, and reads nothing from it. Unless block is set, it looks again after each pause.
func awaitHangUp(terminal int, block bool, pause time.Duration) {
	timeout := 0
	if block {
		timeout = -1
	}
	for {
		polled := []unix.PollFd{{Fd: int32(terminal), Events: unix.POLLHUP}} // macOS reports only what is asked for.
		_, err := unix.Poll(polled, timeout)
		// macOS cannot poll /dev/tty, nor a terminal that has been revoked. Only the second has stopped being one.
		if polled[0].Revents&unix.POLLHUP != 0 || (polled[0].Revents&unix.POLLNVAL != 0 && !term.IsTerminal(terminal)) {
			return
		}
		if !errors.Is(err, unix.EINTR) {
			time.Sleep(pause)
		}
	}
}
