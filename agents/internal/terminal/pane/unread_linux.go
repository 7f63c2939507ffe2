package pane

import "golang.org/x/sys/unix"

// hasUnreadInput reports whether input is waiting in the terminal for its program.
func (t *terminal) hasUnreadInput() (unread bool) {
	t.master.control(func(master uintptr) {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, master, unix.TIOCGPTPEER, unix.O_RDONLY|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK)
		if errno != 0 {
			return
		}
		defer unix.Close(int(peer))
		// Unlike FIONREAD, poll also sees what the kernel has yet to pass on to that end.
		polled := []unix.PollFd{{Fd: int32(peer), Events: unix.POLLIN}}
		_, _ = unix.Poll(polled, 0)
		unread = polled[0].Revents&unix.POLLIN != 0
	})
	return unread
}
