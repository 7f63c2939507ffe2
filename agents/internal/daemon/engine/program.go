package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/terminal/pane"
)

// A program is whatever runs under one keeper. The engine keeps it until the
// keeper exits, which is later than the program if that left processes behind.
type program struct {
	ledger.Program
	link    *keeper.Link
	reap    func() // nil unless the keeper is this process's child
	adopted bool
	tab     *tab   // nil on a client's stdio
	lease   *lease // the turn that it runs in
	unhold  func()
	// typedIn is the pane that its client runs in, if any.
	typedIn *tab
	// ownRequest means that the agent asked for it, and not the operator in its name.
	ownRequest bool
	// stray means that it may be running in its container, although it should have ended.
	stray bool
	// stopped means that it was told to end along with its sandbox or the supervisor.
	stopped bool
	// killed means that the operator has interrupted or ended it with a signal.
	killed bool

	gate       gating
	hooks      hookState
	heardFrom  bool
	status     keeper.Status
	over, gone chan struct{}
}

func newProgram(stored ledger.Program) *program {
	return &program{Program: stored, unhold: func() {}, over: make(chan struct{}), gone: make(chan struct{})}
}

func (b *box) program(keeper string) *program {
	for _, p := range b.programs {
		if p.Keeper == keeper {
			return p
		}
	}
	return nil
}

// end also wakes the keeper, which a pause of an outer keeper may have stopped.
func (p *program) end(reason string) {
	p.link.End(keeper.CauseOrdered, reason)
	p.wake()
}

// endProgramsLocked ends every process of a box, survivors included.
func (e *Engine) endProgramsLocked(b *box, reason string) []<-chan struct{} {
	ending := e.endLeasesLocked(b, reason, func(l *lease) bool { return l.Kind != ledger.TurnHeld })
	for _, p := range b.programs {
		p.stopped = !p.Over
		p.end(reason)
		ending = append(ending, p.gone)
	}
	return ending
}

// follow applies a keeper's reports until it exits.
func (e *Engine) follow(b *box, p *program) {
	socket := keeper.Socket(e.opts.Paths, p.Keeper)
	master, err := p.link.Greeting()
	if errors.Is(err, keeper.ErrNoTerminal) {
		master, err = keeper.AwaitTerminal(socket), nil
	}
	var status keeper.Status
	var namespace *os.File
	defer func() { namespace.Close() }()
	for first := true; err == nil; first = false {
		var next keeper.Status
		if next, err = p.link.Next(); err == nil {
			if p.Gated && status.PID == 0 && next.PID != 0 {
				namespace = proc.OpenMountNamespace(p.KeeperPID)
			}
			if b.Provider.Remote() {
				e.matchInside(b, p, status, next, first)
			}
			status = next
			e.heard(b, p, status, master)
			master = nil
		}
	}
	master.Close()

	e.awaitKeeperDeath(b, p, err)
	p.link.Close()

	// A keeper that has finished removes its socket. One that died cannot vouch
	// for its processes, so they end before its turn does.
	mayWrite := !status.Done || (len(status.Survivors) > 0 && status.Gate != keeper.GateClosed)
	if _, err := os.Lstat(socket); err == nil || mayWrite {
		if status.Done {
			status.PID = 0
		}
		keeper.Bury(socket, status.PID, namespace)
		if b.Provider.Remote() && !status.Done {
			e.endInside(b, p)
		}
	}
	e.forget(b, p)
	if p.reap != nil {
		p.reap()
	}
}

// awaitKeeperDeath follows the failure of a link. That is nearly always the keeper's exit. If it
// is not, the program runs on and keeps its turn, since nothing says that it has stopped writing.
func (e *Engine) awaitKeeperDeath(b *box, p *program, cause error) {
	lives := func() bool { return keeper.Lives(keeper.Socket(e.opts.Paths, p.Keeper), p.KeeperPID) }
	if !lives() {
		return
	}
	e.mu.Lock()
	e.logLocked(b, control.EventFailure, p.Agent, fmt.Sprintf(
		"lost touch with the keeper of %s (%v): run `baton server restart`, or end it with `kill -9 %d`", p.Command, cause, p.KeeperPID))
	e.mu.Unlock()
	for lives() {
		time.Sleep(wakeEvery)
	}
}

