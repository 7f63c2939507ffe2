package engine

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
)

// A keeper reaches only the relay of a program in a container. What has to happen to the
// program itself, whatever becomes of the relay, the engine does.
const (
	signalPatience = 5 * time.Second
	signalRetry    = 2 * time.Second
	// containerEndTries is how many times endTimeout a turn may take to end, which allows
	// for a provider to find that its engine hangs.
	containerEndTries = 6
)

// watchContainer keeps a box's problem up to date.
func (e *Engine) watchContainer(b *box, l *live, remote sandbox.Remote) {
	remote.Watch(l.life, func(problem error) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if b.live != l || b.State != control.SandboxRunning {
			return
		}
		if l.problem = problem; problem != nil {
			e.logLocked(b, control.EventFailure, "", "the sandbox is unavailable: "+causeOf(problem))
		} else {
			e.logLocked(b, control.EventSandboxStarted, "", "the sandbox can be reached again")
		}
	})
}

func (e *Engine) signalInside(b *box, p *program, signal syscall.Signal) error {
	e.mu.Lock()
	l := b.live
	e.mu.Unlock()
	if l == nil {
		return nil
	}
	remote, is := l.sandbox.(sandbox.Remote)
	if !is {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(l.life, signalPatience, fmt.Errorf("its container did not answer within %v", signalPatience))
	defer cancel()
	return remote.Signal(ctx, sandbox.Command{Tag: p.Keeper, ReadOnly: p.ReadOnly}, signal)
}

// matchInside does to a program what its keeper has done to the relay, before anybody hears of that.
func (e *Engine) matchInside(b *box, p *program, last, next keeper.Status, first bool) {
	var err error
	switch {
	case next.Done && !last.Done && (next.Unseen || (next.Cause != "" && next.PID != 0)):
		e.endInside(b, p)
	case next.Done:
	case next.Paused && !last.Paused:
		err = e.signalInside(b, p, syscall.SIGSTOP)
	case !next.Paused && (last.Paused || (first && p.adopted)):
		err = e.signalInside(b, p, syscall.SIGCONT)
	}
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.logLocked(b, control.EventFailure, p.Agent, fmt.Sprintf("could not pause or resume %s: %s", p.Command, causeOf(err)))
	}
}

func (e *Engine) endInside(b *box, p *program) {
	if err := e.signalInside(b, p, syscall.SIGKILL); err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.logLocked(b, control.EventFailure, p.Agent, fmt.Sprintf("%s may still be running, so no turn begins until it is ended: %s", p.Command, causeOf(err)))
		e.chaseLocked(b, p)
	}
}

// chaseLocked holds back every grant until a program is known to have ended, or its container has.
func (e *Engine) chaseLocked(b *box, p *program) {
	l := b.live
	if l == nil || !b.Provider.Remote() || p.stray {
		return
	}
	l.strays, p.stray = l.strays+1, true
	go func() {
		for l.life.Err() == nil && e.signalInside(b, p, syscall.SIGKILL) != nil {
			select {
			case <-l.life.Done():
			case <-time.After(signalRetry):
			}
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.stray = l.life.Err() != nil; !p.stray && b.program(p.Keeper) == nil {
			e.report(b, e.ledger.DeleteProgram(p.Keeper))
		}
		l.strays--
		e.touchLocked(b)
	}()
}

// checkEngine keeps a start from ending the programs of a box that is only out of reach.
func (e *Engine) checkEngine(ctx context.Context, b *box) error {
	provider, err := e.provider(e.stored(b))
	if err == nil {
		err = provider.Probe(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w; %s is left as it is, and comes back by itself once that answers", err, b.Name)
	}
	return nil
}
