package engine

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/baton/baton/agents/internal/wire"
)

// The limits stop a script that has run away, long before the machine would.
const (
	maxSandboxes = 1000
	maxAgents    = 200
	maxPanes     = 250
	maxWaiters   = 500
)

// checkRoom refuses one more of something. fix says how to make room.
func checkRoom(has, limit int, what, fix string) error {
	if has < limit {
		return nil
	}
	return wire.Refused.With(fmt.Sprintf("there are %d %s already, which is the limit: %s", has, what, fix))
}

// shortage returns why no turn may begin, if its checkpoint failed because the machine has
// run out of something. Otherwise it returns nil.
func shortage(failure error) error {
	for cause, fix := range map[syscall.Errno]string{
		syscall.ENOSPC: "the disk is full: free some space",
		syscall.EDQUOT: "your disk quota is used up: free some space",
		syscall.EMFILE: "the supervisor has too many files open: close some panes",
		syscall.ENFILE: "the machine has too many files open: end some programs",
		syscall.ENOMEM: "the machine is out of memory: end some programs",
	} {
		if errors.Is(failure, cause) {
			return wire.Refused.With("no turn begins that baton cannot record, and " + fix + ", and try again")
		}
	}
	return nil
}
