package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// process is a running command, the leader of a session and group of its own.
type process struct {
	cmd      *exec.Cmd
	terminal *os.File // the PTY's master, if any
	stdin    *os.File // our end of a stdin pipe, if any
	outputs  []*output

	done chan struct{}
	code int
	err  error
}

func start(host *exec.Cmd, cmd sandbox.Command) (*process, error) {
	p := &process{cmd: host, done: make(chan struct{})}
	host.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.PTY != nil}
	connect := p.connectPipes
	if cmd.PTY != nil {
		connect = p.connectPTY
	}
	childEnds, err := connect(cmd)
	if err == nil {
		err = host.Start()
	}
	for _, file := range childEnds {
		file.Close()
	}
	if err != nil {
		p.stdin.Close()
		for _, out := range p.outputs {
			out.source.Close()
		}
		return nil, err
	}

	// One lock for both streams, since they may be the same writer.
	var writing sync.Mutex
	for _, out := range p.outputs {
		go out.pump(&writing)
	}
	if cmd.Stdin != nil {
		go p.feed(cmd.Stdin)
	}
	return p, nil
}

func (p *process) connectPipes(cmd sandbox.Command) (childEnds []*os.File, err error) {
	if cmd.Stdin != nil {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		p.cmd.Stdin, p.stdin, childEnds = read, write, append(childEnds, read)
	}
	for stream, sink := range map[*io.Writer]io.Writer{&p.cmd.Stdout: cmd.Stdout, &p.cmd.Stderr: cmd.Stderr} {
		if sink == nil {
			continue
		}
		read, write, err := os.Pipe()
		if err != nil {
			return childEnds, err
		}
		*stream, childEnds = write, append(childEnds, write)
		p.outputs = append(p.outputs, newOutput(read, sink))
	}
	return childEnds, nil
}

func (p *process) connectPTY(cmd sandbox.Command) (childEnds []*os.File, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, hostfs.Unavailable(err)
	}
	defer master.Close()
	childEnds = []*os.File{slave}
	// A non-blocking copy, because reads from it must be interruptible.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return childEnds, err
	}
	err = unix.SetNonblock(fd, true)
	p.terminal = os.NewFile(uintptr(fd), master.Name())
	p.outputs = []*output{newOutput(p.terminal, cmd.Stdout)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = slave, slave, slave
	return childEnds, errors.Join(err, p.Resize(*cmd.PTY))
}

// feed ignores errors: a command is free to exit without reading its input.
func (p *process) feed(input io.Reader) {
	if p.terminal != nil {
		_, _ = io.Copy(p.terminal, input)
		return
	}
	_, _ = io.Copy(p.stdin, input)
	p.stdin.Close()
}

// supervise waits for the command, and calls finished before Wait returns.
func (p *process) supervise(ctx context.Context, timeout time.Duration, finished func()) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", sandbox.ErrTimeout, timeout))
		defer cancel()
	}
	spare := context.AfterFunc(ctx, func() { killGroup(p.cmd.Process.Pid) })
	err := p.cmd.Wait()
	if !spare() {
		p.err = context.Cause(ctx)
	}
	if p.cmd.ProcessState == nil {
		p.code, p.err = -1, hostfs.Unavailable(err)
	} else if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.code = 128 + int(status.Signal())
	} else {
		p.code = p.cmd.ProcessState.ExitCode()
	}
	p.stdin.Close()
	for _, out := range p.outputs {
		p.err = errors.Join(p.err, out.finish())
	}
	finished()
	close(p.done)
}

func (p *process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

func (p *process) Resize(size sandbox.Size) error {
	if p.terminal == nil {
		return fmt.Errorf("resize without a PTY: %w", sandbox.ErrUnsupported)
	}
	if min(size.Cols, size.Rows) < 1 || max(size.Cols, size.Rows) > math.MaxUint16 {
		return fmt.Errorf("a PTY cannot be %dx%d", size.Cols, size.Rows)
	}
	// pty.Setsize would switch the descriptor back to blocking.
	raw, err := p.terminal.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
	})
	return errors.Join(closed, err)
}
