package supervised

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
)

// A program is whatever runs under one keeper. The sandbox keeps it until the
// keeper exits, which is later than the program if that left processes behind.
type program struct {
	s *Sandbox
	// Once it is admitted, only TurnID and Over change, so the other stored fields can be read without the mutex.
	ledger.Program
	// link is nil for a keeper that was found dead after a restart.
	link launch.Keeper
	// pane is nil for a program on a client's stdio. typedIn is then the pane that this client runs in, if any.
	pane, typedIn *Pane
	// turn is the one that it runs in, if it is a turn's command.
	turn *liveTurn
	// unhold lets the sandbox expire again.
	unhold func()

	// env is the environment that it was asked for with. It is nil after a change of supervisors.
	env []string
	// launchedAt is when this supervisor started or adopted it.
	launchedAt time.Time

	// moved means that it was ended to start again in its agent's draft, or out of that.
	moved bool
	// adopted means that an earlier supervisor started it.
	adopted bool
	// ownRequest means that the agent asked for it, and not the operator in its name.
	ownRequest bool
	// runaway means that it may be running in its container, although it should have ended.
	runaway bool
	// stopped means that it was told to end along with its sandbox or the supervisor.
	stopped bool
	// killed means that the operator has interrupted or ended it with a signal.
	killed bool

	gate  gateOrder
	hooks hooks
	// status is its keeper's latest report, once heardFrom.
	status    keeper.Status
	heardFrom bool
	// over is closed when the program has ended, and gone when its keeper has.
	over, gone chan struct{}
}

func newProgram(s *Sandbox, stored ledger.Program) *program {
	p := &program{s: s, Program: stored, launchedAt: time.Now(), unhold: func() {}, over: make(chan struct{}), gone: make(chan struct{})}
	p.hooks.p = p
	return p
}

// hold keeps the sandbox from expiring under the program. It runs without the mutex.
func (p *program) hold(ctx context.Context, handle sandbox.Sandbox) error {
	unhold, err := handle.Hold(ctx)
	if err == nil {
		p.unhold = unhold
	}
	return err
}

// abandon lets go of a program that was never followed.
func (p *program) abandon() {
	p.unhold()
	if p.link != nil {
		p.link.Close()
	}
}

func (p *program) store() { p.s.journal.Report(p.s.shared.ledger.UpdateProgram(p.Program)) }

// end ends all its processes. It also wakes the keeper, which the pause of an outer keeper may have stopped.
func (p *program) end(reason string) {
	p.link.End(keeper.CauseOrdered, reason)
	p.link.Wake()
}

// shown reports whether the program is the present one of a pane.
func (p *program) shown() bool { return p.pane != nil && p.pane.program == p }

// empty reports whether nothing is left under its keeper.
func (p *program) empty() bool { return p.status.Done && len(p.status.Survivors) == 0 }

// ownTurn returns the turn that lasts as long as the program, or nil.
func (p *program) ownTurn() *liveTurn {
	if p.turn != nil && p.turn.keeper == p.Keeper {
		return p.turn
	}
	return nil
}

// settled reports whether the program is over, and its own turn has ended or is held up by a leftover.
func (p *program) settled() bool {
	if t := p.ownTurn(); t != nil && !t.over() {
		holdsFile := func(w control.OpenWriter) bool { return w.Path != "" }
		return p.Over && t.draft == nil && slices.ContainsFunc(p.s.gates.openWriters(p.Agent), holdsFile)
	}
	return p.Over
}

// underPausedKeeper reports whether baton itself has stopped its keeper, as part of another's program.
func (p *program) underPausedKeeper() bool {
	outer := p.s.Programs.byKeeper(p.Outer)
	return outer != nil && (outer.status.Paused || outer.underPausedKeeper())
}

// listen opens the socket by which the program reaches the supervisor, if it is a guest.
func (p *program) listen() {
	if !p.s.can.Guests || p.s.live == nil {
		return
	}
	if _, err := p.s.launcher.Listen(p.Agent); err != nil {
		p.s.journal.Logf(control.EventFailure, p.Agent, "%s cannot reach baton until `baton server restart`: %v", p.Command, err)
	}
}

// follow applies the keeper's reports in the background, until it exits.
func (p *program) follow() {
	p.s.shared.register(p)
	go func() {
		p.link.Follow(p.Gated, p)
		defer p.link.Close()
		defer p.s.lock()()
		if !p.status.Done {
			p.endInContainer()
		}
		p.forget("its keeper was killed")
	}()
}

// LostTouch logs that the link has failed while the keeper lives on. It needs no mutex.
func (p *program) LostTouch(cause error) {
	p.s.journal.Logf(control.EventFailure, p.Agent,
		"lost touch with the keeper of %s (%v): run `baton server restart`, or end it with `kill -9 %d`", p.Command, cause, p.KeeperPID)
}

