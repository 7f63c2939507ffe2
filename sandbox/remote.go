package sandbox

import (
	"context"
	"syscall"
)

// A Remote is a [Sandbox] whose commands are no children of the caller, such as
// those in a container. They go on if the caller dies.
type Remote interface {
	// Signal signals a command, whoever started it, and all that the command started.
	// It reads cmd's Tag and ReadOnly. SIGKILL and SIGSTOP have taken effect when it
	// returns. With no such command it succeeds.
	Signal(ctx context.Context, cmd Command, signal syscall.Signal) error

	// Watch calls report with an [ErrUnavailable] that gives the cause when the sandbox
	// can no longer be reached, and with nil when it can again. It returns once ctx
	// ends, and does not count as use.
	Watch(ctx context.Context, report func(error))
}
