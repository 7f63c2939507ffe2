package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// RunOptions describes a command for [Client.Run].
type RunOptions struct {
	// Agent runs the command as one turn of that agent. Empty runs it as the operator, outside the lock.
	//
	// If the agent has a draft, the command starts at once, in the draft. If it exits 0, Run then waits for the
	// draft to land, unless that is left to a review. MaxWait bounds the landing's time in line. Run returns
	// [ErrConflict] for a conflict, and [ErrCheckFailed] for a failed check.
	Agent string
	// In names an agent, and runs the command as the operator in that agent's draft. It cannot be combined with Agent.
	In string
	// Args are the program and its arguments, and Env is its whole environment.
	Args, Env []string
	// MaxWait bounds the time in line, and Timeout the time that the command runs. Zero is no limit.
	MaxWait, Timeout time.Duration

	// The command gets these files themselves, terminal and all. Nil is /dev/null.
	Stdin, Stdout, Stderr *os.File
	// Interrupts carries the SIGINTs that this process gets. While the command
	// waits one gives up the place in line; afterwards it goes to the command.
	Interrupts <-chan os.Signal
	// OnWait is told the place in line whenever it changes.
	OnWait func(Place)
	// OnWarning hears of what went wrong around the command without failing it.
	OnWarning func(string)
}

func (o RunOptions) stdio() *keeper.Stdio {
	return &keeper.Stdio{In: o.Stdin, Out: o.Stdout, Err: o.Stderr}
}

func (o RunOptions) stillHeldBy(holder string) string {
	return fmt.Sprintf("%s still held the turn after %v", holder, o.MaxWait.Round(time.Millisecond))
}

// maxReconnects is how often a run follows its supervisor through a crash
// without hearing from it in between.
const maxReconnects = 3

const exitInterrupted = 128 + int(syscall.SIGINT)

// Run runs a command in the sandbox, under a keeper that is this process's child,
// and returns its exit code once its turn is released. If ctx is cancelled or this
// process dies, the command's whole tree is ended.
func (c *Client) Run(ctx context.Context, sandbox string, opts RunOptions) (exitCode int, err error) {
	if wire.IsGuest(c.opts.Paths) {
		if opts.In != "" {
			return 0, wire.Refused.With("this runs inside a sandbox, and only the operator can enter a draft: run it outside")
		}
		return c.borrow(ctx, sandbox, opts)
	}
	to := request{op: wire.OpRun.OrInDraft(opts.In, wire.OpDraftRun), sandbox: sandbox, name: opts.Agent}
	return c.run(ctx, to, wire.Run{In: opts.In}, opts, nil)
}

// run launches a keeper, asks the supervisor to run the command under that, and returns the exit code.
func (c *Client) run(ctx context.Context, to request, asked wire.Run, opts RunOptions, onStatus func(string)) (_ int, err error) {
	if wire.IsGuest(c.opts.Paths) {
		return 0, wire.Refused.With("this runs inside a sandbox, and only the operator can make a call: run it outside")
	}
	if c.opts.Executable == "" {
		return 0, wire.Invalid.With("running a command needs Options.Executable")
	}
	if err := c.opts.Paths.MakeDirs(); err != nil {
		return 0, err
	}
	// The keeper enforces both limits. These apply only if the supervisor stops answering.
	to.deadline, to.patience = deadlineIn(opts.MaxWait), opts.Timeout
	gated := false
	// A keeper gets its namespace at its launch or never, so the supervisor is asked first whether it needs one.
	if agent := cmp.Or(opts.Agent, opts.In); to.op != wire.OpCall && agent != "" {
		question := to
		question.op, question.name = wire.OpGate, agent
		if gated, err = ask[bool](ctx, c.rpc, question, wire.None{}); err != nil {
			return 0, err
		}
	}
	child, err := keeper.Launch(c.opts.Executable, c.opts.Paths, keeper.Options{Stdio: opts.stdio(), Gated: gated})
	if err != nil {
		return 0, err
	}
	defer func() {
		child.Close()
		go child.Reap() // It stays for as long as the command's survivors do.
	}()

	following, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	asked.Keeper, asked.KeeperPID, asked.Args, asked.Env, asked.Timeout = child.ID, child.PID(), opts.Args, opts.Env, opts.Timeout
	asked.MaxWait = opts.MaxWait
	asked.Terminal = isTerminal(opts.Stdin) && isTerminal(opts.Stdout) && isTerminal(opts.Stderr)
	r := run{
		opts: opts, onStatus: onStatus, child: child, call: to.op == wire.OpCall, sandbox: to.sandbox, tasks: Tasks{c.rpc},
		news: make(chan wire.RunNews), followed: make(chan error, 1), finished: make(chan keeper.Status, 1),
	}
	to.atWork = func() bool { return r.running.Load() || r.drafting.Load() }
	to.running = r.running.Load
	go r.awaitKeeper()
	go func() { r.followed <- r.follow(following, c.rpc, to, asked) }()
	return r.wait(ctx)
}

