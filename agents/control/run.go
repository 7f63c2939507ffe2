package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/wire"
)

// RunOptions describes a command for [Client.Run].
type RunOptions struct {
	// Agent runs the command as one turn of that agent. Empty runs it as the
	// operator, outside the lock.
	Agent     string
	Args, Env []string
	// MaxWait bounds the time in line, and Timeout the command. Zero is no limit.
	MaxWait, Timeout time.Duration

	// The command gets these files themselves, terminal and all. Nil is /dev/null.
	Stdin, Stdout, Stderr *os.File
	// Interrupts carries the SIGINTs that this process gets. While the command
	// waits one gives up the place in line; afterwards it goes to the command.
	Interrupts <-chan os.Signal
	// OnWait is told the place in line whenever it changes.
	OnWait func(Place)
}

// maxReconnects is how often a run follows its supervisor through a crash
// without hearing from it in between.
const maxReconnects = 3

const exitInterrupted = 128 + int(syscall.SIGINT)

// Run runs a command in the sandbox, under a keeper that is this process's child,
// and returns its exit code once its turn is released. If ctx is cancelled or this
// process dies, the command's whole tree is ended.
func (c *Client) Run(ctx context.Context, sandbox string, opts RunOptions) (exitCode int, err error) {
	if c.opts.Executable == "" {
		return 0, wire.Invalid.With("running a command needs Options.Executable")
	}
	if err := c.opts.Paths.MakeDirs(); err != nil {
		return 0, err
	}
	child, err := keeper.Launch(c.opts.Executable, c.opts.Paths, &keeper.Stdio{In: opts.Stdin, Out: opts.Stdout, Err: opts.Stderr})
	if err != nil {
		return 0, err
	}
	defer func() {
		child.Close()
		go child.Reap() // It stays for as long as the command's survivors do.
	}()

	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	r := run{opts: opts, child: child, places: make(chan Place), followed: make(chan error, 1), finished: make(chan keeper.Status, 1)}
	go r.awaitKeeper()
	go func() { r.followed <- r.follow(following, c, sandbox) }()
	return r.wait(ctx)
}

// A run hears of its place from the supervisor, and of its result from the
// keeper, so that the result survives the supervisor.
type run struct {
	opts     RunOptions
	child    *keeper.Child
	places   chan Place
	followed chan error
	finished chan keeper.Status
}

func (r *run) awaitKeeper() {
	var status keeper.Status
	_, err := r.child.Greeting()
	for err == nil && !status.Done {
		status, err = r.child.Next()
	}
	r.finished <- status
}

func (r *run) follow(ctx context.Context, c *Client, sandbox string) (err error) {
	asked := wire.Run{Keeper: r.child.ID, KeeperPID: r.child.PID(), Args: r.opts.Args, Env: r.opts.Env, Timeout: r.opts.Timeout}
	for silent := 0; silent < maxReconnects; silent++ {
		err = nil
		for place, failed := range stream[Place](ctx, c, request{op: wire.OpRun, sandbox: sandbox, name: r.opts.Agent}, asked) {
			if err = failed; err != nil {
				break
			}
			asked.Resume, silent = true, 0
			select {
			case r.places <- place:
			case <-ctx.Done():
			}
		}
		if !errors.Is(err, errDied) {
			break
		}
	}
	return err
}

// releaseTimeout bounds the wait for a supervisor that does not answer, once the
// command is over.
const releaseTimeout = 5 * time.Second

func (r *run) wait(ctx context.Context) (int, error) {
	var (
		status  keeper.Status
		refusal error
		overdue <-chan time.Time
	)
	began, cancelled, finished, followed := time.Now(), ctx.Done(), r.finished, r.followed
	for finished != nil || followed != nil {
		select {
		case place := <-r.places:
			if place.Position > 0 && r.opts.OnWait != nil && finished != nil {
				r.opts.OnWait(place)
			}
			if place.Position > 0 && r.opts.MaxWait > 0 {
				why := fmt.Sprintf("%s still held the turn after %v", place.Holder, r.opts.MaxWait.Round(time.Millisecond))
				r.child.Withdraw(r.opts.MaxWait-time.Since(began), keeper.CauseGaveUp, why)
			}
		case <-r.opts.Interrupts:
			r.child.Interrupt()
		case <-cancelled:
			cancelled = nil
			r.child.End(keeper.CauseAbandoned, "the process that asked for it was told to exit")
		case refusal = <-followed:
			followed = nil
			r.child.Withdraw(0, keeper.CauseOrdered, "the supervisor no longer knows of it")
		case status = <-finished:
			finished, overdue = nil, time.After(releaseTimeout)
		case <-overdue:
			followed = nil
		}
	}
	if refusal != nil && status.PID == 0 && status.Cause != keeper.CauseInterrupted {
		return 0, refusal
	}
	return result(ctx, status)
}

func result(ctx context.Context, status keeper.Status) (int, error) {
	switch {
	case ctx.Err() != nil && (!status.Done || status.Cause == keeper.CauseAbandoned):
		return 0, ctx.Err()
	case !status.Done:
		return 0, errors.New("the command's keeper was killed, so the command was ended")
	case status.Cause == keeper.CauseInterrupted && status.PID == 0:
		return exitInterrupted, nil
	case status.Cause == "" || status.Cause == keeper.CauseInterrupted:
		return status.ExitCode, nil
	case status.Cause == keeper.CauseNoStart:
		return 0, errors.New(status.Detail)
	case status.Cause == keeper.CauseGaveUp:
		return 0, wire.Timeout.With("gave up waiting: " + status.Detail)
	case status.Cause == keeper.CauseTimeout:
		return 0, wire.Timeout.With("the command was ended: " + status.Detail)
	case status.PID == 0:
		return 0, wire.Refused.With("the command did not run: " + status.Detail)
	}
	return 0, wire.Refused.With("the command was ended: " + status.Detail)
}
