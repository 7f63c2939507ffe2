package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptrace"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

const statusTimeout = 10 * time.Second

// ServerStatus describes the supervisor, and never starts one. If none runs, Running is false
// and the error nil. It fails if the supervisor is stopped or hangs.
func (c *Client) ServerStatus(ctx context.Context) (ServerStatus, error) {
	return c.rpc.status(ctx, statusTimeout)
}

// A hangError is a supervisor that is there, and does not answer.
type hangError struct {
	// pid is zero if the kernel does not say.
	pid int
	// waited is zero for one that is known to be stopped.
	waited time.Duration
}

func (e hangError) Error() string {
	silence := fmt.Sprintf("the supervisor has not answered for %v", e.waited)
	if e.waited == 0 {
		silence = "the supervisor is stopped, and has not answered"
	}
	if e.pid == 0 {
		return silence + ": run `baton server restart`, which ends no agent"
	}
	return fmt.Sprintf("%s: run `baton server restart` or `kill -9 %d`; neither ends an agent", silence, e.pid)
}

// status asks the supervisor how it is. It returns a hangError for one that is stopped, or is silent for patience.
func (c *rpcClient) status(ctx context.Context, patience time.Duration) (ServerStatus, error) {
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var pid int
	var stopped bool
	asking = httptrace.WithClientTrace(asking, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		pid = peerPID(got.Conn)
		if stopped = proc.Stopped(pid); stopped {
			cancel()
		}
	}})
	status, err := ask[ServerStatus](asking, c, request{op: wire.OpStatus, direct: true}, wire.None{})
	switch {
	case stopped:
		return ServerStatus{}, hangError{pid: pid}
	case errors.Is(err, ErrNoServer):
		return ServerStatus{}, nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return ServerStatus{}, hangError{pid: pid, waited: patience}
	}
	return status, err
}

// StopServer ends every pane and command, and returns once the supervisor has
// gone. Sandboxes and agents are there again when it next starts.
func (c *Client) StopServer(ctx context.Context) error {
	// The keepers of a supervisor that crashed need a new one to end them.
	hasKeepers := len(keeper.Sockets(c.opts.Paths)) > 0 || len(keeper.Socketless(c.opts.Paths)) > 0
	c.server.signal(ctx, syscall.SIGCONT)
	err := tell(ctx, c.rpc, request{op: wire.OpShutdown, direct: !hasKeepers}, wire.None{})
	if errors.Is(err, errNotRunning) {
		return nil
	}
	return err
}

// RestartServer replaces the supervisor with Options.Executable, or starts that. Programs
// run on, panes keep their screens, and turns their holders and their order. A supervisor that
// is stopped is continued first. One that hangs is killed, which loses only the panes' scrollback.
func (c *Client) RestartServer(ctx context.Context) error {
	if c.opts.Executable == "" {
		return wire.Invalid.With("restarting the supervisor needs Options.Executable")
	}
	if wire.UnderKeeper(c.opts.Paths) {
		return wire.Refused.With("a supervisor started from a pane or turn would be part of that program: run this in another terminal")
	}
	// With the lock, no open workbench can start its own, older binary in between.
	return c.server.withStartLock(ctx, func(ctx context.Context) error {
		c.server.signal(ctx, syscall.SIGCONT)
		response, err := c.rpc.send(ctx, request{op: wire.OpRestart, direct: true, patience: statusTimeout}, nil)
		switch {
		case err == nil:
			_, _ = io.Copy(io.Discard, response.Body) // It breaks off as the process exits.
			response.Body.Close()
		case errors.Is(err, ErrTimeout) && c.server.signal(ctx, syscall.SIGKILL):
		case !errors.Is(err, ErrNoServer):
			return err
		}
		if err := c.server.spawn(); err != nil {
			return err
		}
		_, _ = c.ServerStatus(ctx) // That offers the new supervisor this environment, for its engines and clusters.
		return nil
	})
}
