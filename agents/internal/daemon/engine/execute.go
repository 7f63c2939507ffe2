package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/ends"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// execute runs a tool's command under a keeper, in the turn that the agent holds.
func (e *Engine) execute(ctx context.Context, b *box, s *toolSession, cmd sandbox.Command) (sandbox.Result, error) {
	stdout, err := newCapture(cmd.MaxOutput)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer stdout.input.Close()
	stderr, err := newCapture(cmd.MaxOutput)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer stderr.input.Close()

	p, err := e.beginExecute(ctx, b, s, cmd, &keeper.Stdio{Out: stdout.input, Err: stderr.input})
	if err != nil {
		return sandbox.Result{}, err
	}
	stop := context.AfterFunc(ctx, func() { p.end("its call was cancelled") })
	defer stop()
	<-p.over

	e.mu.Lock()
	status := p.status
	e.mu.Unlock()
	result := sandbox.Result{ExitCode: status.ExitCode, Stdout: stdout.finish(), Stderr: stderr.finish()}
	switch {
	case !status.Done:
		return result, errors.New("the command's keeper was killed")
	case status.Cause == keeper.CauseTimeout:
		return result, fmt.Errorf("%w after %v", sandbox.ErrTimeout, cmd.Timeout)
	case status.Cause != "" && status.Cause != keeper.CauseInterrupted:
		return result, errors.New("the command was ended: " + status.Detail)
	}
	return result, nil
}

func (e *Engine) beginExecute(ctx context.Context, b *box, s *toolSession, cmd sandbox.Command, stdio *keeper.Stdio) (*program, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaitLocked(b, ctx.Done(), func() bool { // The operator may have taken over just now.
		holder := b.lockState().holder
		return holder != nil && holder.Agent == s.agent.Name && holder.writable && !holder.Suspended
	})
	l := b.lockState().holder
	if ctx.Err() != nil || l.Outcome != "" {
		return nil, workspace.ErrTurnEnded
	}
	who := ledger.Program{Agent: l.Agent, Command: excerpt(cmd.Script), Gated: e.needsGateLocked(b, l.Agent, nil)}
	// Models write for bash, whatever the user's own shell is.
	shell, err := sandbox.HostCommand{Args: []string{"bash"}, Env: s.Env, Dir: "/"}.LookPath()
	if err != nil {
		shell = "/bin/sh"
	}
	if b.Provider.Remote() {
		shell = imageShell
	}
	cmd.Args, cmd.Script, cmd.Env = []string{shell, "-c", cmd.Script}, "", s.Env
	spec, err := e.commandLocked(ctx, b, &who, order{Command: cmd, as: s.agent.Agent})
	if err != nil {
		return nil, err
	}
	child, err := keeper.Launch(e.opts.Executable, e.opts.Paths, keeper.Options{Stdio: stdio, Detached: true, Gated: who.Gated})
	if err != nil {
		return nil, err
	}
	who.Keeper, who.KeeperPID, spec.OwnUmask = child.ID, child.PID(), true
	p := newProgram(who)
	p.link, p.reap, p.lease = child.Link, child.Reap, l
	if err := e.admitLocked(ctx, b, p, spec, nil); err != nil {
		child.Close()
		go child.Reap()
		return nil, err
	}
	e.logLocked(b, control.EventCommandRun, l.Agent, fmt.Sprintf("runs in turn %d: %s", l.Number, who.Command))
	return p, nil
}

// A capture keeps both ends of a command's output. It goes on reading afterwards,
// so that neither the command nor what that leaves running is ever stalled.
type capture struct {
	input *os.File
	// end marks where the command's own output stops, since a survivor may keep the pipe open.
	end  []byte
	kept chan []byte
}

func newCapture(limit int) (*capture, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{input: input, end: []byte(rand.Text()), kept: make(chan []byte, 1)}
	go func() {
		defer output.Close()
		c.kept <- c.read(output, limit)
		_, _ = io.Copy(io.Discard, output)
	}()
	return c, nil
}

func (c *capture) read(output io.Reader, limit int) []byte {
	kept := ends.Buffer{Limit: limit}
	var pending []byte // may hold the first part of c.end
	for buffer := make([]byte, 32<<10); ; {
		n, err := output.Read(buffer)
		pending = append(pending, buffer[:n]...)
		if last, _, ended := bytes.Cut(pending, c.end); ended || err != nil {
			_, _ = kept.Write(last)
			return kept.Bytes()
		}
		sure := max(len(pending)-len(c.end), 0)
		_, _ = kept.Write(pending[:sure])
		pending = append(pending[:0], pending[sure:]...)
	}
}

func (c *capture) finish() []byte {
	_, _ = c.input.Write(c.end)
	return <-c.kept
}
