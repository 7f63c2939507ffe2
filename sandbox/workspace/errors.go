package workspace

import "errors"

// The classes of failure. They are wrapped with the names involved.
var (
	// ErrNotRunning means that the workspace has not been started, or has stopped.
	ErrNotRunning = errors.New("workspace is not running")
	// ErrAttach means that an agent could not be attached.
	ErrAttach = errors.New("cannot attach")
	// ErrDetached means that the agent is not attached to a workspace.
	ErrDetached = errors.New("agent is detached")
	// ErrMutationDenied means that a read-only agent tried to change something.
	ErrMutationDenied = errors.New("mutation denied")
	// ErrTurnEnded means that a turn was used after its end.
	ErrTurnEnded = errors.New("turn has ended")
	// ErrConflict means that a flush left paths that both sides had changed.
	ErrConflict = errors.New("changed on both sides")
	// ErrDeadlock means that a request for the turn could never be granted.
	ErrDeadlock = errors.New("waiting for the turn would deadlock")
)