// Heard applies one of the keeper's reports.
func (p *program) Heard(status keeper.Status, terminal *os.File) {
	s := p.s
	defer s.lock()()
	p.matchInContainer(status)
	if status.Yielded && !p.status.Yielded {
		s.Prompts.finishedUnheard(p, control.Outcome(status.YieldedAs), status.YieldedWith)
		if !p.gate.wantOpen { // The keeper clears Yielded only at a gate order, and a stale one would end the next prompt.
			p.link.SetGate(false, p.gate.number)
		}
	}
	p.status, p.heardFrom = status, true
	p.recallEnv()
	if terminal != nil && p.shown() {
		p.pane.connect(terminal)
		p.hooks.watchIdle() // One that was adopted may give no other sign before it goes idle.
	} else {
		terminal.Close()
	}
	if t := p.hooks.promptTurn(); status.Yielded && t != nil {
		t.endWhileDown(control.Outcome(status.YieldedAs))
	}
	s.gates.tendStuck()
	if status.Done {
		if !p.Over {
			p.exited()
		}
		p.link.Dismiss()
	}
	s.journal.Touch()
}

// exited follows the keeper's report that the program has ended, and logs any processes that it has left running.
func (p *program) exited() {
	outcome, reason := outcomeOf(p.status)
	if p.shown() {
		p.pane.exited(reason)
	}
	p.markOver(outcome, reason)
	survivors := p.status.Survivors
	if len(survivors) == 0 {
		return
	}
	p.store()
	access := "which can still write"
	if p.behindGate() {
		access = "behind its gate"
	} else if p.Draft != "" {
		access = "in the draft"
	}
	pids := strings.Trim(fmt.Sprint(survivors[:min(len(survivors), phrase.MaxListed)]), "[]")
	p.s.journal.Logf(control.EventSurvivors, p.Agent, "left processes running, %s: pid %s, from %s", access, pids, p.Command)
}

// outcomeOf says what the end of its command means for a turn.
func outcomeOf(status keeper.Status) (_ control.Outcome, reason string) {
	switch status.Cause {
	case keeper.CauseNoStart:
		return control.OutcomeFailed, status.Detail
	case keeper.CauseTimeout, keeper.CauseGaveUp:
		return control.OutcomeTimeout, status.Detail
	case keeper.CauseInterrupted, keeper.CauseAbandoned:
		return control.OutcomeInterrupted, status.Detail
	case keeper.CauseOrdered:
		return control.OutcomeRevoked, status.Detail
	}
	if status.Detail != "" { // Its relay has reported a failure.
		return control.OutcomeFailed, status.Detail
	}
	if status.ExitCode != 0 {
		return control.OutcomeFailed, fmt.Sprintf("exit %d", status.ExitCode)
	}
	return control.OutcomeOK, "ok"
}

// markOver ends the turns that lasted as long as the program: its own, or for an agent's pane the agent's.
func (p *program) markOver(outcome control.Outcome, reason string) {
	p.Over = true
	close(p.over)
	p.unhold()
	p.s.Drafts.of(p.Draft).programEnded(p)
	if t := p.ownTurn(); t != nil {
		p.endTurn(t, outcome, reason)
	}
	if isAgentsPane := p.turn == nil && p.Pane != "" && p.Agent != ""; isAgentsPane {
		if p.status.Done && p.status.Cause == "" {
			reason = fmt.Sprintf("its program ended with exit %d", p.status.ExitCode)
		}
		for _, t := range slices.Backward(p.s.Turns.every()) {
			if t.agent == p.Agent && (t.kind == turn.Held || t.keeper == p.Keeper) {
				p.endTurn(t, outcome, reason)
			}
		}
	}
	p.s.Prompts.programEnded(p, outcome, reason)
	p.s.gates.sync()
}

// endTurn ends a turn along with the program. Exit 0 does not mean that the work is done:
// a CLI that is quit in the middle of a prompt exits 0 too.
func (p *program) endTurn(t *liveTurn, outcome control.Outcome, reason string) {
	switch {
	case outcome != control.OutcomeOK:
	case p.killed:
		outcome, reason = control.OutcomeInterrupted, "the operator stopped its program"
	case p.hooks.finishing == t:
		outcome = cmp.Or(p.hooks.end.Outcome, outcome)
	case t.kind == turn.Prompt || (t.kind.OpenEnded() && stall.MidPrompt(p.hooks.last)):
		outcome = control.OutcomeInterrupted
	}
	t.end(outcome, reason)
}

// forget drops a program whose keeper has exited. If it was not over yet, reason says why it is now.
func (p *program) forget(reason string) {
	s := p.s
	if !p.Over {
		if p.shown() {
			p.pane.lost(reason)
		}
		p.markOver(control.OutcomeInterrupted, reason)
	}
	if p.shown() {
		p.pane.screen.Disconnect()
	}
	s.Programs.all = slices.DeleteFunc(s.Programs.all, func(other *program) bool { return other == p })
	s.shared.unregister(p)
	if p.runaway { // A later supervisor must go on chasing it.
		p.store()
	} else {
		s.journal.Report(s.shared.ledger.DeleteProgram(p.Keeper))
	}
	close(p.gone)
	s.journal.Touch()
}
