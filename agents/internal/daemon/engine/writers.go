package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/wire"
)

func (p *program) openWriters() (writers []control.OpenWriter) {
	if !p.stuck() {
		return nil
	}
	for _, w := range p.status.Writers {
		self := !p.Over && (w.Own || w.PID == p.status.PID || slices.Contains(p.gate.self, w.PID))
		writers = append(writers, control.OpenWriter{PID: w.PID, Command: w.Command, Path: w.Path, Agent: self})
	}
	return writers
}

func (b *box) openWriters(agent string) (writers []control.OpenWriter) {
	for _, p := range b.programs {
		if p.Agent == agent {
			writers = append(writers, p.openWriters()...)
		}
	}
	return writers
}

func describeWriter(w control.OpenWriter) string {
	if w.Path == "" {
		return fmt.Sprintf("%s (pid %d) has a writable mount of its own", w.Command, w.PID)
	}
	if w.Path == gate.SomeFile {
		return fmt.Sprintf("%s (pid %d) may have a file open for writing", w.Command, w.PID)
	}
	return fmt.Sprintf("%s (pid %d) has %s open for writing", w.Command, w.PID, describe([]string{w.Path}))
}

// pressGatesLocked follows any change to a stuck gate, or to who waits for one.
func (e *Engine) pressGatesLocked(b *box) {
	for _, p := range b.programs {
		if !p.stuck() {
			continue
		}
		writers := p.openWriters()
		if !p.gate.told && len(writers) > 0 && writers[0].Path != "" {
			p.gate.told = true
			if l := b.lockState().holder; l != nil { // A later supervisor must not reopen it.
				e.report(b, e.ledger.UpdateTurn(l.Turn))
			}
			e.logLocked(b, control.EventOpenWriter, p.Agent, "can still write, since "+describeWriter(writers[0]))
		}
		awaited := b.gateAwaited(p)
		if awaited && p.gate.eviction == nil {
			order := p.gate.order
			p.gate.eviction = time.AfterFunc(evictionGrace, func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				if p.gate.order == order && b.program(p.Keeper) == p {
					p.gate.evicting = true
					e.pressGatesLocked(b)
				}
			})
		}
		for _, w := range writers {
			// No later moment could close a mount that is not the gate's.
			if !w.Agent && !p.status.Paused && !slices.Contains(p.gate.evicted, w.PID) && (w.Path == "" || (awaited && p.gate.evicting)) {
				p.gate.evicted = append(p.gate.evicted, w.PID)
				p.link.Evict([]int{w.PID})
				e.logLocked(b, control.EventOpenWriter, p.Agent, "ended a leftover that kept the gate open: "+describeWriter(w))
			}
		}
	}
}

// gateAwaited reports whether anybody waits for a gate to close.
func (b *box) gateAwaited(p *program) bool {
	state := b.lockState()
	if l := state.suspended; l != nil && l.Agent == p.Agent && l.Outcome == "" {
		return false
	}
	return len(state.queue) > 0 || (state.holder != nil && (state.holder.awaited || state.holder.Outcome == "" || state.holder.Agent != p.Agent))
}

// awaitReleaseLocked waits for an ending lease. If the agent itself keeps its gate
// open, force ends the agent, and otherwise the wait fails.
func (e *Engine) awaitReleaseLocked(ctx context.Context, b *box, l *lease, force bool) error {
	l.awaited = true
	e.pressGatesLocked(b)
	ctx, cancel := context.WithTimeoutCause(ctx, endTimeout, errWontDie)
	defer cancel()
	var refusal error
	over := e.awaitLocked(b, ctx.Done(), func() bool {
		for _, p := range b.programs {
			writers := p.openWriters()
			own := slices.IndexFunc(writers, func(w control.OpenWriter) bool { return w.Agent })
			switch {
			case p.Agent != l.Agent || !p.stuck():
			case force && own >= 0:
				if l.Outcome == control.OutcomeOK {
					l.Outcome, l.reason = control.OutcomeRevoked, "the turn was released by force, which ended its program"
				}
				p.end("it kept the gate open")
			case force && !p.gate.evicting:
				p.gate.evicting = true
				e.pressGatesLocked(b)
			case own >= 0:
				refusal = wire.Refused.With(fmt.Sprintf(
					"%s can still write, since %s: the turn ends when that is closed; or end the program with `baton release %s --force`",
					l.Agent, describeWriter(writers[own]), b.Name))
			}
		}
		return refusal != nil || l.over()
	})
	if !over {
		return context.Cause(ctx)
	}
	return refusal
}
