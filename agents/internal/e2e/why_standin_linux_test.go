package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Run as "stand-in", the test binary does what sh and coreutils cannot:
//
//	stand-in flock|posix|ofd FILE [CMD...]   locks FILE, and runs CMD meanwhile
//	stand-in poll [ADDRESS]                  polls its terminal, and a connection
//	stand-in serve                           listens on a port
func init() {
	if filepath.Base(os.Args[0]) != "stand-in" {
		return
	}
	if err := standIn(os.Args[1], os.Args[2:]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	os.Exit(0)
}

func standIn(role string, args []string) error {
	switch role {
	case "serve":
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			fmt.Println("listening on", listener.Addr())
			_, err = listener.Accept()
		}
		return err
	case "poll":
		for _, address := range args {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
		}
		return uninterrupted(func() error {
			_, err := unix.Poll([]unix.PollFd{{Events: unix.POLLIN}}, -1)
			return err
		})
	}
	var err error
	fd := 9 // Opening it anew would lock another description.
	if args[0] != "/dev/fd/9" {
		if fd, err = unix.Open(args[0], unix.O_RDWR|unix.O_CREAT|unix.O_CLOEXEC, 0o600); err != nil {
			return err
		}
	}
	err = uninterrupted(func() error {
		if command, ranged := map[string]int{"posix": unix.F_SETLKW, "ofd": unix.F_OFD_SETLKW}[role]; ranged {
			return unix.FcntlFlock(uintptr(fd), command, &unix.Flock_t{Type: unix.F_WRLCK})
		}
		return unix.Flock(fd, unix.LOCK_EX)
	})
	if err != nil || len(args) == 1 {
		return err
	}
	return exec.Command(args[1], args[2:]...).Run()
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); err != syscall.EINTR { //nolint:errorlint // System calls return a bare errno.
			return err
		}
	}
}

// tools returns a folder at the head of the user's PATH.
func (u *user) tools() string {
	dir := filepath.Join(u.temp, "..", "tools")
	if os.Mkdir(dir, 0o755) == nil {
		i := slices.IndexFunc(u.env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
		u.env[i] = "PATH=" + dir + ":" + strings.TrimPrefix(u.env[i], "PATH=")
	}
	return dir
}

func (u *user) install(name, script string) {
	u.Helper()
	u.must(os.WriteFile(filepath.Join(u.tools(), name), []byte(script), 0o755))
}

func withStandIns(t testing.TB, agents ...string) *user {
	t.Helper()
	u := withSandbox(t, agents...)
	self, err := os.Executable()
	u.must(err)
	u.must(os.Symlink(self, filepath.Join(u.tools(), "stand-in")))
	return u
}
