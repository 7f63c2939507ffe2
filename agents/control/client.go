// Package control is the client of baton's supervisor. The command line and the
// workbench use nothing else, so a program can do whatever they can.
package control

import (
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// Options configures a [Client].
type Options struct {
	// Paths say which supervisor it is, as [config.FindPaths] returns them.
	Paths config.Paths
	// Executable is a baton binary. With one, the client starts the supervisor
	// when it needs it, and can [Client.Run] commands.
	Executable string
	// NoStart keeps the client from starting a supervisor, even with an Executable.
	NoStart bool
	// Dir is the folder whose external sandboxes the client sees: those that a Go
	// program has made there with the local provider. Those with an [Owner] are seen from anywhere.
	Dir string
}

// A Client makes requests of one user's supervisor. It is safe for concurrent use.
//
// Each request names this process's ssh agent, from SSH_AUTH_SOCK. Programs in panes use that of the newest client.
type Client struct {
	// Each of these groups the requests on one subject.
	History History
	Drafts  Drafts
	Prompts Prompts
	Git     Git
	Layouts Layouts
	Review  Review
	Tasks   Tasks

	opts   Options
	server serverProcess
	rpc    *rpcClient
}

// NewClient returns a client. It connects on first use.
func NewClient(opts Options) *Client {
	server := serverProcess{opts}
	rpc := newRPCClient(server)
	return &Client{
		History: History{rpc}, Drafts: Drafts{rpc}, Prompts: Prompts{rpc}, Git: Git{rpc},
		Layouts: Layouts{rpc}, Review: Review{rpc}, Tasks: Tasks{rpc},
		opts: opts, server: server, rpc: rpc,
	}
}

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
	// ErrConflict means that a draft has not landed, because its changes conflict with the workspace's.
	ErrConflict error = wire.Conflict
	// ErrCheckFailed means that a draft has not landed, because its check failed.
	ErrCheckFailed error = wire.CheckFailed
)
