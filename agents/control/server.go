package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

const (
	startTimeout  = 30 * time.Second
	statusTimeout = 10 * time.Second
	// A process under a keeper gives somebody else this long to start the supervisor.
	keptRetries = 20
	keptRetry   = 100 * time.Millisecond
	lockRetry   = 2 * time.Millisecond
)

var errNotRunning = wire.NoServer.With("the supervisor is not running")

// ServerStatus describes the supervisor. It never starts one, and fails if one hangs.
func (c *Client) ServerStatus(ctx context.Context) (ServerStatus, error) {
	return c.status(ctx, statusTimeout)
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

func (c *Client) status(ctx context.Context, patience time.Duration) (ServerStatus, error) {
	pid := c.serverPID(ctx)
	if proc.Stopped(pid) {
		return ServerStatus{}, hangError{pid: pid}
	}
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := ask[ServerStatus](asking, c, request{op: wire.OpStatus, direct: true}, wire.None{})
	switch {
	case errors.Is(err, ErrNoServer):
		return ServerStatus{}, nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return ServerStatus{}, hangError{pid: pid, waited: patience}
	}
	return status, err
}

// serverPID asks the kernel who listens, since the supervisor may be unable to say. Zero is nobody.
func (c *Client) serverPID(ctx context.Context) int {
	conn, err := c.dial(ctx)
	if err != nil {
		return 0
	}
	defer conn.Close()
	socket, _ := conn.(*net.UnixConn)
	peer, _ := proc.PeerOf(socket)
	return peer.PID
}

// signalServer signals the supervisor, unless that is part of another program.
func (c *Client) signalServer(ctx context.Context, signal syscall.Signal) (sent bool) {
	pid := c.serverPID(ctx)
	if !slices.Contains(proc.Args(pid), wire.ServerArg) {
		return false
	}
	proc.Signal([]int{pid}, signal)
	return true
}

// StopServer ends every pane and command, and returns once the supervisor has
// gone. Sandboxes and agents are there again when it next starts.
func (c *Client) StopServer(ctx context.Context) error {
	// The keepers of a supervisor that crashed need a new one to end them.
	hasKeepers := len(keeper.Sockets(c.opts.Paths)) > 0 || len(keeper.Socketless(c.opts.Paths)) > 0
	c.signalServer(ctx, syscall.SIGCONT)
	err := tell(ctx, c, request{op: wire.OpShutdown, direct: !hasKeepers}, wire.None{})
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
	if keeper.Above(c.opts.Paths) {
		return wire.Refused.With("a supervisor started from a pane or turn would be part of that program: run this in another terminal")
	}
	// With the lock, no open workbench can start its own, older binary in between.
	return c.withStartLock(ctx, func(ctx context.Context) error {
		c.signalServer(ctx, syscall.SIGCONT)
		response, err := c.send(ctx, request{op: wire.OpRestart, direct: true, patience: statusTimeout}, nil)
		switch {
		case err == nil:
			_, _ = io.Copy(io.Discard, response.Body) // It breaks off as the process exits.
			response.Body.Close()
		case errors.Is(err, ErrTimeout) && c.signalServer(ctx, syscall.SIGKILL):
		case !errors.Is(err, ErrNoServer):
			return err
		}
		return c.spawnServer()
	})
}

func (c *Client) dial(ctx context.Context) (net.Conn, error) {
	socket := wire.ServerSocket(c.opts.Paths)
	conn, err := new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, errNotRunning
	}
	if err != nil {
		return nil, wire.FailureOf(fmt.Errorf("cannot reach the supervisor: %w: check %s", err, config.HomeVariable))
	}
	// Requests carry environments, which must not go to somebody else's listener.
	if peer, err := proc.PeerOf(conn); err == nil && peer.UID != os.Geteuid() {
		conn.Close()
		return nil, wire.Refused.With(fmt.Sprintf("%s belongs to another user: set %s to a folder of your own", socket, config.HomeVariable))
	}
	return conn, nil
}

func (c *Client) dialOrStart(ctx context.Context) (net.Conn, error) {
	conn, err := c.dial(ctx)
	if !errors.Is(err, errNotRunning) || c.opts.Executable == "" || c.opts.NoStart {
		return conn, err
	}
	if keeper.Above(c.opts.Paths) {
		return c.awaitServer(ctx)
	}
	if err := c.startServer(ctx); err != nil {
		return nil, wire.NoServer.With("cannot start the supervisor: " + err.Error())
	}
	return c.dial(ctx)
}

// awaitServer is for a process under a keeper. A supervisor started there would
// count as part of that program, and be ended and restricted with it.
func (c *Client) awaitServer(ctx context.Context) (net.Conn, error) {
	for range keptRetries {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(keptRetry):
		}
		if conn, err := c.dial(ctx); !errors.Is(err, errNotRunning) {
			return conn, err
		}
	}
	return nil, wire.NoServer.With("the supervisor is not running, and cannot be started from inside a pane or turn: run `baton ls` in another terminal")
}

// startServer lets one of many clients start it, and the others find it running.
func (c *Client) startServer(ctx context.Context) error {
	return c.withStartLock(ctx, func(ctx context.Context) error {
		if conn, err := c.dial(ctx); err == nil {
			return conn.Close()
		}
		return c.spawnServer()
	})
}

func (c *Client) withStartLock(ctx context.Context, start func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.opts.Paths.MakeDirs(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(c.opts.Paths.StateDir, "start.lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("wait for %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return start(ctx)
}

// spawnServer returns when the supervisor closes its stdout: with nothing written
// if it is ready, and otherwise with the reason.
func (c *Client) spawnServer() error {
	paths := c.opts.Paths
	log, err := os.OpenFile(wire.ServerLog(paths), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	report, reportEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()

	cmd := &exec.Cmd{
		Path: c.opts.Executable, Args: []string{"baton", wire.ServerArg, paths.Home, paths.ConfigFile, paths.StateDir},
		Env: []string{}, Dir: "/", Stdout: reportEnd, Stderr: log, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = cmd.Start()
	reportEnd.Close()
	if err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()

	_ = report.SetReadDeadline(time.Now().Add(startTimeout))
	reason, err := io.ReadAll(report)
	if err != nil {
		return fmt.Errorf("it did not come up within %v: see %s", startTimeout, log.Name())
	}
	if len(reason) > 0 {
		return errors.New(string(reason))
	}
	return nil
}
