package control

import "github.com/baton/baton/agents/internal/wire"

// The classes of failure, for [errors.Is]. An error's own text names the cause
// and the fix.
var (
	// ErrInvalid is a request that could never work, such as a malformed name.
	ErrInvalid error = wire.Invalid
	// ErrNotFound is an unknown sandbox, agent, pane or path.
	ErrNotFound error = wire.NotFound
	// ErrRefused is a request that the present state or the caller's role forbids.
	ErrRefused error = wire.Refused
	// ErrTimeout is a wait or a command that ran out of time.
	ErrTimeout error = wire.Timeout
	// ErrNoServer means that the supervisor is not running, or died mid-request.
	ErrNoServer error = wire.NoServer
	// ErrServerStopped means that the supervisor was told to stop.
	ErrServerStopped error = wire.Stopped
)
