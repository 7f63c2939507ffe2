package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

const (
	// relistenPatience is how long a keeper gets to make its socket anew.
	relistenPatience = time.Second
	redialEvery      = 10 * time.Millisecond
)

// ErrDead is proof of a keeper's death. No other error is: ending a keeper's processes
// over a lack of descriptors, say, would kill an agent at work.
var ErrDead = errors.New("its keeper is dead")

// Dial connects to a keeper's socket.
func Dial(socket string) (*Link, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	return &Link{conn: conn}, nil
}

// Reach connects to a keeper that ran as pid when it was last heard of. If its socket has
// been deleted, it has the keeper make that anew.
func Reach(socket string, pid int) (*Link, error) {
	for deadline := time.Now().Add(relistenPatience); ; time.Sleep(redialEvery) {
		link, err := Dial(socket)
		switch {
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED):
			return link, err
		case !Lives(socket, pid):
			return nil, ErrDead
		case time.Now().After(deadline):
			return nil, fmt.Errorf("the keeper with pid %d is alive, but its socket %s is gone", pid, socket)
		}
		AskToListen(pid)
	}
}

// AskToListen has a keeper make its socket anew, if that is missing. Keepers of the first release ignore it.
func AskToListen(pid int) { proc.Signal([]int{pid}, syscall.SIGUSR1, syscall.SIGCONT) }

// Lives reports whether pid is the keeper that belongs to socket. Its command line names
// the socket, so a reused pid cannot pass for it.
func Lives(socket string, pid int) bool {
	args := proc.Args(pid)
	return slices.Contains(args, wire.KeeperArg) && slices.Contains(args, socket)
}
