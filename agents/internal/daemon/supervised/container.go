package supervised

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
)

// A keeper reaches only the relay of a program in a container. What has to happen to the
// program itself, whatever becomes of the relay, the sandbox does.
const (
	signalPatience = 5 * time.Second
	signalRetry    = 2 * time.Second
)

// signalInContainer sends a signal to the program itself, and lets go of the mutex meanwhile. It does nothing outside a container.
func (p *program) signalInContainer(signal syscall.Signal) error {
	live := p.s.live
	if live == nil {
		return nil
	}
	container, is := live.handle.(sandbox.Remote)
	if !is {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(live.life, signalPatience, fmt.Errorf("its container did not answer within %v", signalPatience))
	defer cancel()
	return p.s.unlocked(func() error {
		return container.Signal(ctx, sandbox.Command{Tag: p.Keeper, ReadOnly: p.ReadOnly}, signal)
	})
}

// InContainer reports whether the sandbox's commands run in one. It takes no mutex.
func (s *Sandbox) InContainer() bool { return s.can.Remote }

// OutOfReach reports whether the sandbox's container was not reached at the last try.
func (s *Sandbox) OutOfReach() bool {
	defer s.lock()()
	return s.live != nil && s.live.problem != nil
}

// Knock tries the container now, since its watch may wait a while before it does.
func (s *Sandbox) Knock(ctx context.Context) {
	defer s.lock()()
	l := s.live
	if l == nil {
		return
	}
	handle := l.handle
	s.aside(func() {
		ctx, cancel := context.WithTimeout(ctx, signalPatience)
		defer cancel()
		if _, err := sandbox.Run(ctx, handle, sandbox.Command{Script: ":"}); err == nil {
			s.reachabilityOf(l)(nil)
		}
	})
}

// matchInContainer does to the program what its keeper has done to the relay, before anybody hears of that.
func (p *program) matchInContainer(next keeper.Status) {
	var err error
	last := p.status
	// The program may outlive a relay that has not seen it exit, or that the keeper has ended.
	mayRunOn := next.Unseen || (next.Cause != "" && next.PID != 0)
	switch {
	case next.Done && !last.Done && mayRunOn:
		p.endInContainer()
	case next.Done:
	case next.Paused && !last.Paused:
		err = p.signalInContainer(syscall.SIGSTOP)
	case !next.Paused && (last.Paused || (p.adopted && !p.heardFrom)):
		err = p.signalInContainer(syscall.SIGCONT)
	}
	if err != nil {
		p.s.journal.Logf(control.EventFailure, p.Agent, "could not pause or resume %s: %s", p.Command, backend.Cause(err))
	}
}

func (p *program) endInContainer() {
	if err := p.signalInContainer(syscall.SIGKILL); err != nil {
		p.s.journal.Logf(control.EventFailure, p.Agent,
			"%s may still be running, so no turn begins until it is ended: %s", p.Command, backend.Cause(err))
		p.chase()
	}
}

// chase holds back every grant until a program in a container is known to have ended, or its container has.
func (p *program) chase() {
	s, live := p.s, p.s.live
	if live == nil || !s.can.Remote || p.runaway {
		return
	}
	p.runaway = true
	live.runaways++
	go s.locked(func() {
		for live.life.Err() == nil && p.signalInContainer(syscall.SIGKILL) != nil {
			s.sleep(live.life, signalRetry)
		}
		p.runaway = live.life.Err() != nil
		if !p.runaway && s.Programs.byKeeper(p.Keeper) == nil {
			s.journal.Report(s.shared.ledger.DeleteProgram(p.Keeper))
		}
		live.runaways--
		s.journal.Touch()
	})()
}