// isTerminal is false for nil. It does without File.Fd, which would change whether the file blocks.
func isTerminal(file *os.File) (is bool) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { is = term.IsTerminal(int(fd)) })
	}
	return is
}

// A run hears of its place from the supervisor, and of its result from the
// keeper, so that the result survives the supervisor.
type run struct {
	opts     RunOptions
	onStatus func(string)
	child    *keeper.Child
	call     bool
	sandbox  string
	tasks    Tasks
	news     chan wire.RunNews
	followed chan error
	finished chan keeper.Status
	// running is set from the command's start to its end.
	running atomic.Bool
	// drafting means that a landing follows the command.
	drafting atomic.Bool
	// delivered means that the supervisor has confirmed that landing.
	delivered bool
}

func (r *run) awaitKeeper() {
	var status keeper.Status
	_, err := r.child.Greeting()
	for err == nil && !status.Done {
		status, err = r.child.Next()
		r.drafting.Store(status.Lands)
		r.running.Store(status.PID != 0 && !status.Done)
	}
	r.finished <- status
}

// follow passes the supervisor's news on to wait, and asks again if the supervisor dies.
func (r *run) follow(ctx context.Context, rpc *rpcClient, to request, asked wire.Run) (err error) {
	for silent := 0; silent < maxReconnects; silent++ {
		err = nil
		for news, failed := range stream[wire.RunNews](ctx, rpc, to, asked) {
			if err = failed; err != nil {
				break
			}
			silent = 0
			// A call that still waits for its key or its sandbox is in no ledger, so the next supervisor must be asked anew.
			asked.Resume = !r.call || (news.Position == 0 && news.Status == "")
			select {
			case r.news <- news:
			case <-ctx.Done():
			}
		}
		if !errors.Is(err, errDied) {
			break
		}
	}
	return err
}

// releaseTimeout bounds the wait for a supervisor that neither ends the turn nor shows
// work in progress, once the command is over.
const releaseTimeout = 5 * time.Second

