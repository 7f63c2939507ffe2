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

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

const (
	startTimeout = 30 * time.Second
	// A process under a keeper gives somebody else this long to start the supervisor.
	keptRetries = 20
	keptRetry   = 100 * time.Millisecond
	lockRetry   = 2 * time.Millisecond
)

var errNotRunning = wire.NoServer.With("the supervisor is not running")

// A serverProcess is the supervisor as a process: something to dial, start and signal.
type serverProcess struct{ Options }

// peerPID asks the kernel who is at the other end, since the supervisor may be unable to say. It is zero if that fails.
func peerPID(conn net.Conn) int {
	socket, _ := conn.(*net.UnixConn)
	peer, _ := proc.PeerOf(socket)
	return peer.PID
}

// signal signals the supervisor, unless that runs as a part of some other program.
func (s serverProcess) signal(ctx context.Context, signal syscall.Signal) (sent bool) {
	conn, err := s.dial(ctx)
	if err != nil {
		return false
	}
	pid := peerPID(conn)
	conn.Close() // Args waits for a free file descriptor.
	if !slices.Contains(proc.Args(pid), wire.ServerArg) {
		return false
	}
	proc.Signal([]int{pid}, signal)
	return true
}

func (s serverProcess) dial(ctx context.Context) (net.Conn, error) {
	socket := wire.ServerSocket(s.Paths)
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
		return nil, wire.Refused.Withf("%s belongs to another user: set %s to a folder of your own", socket, config.HomeVariable)
	}
	return conn, nil
}

func (s serverProcess) dialOrStart(ctx context.Context) (net.Conn, error) {
	conn, err := s.dial(ctx)
	if !errors.Is(err, errNotRunning) || s.Executable == "" || s.NoStart {
		return conn, err
	}
	if wire.UnderKeeper(s.Paths) {
		return s.await(ctx)
	}
	err = s.withStartLock(ctx, func(ctx context.Context) error {
		if conn, err := s.dial(ctx); err == nil { // Another client has started one while this one waited for the lock.
			return conn.Close()
		}
		return s.spawn()
	})
	if err != nil {
		return nil, wire.NoServer.With("cannot start the supervisor: " + err.Error())
	}
	return s.dial(ctx)
}

// await waits for somebody else to start the supervisor. One that was started under a keeper would
// count as part of that program, and be ended and restricted with it.
func (s serverProcess) await(ctx context.Context) (net.Conn, error) {
	for range keptRetries {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(keptRetry):
		}
		if conn, err := s.dial(ctx); !errors.Is(err, errNotRunning) {
			return conn, err
		}
	}
	const advice = "run `baton ls` in another terminal"
	return nil, wire.NoServer.With("the supervisor is not running, and cannot be started from inside a pane or turn: " + advice)
}

func (s serverProcess) withStartLock(ctx context.Context, start func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.Paths.MakeDirs(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.Paths.StateDir, "start.lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("wait for %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return start(ctx)
}

// spawn launches a supervisor, and returns when that closes its stdout. It writes
// nothing there if it is ready, and otherwise the reason why not.
func (s serverProcess) spawn() error {
	paths := s.Paths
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
		Path: s.Executable, Args: []string{"baton", wire.ServerArg, paths.Home, paths.ConfigFile, paths.StateDir},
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
