package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox/workspace"
)

// A lease is the engine's side of a turn, from joining the line to the record of
// its end. It belongs to no connection. One for a command lasts as long as the
// commands in it; one that was given or taken lasts until it is released.
type lease struct {
	ledger.Turn
	turn  *workspace.Turn
	phase control.Phase
	// reason completes "ended turn 3:". It is set with the outcome.
	reason string
	// paused is the programs of a turn that ended while this one had taken it over.
	paused []*program
	// unbind is the second half of the middleware. Only hooks use it.
	unbind func()
	// writable opens the gates. awaited means that somebody waits for them to close.
	writable, awaited bool
	// turnID is the agent's own id for a prompt's turn, and hooks counts those that wait for it.
	turnID string
	hooks  int
}

// openEnded reports whether the turn is the agent's as a whole, and not one command's.
func (l *lease) openEnded() bool { return l.Kind != ledger.TurnCommand && l.Kind != ledger.TurnErrand }

func (l *lease) over() bool {
	select {
	case <-l.turn.Done():
		return true
	default:
		return false
	}
}

// openEndedLease returns the one that an agent holds or awaits, if any.
func (b *box) openEndedLease(agent string) *lease {
	for _, l := range b.lockState().all() {
		if l.Agent == agent && l.openEnded() && l.Outcome == "" {
			return l
		}
	}
	return nil
}

// begun reports whether the turn is past its wait, whether or not it was granted.
func (l *lease) begun() bool { return l.phase == control.PhaseRun || l.phase == control.PhaseRelease }

// enqueueLocked puts a lease in line. The grant hook waits for the engine's mutex,
// so the caller can finish its own part first.
func (e *Engine) enqueueLocked(b *box, stored ledger.Turn, join func() (*workspace.Turn, error)) (*lease, error) {
	stored.QueuedAt = time.Now()
	err := checkRoom(len(b.leases)-1, maxWaiters, "in line", "see what holds them up with `baton why "+b.Name+"`")
	if err != nil && stored.Agent != control.Operator { // The operator must be able to step in.
		return nil, err
	}
	if stored.ID, err = e.ledger.AddTurn(b.Name, stored); err != nil {
		return nil, err
	}
	turn, err := join()
	if err != nil {
		e.report(b, e.ledger.DeleteTurn(stored.ID))
		return nil, err
	}
	l := &lease{Turn: stored, turn: turn, phase: control.PhaseAcquire}
	b.leases[turn] = l
	if place := b.lockState().place(l); place.Position > 0 {
		e.logLocked(b, control.EventTurnQueued, l.Agent, fmt.Sprintf("waits for %s, number %d in line", place.Holder, place.Position))
	}
	e.pressGatesLocked(b)
	return l, nil
}

// endLeaseLocked begins to end a lease, and returns a channel that is closed when
// it has. The first outcome given is the one that counts.
func (e *Engine) endLeaseLocked(b *box, l *lease, outcome control.Outcome, reason string) <-chan struct{} {
	if l.Outcome != "" {
		return l.turn.Done()
	}
	e.cutOffLocked(b, l)
	l.Outcome, l.reason, l.phase = outcome, reason, control.PhaseRelease
	l.turn.Revoke(nil)
	for _, p := range b.programsIn(l) {
		p.end(reason)
	}
	if l.turn.Info().Number == 0 { // It left the line, so no hook will run.
		delete(b.leases, l.turn)
		e.report(b, e.ledger.DeleteTurn(l.ID))
		e.logLocked(b, control.EventTurnCancelled, l.Agent, "left the line: "+reason)
	}
	e.touchLocked(b)
	return l.turn.Done()
}

// endLeasesLocked revokes the leases that match. The holder goes last, or the
// turn could pass to one that is about to end.
func (e *Engine) endLeasesLocked(b *box, reason string, match func(*lease) bool) (ending []<-chan struct{}) {
	for _, l := range slices.Backward(b.lockState().all()) {
		if match(l) {
			ending = append(ending, e.endLeaseLocked(b, l, control.OutcomeRevoked, reason))
		}
	}
	return ending
}

// programsIn returns the commands that run, or wait to run, in a lease.
func (b *box) programsIn(l *lease) (in []*program) {
	for _, p := range b.programs {
		if p.lease == l && !p.Over {
			in = append(in, p)
		}
	}
	return in
}

// programsOf returns the trees that act under a lease: its command, or for a
// given turn whatever the agent has running.
func (b *box) programsOf(l *lease) (of []*program) {
	for _, p := range b.programs {
		if !p.Over && (p.Keeper == l.Keeper || (p.lease == l && p.Outer == "") || (l.openEnded() && p.Agent == l.Agent && p.lease == nil)) {
			of = append(of, p)
		}
	}
	return of
}

// outcomeOf says what the end of its command means for a turn.
func outcomeOf(status keeper.Status) (control.Outcome, string) {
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
	if status.Detail != "" { // From its relay.
		return control.OutcomeFailed, status.Detail
	}
	if status.ExitCode != 0 {
		return control.OutcomeFailed, fmt.Sprintf("exit %d", status.ExitCode)
	}
	return control.OutcomeOK, "ok"
}
