package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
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
	var err error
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

func (e *Engine) hooks(b *box) workspace.Hooks {
	return workspace.Hooks{
		Grant:   func(ctx context.Context, turn *workspace.Turn) error { return e.granted(ctx, b, turn) },
		Release: func(turn *workspace.Turn) { e.released(b, turn) },
		Suspend: func(turn *workspace.Turn) { e.suspended(b, turn) },
		Resume:  func(turn *workspace.Turn) { e.resumed(b, turn) },
	}
}

// granted commits the lease before anything may write under it.
func (e *Engine) granted(ctx context.Context, b *box, turn *workspace.Turn) error {
	if err := e.bindTurn(ctx, b, turn); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	l, info := b.leases[turn], turn.Info()
	// After a crash a gate may be open still. One that is paused is the operator's to live with.
	paused := b.lockState().suspended
	e.awaitGatesLocked(b, ctx.Done(), func(p *program) bool { return paused == nil || p.Agent != paused.Agent })
	l.StartedAt = info.StartedAt
	if e.beginRecordingLocked(ctx, b, l); l.Number == 0 {
		return turn.Err()
	}
	if err := e.ledger.UpdateTurn(l.Turn); err != nil {
		return err
	}
	if l.Outcome == "" && l.openEnded() {
		e.joinOwnRequestsLocked(b, l)
	}
	// A command's own keeper gets its two orders in order.
	l.writable = l.Outcome == ""
	e.awaitGatesLocked(b, ctx.Done(), func(p *program) bool { return p.gate.wantOpen && p.lease != l })
	if l.Outcome == "" {
		l.phase = control.PhaseRun
		for _, p := range b.programsIn(l) {
			p.link.Start()
		}
		e.watchIdleLocked(b, b.program(l.Keeper))
	}
	message := fmt.Sprintf("began turn %d", l.Number)
	if waited := l.StartedAt.Sub(l.QueuedAt); waited >= time.Second/10 {
		message += fmt.Sprintf(", waited %v", brief(waited))
	}
	if about := cmp.Or(l.Command, l.Prompt); about != "" {
		message += ": " + about
	}
	e.logLocked(b, control.EventTurnGranted, l.Agent, message)
	return nil
}

// joinOwnRequestsLocked moves what an agent is waiting to run into the turn that it
// has just been given, or it would wait for itself.
func (e *Engine) joinOwnRequestsLocked(b *box, given *lease) {
	for _, p := range b.programs {
		if l := p.lease; p.ownRequest && l != nil && l.Agent == given.Agent && l.Outcome == "" && l.turn.Info().Number == 0 {
			p.lease, p.TurnID = given, given.ID
			e.report(b, e.ledger.UpdateProgram(p.Program))
			e.endLeaseLocked(b, l, control.OutcomeOK, fmt.Sprintf("it runs in turn %d instead", given.Number))
		}
	}
}

// released keeps the lock until every command in the turn is over.
func (e *Engine) released(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l, info := b.leases[turn], turn.Info()
	// Unless the engine ended it, the workspace did, because the grant failed.
	e.endLeaseLocked(b, l, control.OutcomeFailed, b.explain(turn.Err()).Error())
	// What was paused for the operator stays paused for as long as the operator's turn.
	if holder := b.lockState().holder; l.Suspended && holder != nil {
		holder.paused = append(holder.paused, b.programsOf(l)...)
	} else if l.Suspended {
		resume(b.programsOf(l))
	}
	resume(l.paused)
	e.awaitLocked(b, nil, func() bool { return len(b.programsIn(l)) == 0 })

	l.writable = false
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.Agent == l.Agent && (!l.Suspended || !p.stuck()) })
	e.endRecordingLocked(b, l)
	if l.unbind != nil {
		e.mu.Unlock()
		l.unbind()
		e.mu.Lock()
	}
	if a := b.agent(l.Agent); a != nil {
		a.unseen = l.Outcome != control.OutcomeRevoked
	}
	b.history.version++
	l.StartedAt, l.EndedAt, l.Suspended = info.StartedAt, time.Now(), false
	delete(b.leases, turn)
	e.recordEndLocked(b, l.Turn, l.reason)
}

func (e *Engine) recordEndLocked(b *box, turn ledger.Turn, reason string) {
	e.report(b, e.ledger.UpdateTurn(turn))
	if turn.Files > 0 {
		reason += "; " + count(turn.Files, "file") + " changed"
	}
	e.recordLocked(b, control.Event{
		Kind: control.EventTurnEnded, Agent: turn.Agent, Outcome: turn.Outcome,
		Message: fmt.Sprintf("ended turn %d after %v: %s", turn.Number, brief(turn.EndedAt.Sub(turn.StartedAt)), reason),
	})
}

func (e *Engine) suspended(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := b.leases[turn]
	l.Suspended = true
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	paused := b.programsOf(l)
	for _, p := range paused {
		p.link.Pause()
	}
	e.awaitLocked(b, nil, func() bool {
		return !slices.ContainsFunc(paused, func(p *program) bool { return !p.status.Paused && !p.Over })
	})
	l.writable = false
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.Agent == l.Agent && !p.stuck() })
	e.pauseRecordingLocked(b, l)
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	e.logLocked(b, control.EventTurnPaused, l.Agent, fmt.Sprintf("was paused in turn %d", l.Number))
}

func (e *Engine) resumed(b *box, turn *workspace.Turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	l := b.leases[turn]
	e.resumeRecordingLocked(b, l)
	l.Suspended = false
	e.report(b, e.ledger.UpdateTurn(l.Turn))
	l.writable = true
	e.awaitGatesLocked(b, nil, func(p *program) bool { return p.gate.wantOpen })
	resume(b.programsOf(l))
	e.logLocked(b, control.EventTurnResumed, l.Agent, fmt.Sprintf("goes on with turn %d", l.Number))
}

func resume(programs []*program) {
	for _, p := range programs {
		p.link.Resume()
	}
}

// awaitLocked lets go of the mutex until done holds or cancelled is closed.
func (e *Engine) awaitLocked(b *box, cancelled <-chan struct{}, done func() bool) bool {
	for !done() {
		changed := b.changed.next()
		e.mu.Unlock()
		select {
		case <-changed:
			e.mu.Lock()
		case <-cancelled:
			e.mu.Lock()
			return false
		}
	}
	return true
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
	if status.ExitCode != 0 {
		return control.OutcomeFailed, fmt.Sprintf("exit %d", status.ExitCode)
	}
	return control.OutcomeOK, "ok"
}

// lockState is the workspace's lock in terms of leases.
type lockState struct {
	holder, suspended *lease
	queue             []*lease
}

func (b *box) lockState() (state lockState) {
	if b.live == nil {
		return state
	}
	turns := b.live.workspace.State()
	state.holder, state.suspended = b.leases[turns.Holder], b.leases[turns.Suspended]
	for _, turn := range turns.Queue {
		state.queue = append(state.queue, b.leases[turn])
	}
	return state
}

func (s lockState) all() []*lease {
	return slices.DeleteFunc(append([]*lease{s.holder, s.suspended}, s.queue...), func(l *lease) bool { return l == nil })
}

// place counts the head of the line as the holder while the turn passes to it.
func (s lockState) place(l *lease) control.Place {
	all := s.all()
	if len(all) == 0 {
		return control.Place{}
	}
	place := control.Place{Position: slices.Index(s.queue, l) + 1, Holder: all[0].Agent}
	if s.holder == nil && s.suspended == nil && place.Position > 0 {
		place.Position--
	}
	return place
}