// wait returns the command's result once both the keeper and the supervisor are done with it.
// It sets finished and followed to nil as each of them is.
func (r *run) wait(ctx context.Context) (int, error) {
	var (
		status  keeper.Status
		refusal error
		overdue <-chan time.Time
		// interrupted means that a Ctrl-C has been passed to the keeper.
		interrupted bool
	)
	unhurried, hurry := context.WithCancel(ctx)
	defer hurry()
	began, cancelled, finished, followed := time.Now(), ctx.Done(), r.finished, r.followed
	for finished != nil || followed != nil {
		select {
		case news := <-r.news:
			r.hear(news, began, finished != nil)
		case <-r.opts.Interrupts:
			if finished == nil && awaitsLanding(status) {
				return r.leaveLanding(began), nil
			}
			interrupted = true
			hurry()
			r.child.Interrupt()
			r.wakeKeeper()
		case <-cancelled:
			cancelled = nil
			if finished == nil && awaitsLanding(status) {
				return 0, ctx.Err()
			}
			r.child.End(keeper.CauseAbandoned, "the process that asked for it was told to exit")
			r.wakeKeeper()
		case refusal = <-followed:
			followed = nil
			r.abandon(refusal)
		case status = <-finished:
			finished, overdue = nil, r.patience(unhurried, status)
			// A cancellation or a Ctrl-C that came just too late for the command ends the wait for its landing instead.
			switch {
			case !awaitsLanding(status):
			case ctx.Err() != nil:
				return 0, ctx.Err()
			case interrupted && !status.GotInterrupt:
				return r.leaveLanding(began), nil
			}
		case <-overdue:
			if !awaitsLanding(status) {
				followed = nil
			}
		}
	}
	return r.conclude(ctx, status, refusal)
}

// conclude weighs the keeper's last status against the supervisor's refusal, if there is one.
func (r *run) conclude(ctx context.Context, status keeper.Status, refusal error) (int, error) {
	if awaitsLanding(status) && !r.delivered {
		const unknown = "its work may not have landed, since the supervisor no longer knows of its draft: see `baton show %s`"
		return 0, cmp.Or(refusal, wire.Refused.Withf(unknown, r.sandbox))
	}
	if neverRan := status.PID == 0 && status.Cause != keeper.CauseInterrupted; neverRan && refusal != nil {
		return 0, refusal
	}
	return result(ctx, status)
}

// abandon keeps a command from starting once the supervisor has stopped following it.
func (r *run) abandon(refusal error) {
	if errors.Is(refusal, ErrNotFound) && r.running.Load() && r.opts.OnWarning != nil {
		r.opts.OnWarning("the supervisor no longer knows of this command, which may not write any more: see `baton server status`")
	}
	r.child.Withdraw(0, keeper.CauseOrdered, "the supervisor no longer knows of it")
	r.wakeKeeper()
}

func (r *run) leaveLanding(began time.Time) (exitCode int) {
	r.hear(wire.RunNews{Warning: "stopped waiting: unless its landing has begun, the work stays in the draft"}, began, false)
	return exitInterrupted
}

// awaitsLanding reports whether the command has ended well in a draft.
func awaitsLanding(status keeper.Status) bool {
	return status.Lands && status.Done && status.Cause == "" && status.ExitCode == 0
}

// wakeKeeper follows an order that this process waits for, in case somebody has stopped the keeper.
func (r *run) wakeKeeper() { proc.Signal([]int{r.child.PID()}, syscall.SIGCONT) }

func (r *run) hear(news wire.RunNews, began time.Time, unfinished bool) {
	r.delivered = r.delivered || news.Delivered
	if news.Status != "" && r.onStatus != nil {
		r.onStatus(news.Status)
	}
	if news.Warning != "" && r.opts.OnWarning != nil {
		r.opts.OnWarning(news.Warning)
	}
	if news.Position > 0 && r.opts.OnWait != nil && (unfinished || r.drafting.Load()) {
		r.opts.OnWait(Place{Position: news.Position, Holder: news.Holder})
	}
	if news.Position > 0 && r.opts.MaxWait > 0 {
		r.child.Withdraw(r.opts.MaxWait-time.Since(began), keeper.CauseGaveUp, r.opts.stillHeldBy(news.Holder))
	}
}

// patience is how long to wait for the supervisor once the command is over. A
// call's snapshot may take any time, and one that never began has nothing to save.
// A turn's wait is prolonged by slow work, such as a large checkpoint, until ctx ends.
func (r *run) patience(ctx context.Context, status keeper.Status) <-chan time.Time {
	switch {
	case !r.call:
		return r.tasks.idleFor(ctx, r.sandbox, releaseTimeout)
	case status.PID == 0 && status.Cause != keeper.CauseNoStart:
		return time.After(0)
	}
	return nil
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
