package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// borrow does the work of Run inside bubblewrap, where no keeper can be launched. It asks for the turn,
// and runs the command as this process's own child, behind the gate that this process is behind.
func (c *Client) borrow(ctx context.Context, sandbox string, opts RunOptions) (exitCode int, err error) {
	if len(opts.Args) == 0 {
		return 0, wire.Invalid.With("no program is named: put one after --")
	}
	asking, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	id, granted := rand.Text(), make(chan struct{})
	go func() {
		select {
		case <-opts.Interrupts:
			leave(errInterrupted)
		case <-granted:
		case <-asking.Done():
		}
	}()
	var giveUp *time.Timer
	to := request{op: wire.OpBorrow, sandbox: sandbox, name: opts.Agent}
	next, stop := iter.Pull2(askToBorrow(asking, c.rpc, to, wire.Run{Keeper: id, Args: opts.Args}))
	defer stop()
	for {
		news, err, more := next()
		switch {
		case errors.Is(context.Cause(asking), errInterrupted):
			return exitInterrupted, nil
		case !more:
			return 0, errDied
		case err != nil:
			return 0, cmp.Or(context.Cause(asking), err)
		case news.Position == 0:
			close(granted)
			if giveUp != nil {
				giveUp.Stop()
			}
			end := Signal{Kind: SignalEnd, TurnID: id}
			exitCode, err = runBorrowed(ctx, opts, &end)
			// A turn that it only joined goes on. If the signal fails, the turn ends when this request does.
			if !news.Joined && c.endBorrowed(ctx, end) == nil {
				go c.leaveWhenOverdue(asking, sandbox, opts.Interrupts, leave)
				_, _, _ = next() // The request ends with the turn, which is after its checkpoint.
			}
			return exitCode, err
		case opts.OnWait != nil:
			opts.OnWait(Place{Position: news.Position, Holder: news.Holder})
		}
		if giveUp == nil && opts.MaxWait > 0 {
			giveUp = time.AfterFunc(opts.MaxWait, func() { leave(wire.Timeout.With("gave up waiting: " + opts.stillHeldBy(news.Holder))) })
		}
	}
}

// leaveWhenOverdue ends the wait for a turn's end at a Ctrl-C, or once the supervisor has shown no work for releaseTimeout.
func (c *Client) leaveWhenOverdue(ctx context.Context, sandbox string, interrupts <-chan os.Signal, leave context.CancelCauseFunc) {
	select {
	case <-c.Tasks.idleFor(ctx, sandbox, releaseTimeout):
	case <-interrupts:
	case <-ctx.Done():
	}
	leave(nil)
}

// askToBorrow yields the places in line and then the grant, and ends when the turn does.
// If the supervisor dies before the grant, it asks the next one for the same place.
func askToBorrow(ctx context.Context, rpc *rpcClient, to request, asked wire.Run) iter.Seq2[wire.RunNews, error] {
	return func(yield func(wire.RunNews, error) bool) {
		granted := false
		for silent := 0; silent < maxReconnects && !granted; silent++ {
			for news, err := range stream[wire.RunNews](ctx, rpc, to, asked) {
				if errors.Is(err, errDied) {
					break
				}
				silent, granted = 0, news.Position == 0
				if !yield(news, err) || err != nil {
					return
				}
			}
			asked.Resume = true
		}
	}
}

var errInterrupted = errors.New("interrupted")

// runBorrowed runs the command, and notes in end how it has ended.
func runBorrowed(ctx context.Context, opts RunOptions, end *Signal) (exitCode int, err error) {
	running := ctx
	if opts.Timeout > 0 {
		var cancel context.CancelFunc
		tooLong := wire.Timeout.Withf("the command was ended: it ran for longer than %v", opts.Timeout)
		running, cancel = context.WithTimeoutCause(ctx, opts.Timeout, tooLong)
		defer cancel()
	}
	cmd := exec.CommandContext(running, opts.Args[0], opts.Args[1:]...)
	cmd.Env = opts.Env
	opts.stdio().GiveTo(cmd)
	cmd.Cancel = func() error {
		proc.Signal(proc.Descendants(cmd.Process.Pid), syscall.SIGKILL)
		return cmd.Process.Kill()
	}

	switch err = cmd.Run(); {
	case err == nil:
	case errors.Is(context.Cause(running), ErrTimeout):
		end.Outcome, err = OutcomeTimeout, context.Cause(running)
	case running.Err() != nil:
		end.Outcome, err = OutcomeInterrupted, running.Err()
	case cmd.ProcessState == nil:
		end.Outcome, end.Text = OutcomeFailed, err.Error()
	default:
		exitCode, err = cmd.ProcessState.ExitCode(), nil
		if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			exitCode = 128 + int(status.Signal())
		}
		end.Outcome, end.Text = OutcomeFailed, fmt.Sprint("exit ", exitCode)
	}
	return exitCode, err
}

// endBorrowed signals the end of the turn, even if ctx has ended.
func (c *Client) endBorrowed(ctx context.Context, end Signal) error {
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, err := c.Signal(ending, end)
	return err
}
