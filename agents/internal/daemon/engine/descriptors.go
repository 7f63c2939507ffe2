package engine

import (
	"fmt"
	"syscall"

	"github.com/baton/baton/agents/internal/wire"
)

// What the supervisor may have open at most: for its own files, clients and checkpoints
// under way; for each sandbox; and for each program.
const (
	baseDescriptors    = 100
	sandboxDescriptors = 4
	programDescriptors = 5
)

// checkDescriptors refuses a load that `ulimit -n` has no room for. Running out halfway
// would leave a pane with no terminal, or a turn with no record.
func checkDescriptors(sandboxes, programs int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	need := uint64(baseDescriptors + sandboxes*sandboxDescriptors + programs*programDescriptors)
	if need <= limit.Cur {
		return nil
	}
	return wire.Refused.With(fmt.Sprintf(
		"the supervisor may open %d files, and needs %d for %s: run `baton server restart` in a shell where `ulimit -Hn` is higher",
		limit.Cur, need, count(programs, "program")))
}

// checkRoomForProgramLocked refuses one more program.
func (e *Engine) checkRoomForProgramLocked() error {
	programs := 1
	for _, b := range e.boxes {
		programs += len(b.programs)
	}
	return checkDescriptors(len(e.boxes), programs)
}