// heard takes over master, which comes with a pane's first status.
func (e *Engine) heard(b *box, p *program, status keeper.Status, master *os.File) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.status, p.heardFrom = status, true
	if master != nil && p.shown() {
		if err := p.tab.screen.Connect(e.connection(b, p, master)); err != nil {
			e.logLocked(b, control.EventFailure, p.Agent,
				fmt.Sprintf("pane %s cannot be shown until `baton server restart`: %v", p.Pane, err))
		}
	} else {
		master.Close()
	}
	if l := b.promptLease(p); status.Yielded && l != nil {
		e.endWhileDownLocked(b, l, control.Outcome(status.YieldedAs))
	}
	e.pressGatesLocked(b)
	if status.Done {
		if !p.Over {
			e.finishedLocked(b, p)
		}
		p.link.Dismiss()
	}
	e.touchLocked(b)
}

func (e *Engine) connection(b *box, p *program, master *os.File) pane.Connection {
	c := pane.Connection{Master: master, Remember: p.link.Remember, Adopted: p.adopted, Note: p.status.Note}
	if base := p.tab.Base; base != "" && p.tab.Task == "" {
		c.OnTitle = func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.watchIdleLocked(b, p)
		}
	}
	c.OnEnter = e.onEnter(b, p)
	return c
}

// settled reports whether a program is over, and the turn that was for it has ended
// or is held up by a leftover.
func (b *box) settled(p *program) bool {
	if l := p.lease; l != nil && l.Keeper == p.Keeper && !l.over() {
		return p.Over && slices.ContainsFunc(b.openWriters(p.Agent), func(w control.OpenWriter) bool { return w.Path != "" })
	}
	return p.Over
}

// shown reports whether the program is the present one of a pane.
func (p *program) shown() bool { return p.tab != nil && p.tab.program == p }

func (e *Engine) finishedLocked(b *box, p *program) {
	outcome, reason := outcomeOf(p.status)
	if p.shown() {
		e.paneExitedLocked(b, p.tab, reason)
	}
	e.overLocked(b, p, outcome, reason)
	if survivors := p.status.Survivors; len(survivors) > 0 {
		e.report(b, e.ledger.UpdateProgram(p.Program))
		pids := strings.Trim(fmt.Sprint(survivors[:min(len(survivors), maxListed)]), "[]")
		access := "which can still write"
		if b.behindGate(p) {
			access = "behind its gate"
		}
		e.logLocked(b, control.EventSurvivors, p.Agent, fmt.Sprintf("left processes running, %s: pid %s, from %s", access, pids, p.Command))
	}
}

// overLocked ends the turns that lasted as long as the program.
func (e *Engine) overLocked(b *box, p *program, outcome control.Outcome, reason string) {
	p.Over = true
	close(p.over)
	p.unhold()
	defer e.syncGatesLocked(b)
	if l := p.lease; l != nil && l.Keeper == p.Keeper {
		outcome, reason := p.outcomeOfExit(l, outcome, reason)
		e.endLeaseLocked(b, l, outcome, reason)
	}
	if p.lease != nil || p.Pane == "" || p.Agent == "" {
		return
	}
	if p.status.Done && p.status.Cause == "" {
		reason = fmt.Sprintf("its program ended with exit %d", p.status.ExitCode)
	}
	for _, l := range slices.Backward(b.lockState().all()) {
		if l.Agent == p.Agent && (l.Kind == ledger.TurnHeld || l.Keeper == p.Keeper) {
			outcome, reason := p.outcomeOfExit(l, outcome, reason)
			e.endLeaseLocked(b, l, outcome, reason)
		}
	}
}

func (e *Engine) forget(b *box, p *program) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.forgetLocked(b, p, "its keeper was killed")
}

// forgetLocked follows a keeper's exit. reason is for one that was not over.
func (e *Engine) forgetLocked(b *box, p *program, reason string) {
	if !p.Over {
		if p.shown() {
			e.paneLostLocked(b, p.tab, reason)
		}
		e.overLocked(b, p, control.OutcomeInterrupted, reason)
	}
	if p.shown() {
		p.tab.screen.Disconnect()
	}
	b.programs = slices.DeleteFunc(b.programs, func(other *program) bool { return other == p })
	if p.stray { // A later supervisor must go on chasing it.
		e.report(b, e.ledger.UpdateProgram(p.Program))
	} else {
		e.report(b, e.ledger.DeleteProgram(p.Keeper))
	}
	close(p.gone)
	e.touchLocked(b)
}
