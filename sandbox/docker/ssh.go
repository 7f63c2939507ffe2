package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/docker/cli/cli/connhelper/ssh"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

// Nobody could answer a question of ssh's. It uses a shared connection that is
// open, but opens none, since that would end with this one.
var sshFlags = []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "ControlMaster=no"}

// overSSH returns a dialer that runs the user's ssh for each connection, as docker does.
func overSSH(host string, env func() hostenv.Env) (func(context.Context, string, string) (net.Conn, error), error) {
	var args []string
	spec, err := ssh.ParseURL(host)
	if err == nil {
		remote := []string{"docker", "system", "dial-stdio"}
		if strings.Trim(spec.Path, "/") != "" {
			remote = []string{"docker", "--host=unix://" + spec.Path, "system", "dial-stdio"}
		}
		args, err = spec.Command(sshFlags, remote...)
	}
	if err != nil { // The address may hold a password.
		return nil, sandbox.Unavailablef("%s: write the engine's address as ssh://USER@HOST", err.Error())
	}
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := startSSH(context.WithoutCancel(ctx), env(), args)
		if err != nil {
			return nil, routeError(err.Error())
		}
		return conn, nil
	}, nil
}

// An sshConn is one end of a pair of sockets. The other is ssh's stdin and stdout.
type sshConn struct {
	net.Conn
	socket *net.UnixConn
	kill   func()
	// exited is closed after failure is set.
	exited  chan struct{}
	failure error
}

func startSSH(ctx context.Context, env hostenv.Env, args []string) (*sshConn, error) {
	socket, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	ctx, kill := context.WithCancel(ctx)
	c := &sshConn{Conn: socket, socket: socket, kill: kill, exited: make(chan struct{})}
	program, err := env.Program(ctx, "ssh", args...)
	if err == nil {
		program.Stdin, program.Stdout = far, far
		err = program.Start()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	go func() {
		if err := program.Wait(); err != nil && ctx.Err() == nil {
			c.failure = routeError(fmt.Sprintf("ssh failed (%v): `docker version` must work there, with no question from ssh", err))
		}
		close(c.exited)
	}()
	return c, nil
}

func socketPair() (near *net.UnixConn, far *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, far := os.NewFile(uintptr(ends[0]), "ssh"), os.NewFile(uintptr(ends[1]), "ssh")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	near, _ = conn.(*net.UnixConn)
	return near, far, nil
}

func (c *sshConn) Read(p []byte) (int, error) {
	n, err := c.socket.Read(p)
	return n, c.explain(err)
}

func (c *sshConn) Write(p []byte) (int, error) {
	n, err := c.socket.Write(p)
	return n, c.explain(err)
}

// explain replaces the end of the connection with what ssh said, if that failed.
func (c *sshConn) explain(err error) error {
	if err == nil || errors.Is(err, net.ErrClosed) {
		return err
	}
	select {
	case <-c.exited:
		if c.failure != nil {
			return c.failure
		}
	case <-time.After(2 * time.Second):
	}
	return err
}

func (c *sshConn) CloseWrite() error { return c.socket.CloseWrite() }

func (c *sshConn) Close() error {
	c.kill()
	return c.socket.Close()
}
