// Package hostproc runs a [sandbox.Command] as a process of this host.
package hostproc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A Process is a running command, the leader of a session and group of its own.
type Process struct {
	cmd      *exec.Cmd
	terminal *os.File // the PTY's master, if any
	stdin    *os.File // our end of a stdin pipe, if any
	outputs  []*output

	done chan struct{}
	code int
	err  error
}

// Start runs host on the streams of cmd, and with the folder of a draft, in that. The caller must then call Supervise.
func Start(draft string, host sandbox.HostCommand, cmd sandbox.Command) (_ *Process, err error) {
	p := &Process{cmd: &exec.Cmd{Args: host.Args, Env: host.Env, Dir: host.Dir}, done: make(chan struct{})}
	start := func() (err error) {
		p.cmd, err = startInDraft(draft, p.cmd)
		return err
	}
	if draft == "" {
		if p.cmd.Path, err = host.LookPath(); err != nil {
			return nil, err
		}
		start = p.cmd.Start
	}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: cmd.PTY != nil && !host.Contained}
	connect := p.connectPipes
	if cmd.PTY != nil {
		connect = p.connectPTY
	}
	childEnds, err := connect(cmd)
	if err == nil {
		err = p.launch(start, host.Contained)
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

// launch keeps the starting thread of a contained command, which ends when that does.
func (p *Process) launch(start func() error, contained bool) error {
	if !contained {
		return start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := start()
		started <- err
		if err == nil {
			<-p.done
		}
	}()
	return <-started
}

// Group returns its process group.
func (p *Process) Group() int { return p.cmd.Process.Pid }

// KillGroup kills a process group. It ignores the error, which says that the group is already empty.
func KillGroup(pgid int) { _ = syscall.Kill(-pgid, syscall.SIGKILL) }

func (p *Process) connectPipes(cmd sandbox.Command) (childEnds []*os.File, err error) {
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

func (p *Process) connectPTY(cmd sandbox.Command) (childEnds []*os.File, err error) {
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

// feed copies a command's input to it. It ignores errors: a command is free to exit without reading its input.
func (p *Process) feed(input io.Reader) {
	if p.terminal != nil {
		_, _ = io.Copy(p.terminal, input)
		return
	}
	_, _ = io.Copy(p.stdin, input)
	p.stdin.Close()
}

// Supervise waits for the command, and calls finished before Wait returns.
func (p *Process) Supervise(ctx context.Context, timeout time.Duration, finished func()) {
	ctx, cancel := WithTimeout(ctx, timeout)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { KillGroup(p.Group()) })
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

// Wait implements [sandbox.Process].
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.code, p.err
}

// Resize implements [sandbox.Process].
func (p *Process) Resize(size sandbox.Size) error {
	if p.terminal == nil {
		return fmt.Errorf("resize without a PTY: %w", sandbox.ErrUnsupported)
	}
	if err := CheckSize(size); err != nil {
		return err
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
